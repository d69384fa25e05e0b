// Loads a generated shop from the local PostgreSQL, edits its tables, and loads what changed.
import { Client } from 'pg';
import { localService } from '../../engine/home.ts';
import { serviceAddress } from '../../engine/pipeline/services.ts';
import { penstock } from '../penstock.ts';
import { EDITS } from './edits.ts';
import { createShop } from './generate.ts';

const COUNT = 10_000;
const run = ['run', 'examples/shop/shop.yaml'];

await penstock(['up', 'postgres']);
const server = new URL(String((await localService('postgres'))?.addresses.postgres));
const admin = await new Client(server.href).connect();
const { rowCount } = await admin.query("select from pg_database where datname = 'penstock_shop'");
if (!rowCount) await admin.query('create database penstock_shop');
await admin.end();

const env = { DATABASE_URL: new URL('/penstock_shop', server).href };
const database = await new Client(env.DATABASE_URL).connect();
console.log(`\nGenerating ${COUNT} products, with their variants and categories.`);
await createShop(database, COUNT);
await penstock([...run, '--fresh'], env);

const query = `${(await serviceAddress('solr')).split(',')[0]}/shop/select?q=id:(0+1+2+3+4+5+6)&sort=id+asc`;
async function show(): Promise<void> {
  const { response } = (await (await fetch(`${query}&fl=id,name,price,formats,category`)).json()) as {
    response: { docs: object[] };
  };
  console.log(`\n${query}`);
  for (const document of response.docs) console.log(`  ${JSON.stringify(document)}`);
}
await show();

console.log('\nThe tables change:');
for (const edit of EDITS) {
  console.log(`  ${edit}`);
  await database.query(edit);
}
await database.end();
await penstock(run, env);
await show();
console.log(`\nTo run it yourself: export DATABASE_URL=${env.DATABASE_URL}`);
