// Loads a generated shop from the local PostgreSQL, adds a price feed, edits the tables, and loads what changed.
import { Client } from 'pg';
import { localService } from '../../engine/home.ts';
import { serviceAddress } from '../../engine/pipeline/services.ts';
import { penstock } from '../penstock.ts';
import { EDITS } from './edits.ts';
import { createShop } from './generate.ts';

const COUNT = 2000;
const CATALOGUE = 'examples/shop/shop.yaml';
const PARENTS = '*:* -_nest_path_:*';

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
await penstock(['run', CATALOGUE, '--fresh'], env);
await penstock(['run', 'examples/shop/prices.yaml']);

const solr = (await serviceAddress('solr')).split(',')[0];
async function show(q: string, fl: string): Promise<void> {
  const reply = await fetch(`${solr}/shop/select?${new URLSearchParams({ q, fl, sort: 'id asc' })}`);
  const { response } = (await reply.json()) as { response: { docs: object[] } };
  console.log(`\nq=${q}`);
  for (const document of response.docs) console.log(`  ${JSON.stringify(document)}`);
}
const showProducts = (): Promise<void> => show('id:(0 1 2 3 4 5 6)', 'id,name,price,offer,category');
await showProducts();

console.log('\nThe tables change:');
for (const edit of EDITS) {
  console.log(`  ${edit}`);
  await database.query(edit);
}
await database.end();
await penstock(['diff', CATALOGUE], env);
await penstock(['run', CATALOGUE], env);
await showProducts();
await show(`{!parent which="${PARENTS}"}+format:DVD +price:[* TO 2]`, 'id,name');

await penstock(['run', CATALOGUE, '--param', 'mode=rebuild'], env);
await showProducts();
console.log(`\nTo go on as examples/shop/README.md does:\n  export DATABASE_URL=${env.DATABASE_URL} SOLR_URL=${solr}`);
