// A shop's tables on a real server, and a pipeline that keeps a collection in step with them.
import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { endingOf } from '../../control/runs.ts';
import { folder, startWorker, writeFiles } from './cli.ts';
import { allDocuments, dropCollection, uniqueName } from './solr.ts';
import { startIngest } from './temporal.ts';

/** Long ago, so that rows with it are known by their timestamps alone. */
export const OLD = "'2020-01-01 00:00:00'";
export const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => from + at);

/** Each product has `id % 3` variants, and a tag if its id is even. */
export async function createShop(database, count) {
  const stamp = 'updated_at timestamp(0) null default current_timestamp(0)';
  const ids = numbers(1, count);
  const products = ids.map((id) => `(${id}, 's${id}', 'product ${id}', true, ${OLD})`);
  const variants = ids.flatMap((id) => numbers(1, id % 3).map((nth) => `(${10 * id + nth}, ${id}, 'c${nth}', ${OLD})`));
  await database.query(`
    create table product (id bigint primary key, sku varchar(40), name varchar(80), active boolean, ${stamp});
    create table variant (id bigint primary key, product_id bigint, colour varchar(40), ${stamp});
    create table tag (product_id bigint, label varchar(40), primary key (product_id, label));
    create index by_product on variant (product_id);
    insert into product values ${products};
    insert into variant values ${variants};
    insert into tag select id, 'even' from product where id % 2 = 0`);
}

export const shopSource = (url) => ({
  url,
  query: 'select * from product',
  key: 'id',
  changed: 'updated_at',
  children: {
    variants: { query: 'select * from variant', match: { product_id: 'id' }, changed: 'updated_at' },
    tags: { query: 'select * from tag order by label desc', match: { product_id: 'id' } },
  },
});

export const SHOP_STEPS = [
  { filter: 'r.active' },
  {
    map: {
      name: 'r.name',
      sku: 'r.sku',
      parts: "r.variants.map(v => v.id + v.colour).concat(r.tags.map(t => t.label)).join(' ') || '-'",
    },
  },
];
export const SHOP_FIELDS = { name: 'string', sku: 'string', parts: 'string' };

const byId = (a, b) => (a.id < b.id ? -1 : 1);

/** The documents that the tables call for, worked out without Penstock. */
export async function shopDocuments(database, idOf = ({ id }) => String(id)) {
  const queries = ['product where active', 'variant order by id', 'tag order by label desc'];
  const [products, ...children] = await Promise.all(queries.map((one) => database.query(`select * from ${one}`)));
  const parts = Map.groupBy(children.flat(), (row) => String(row.product_id));
  const partsOf = (id) => (parts.get(String(id)) ?? []).map((row) => row.label ?? row.id + row.colour).join(' ');
  return products
    .map((one) => ({ id: idOf(one), name: one.name, sku: one.sku, parts: partsOf(one.id) || '-' }))
    .sort(byId);
}

/** `settings` replace the pipeline's own, and `solr` is added to its sink's. */
export async function shopPipeline(url, settings = {}) {
  const [dir, store, collection] = [folder(), folder(), uniqueName('shop')];
  const [name, taskQueue] = [uniqueName('shop'), randomUUID()];
  onTestFinished(() => dropCollection(collection));
  function edit(more = {}) {
    const { solr = {}, sinks = {}, ...changes } = { ...settings, ...more };
    const search = { solr: { collection, mode: 'sync', fields: SHOP_FIELDS, ...solr } };
    const source = { sql: shopSource('${env.DATABASE_URL}') };
    const pipeline = { source, steps: SHOP_STEPS, units: { size: '4kB' }, ...changes };
    writeFiles(dir, { [`${name}.yaml`]: { ...pipeline, sinks: { search, ...sinks } } });
  }
  edit();
  const env = { PENSTOCK_STORE: store, DATABASE_URL: url };
  const addWorker = () => startWorker(dir, { taskQueue, env, args: ['--threads', '1'] });
  const worker = await addWorker();
  async function start(input = {}) {
    const handle = await startIngest(taskQueue, { pipeline: name, ...input });
    onTestFinished(() => handle.terminate().catch(() => {}));
    return handle;
  }
  async function reportOf(handle) {
    const { report, ...ending } = await endingOf(handle);
    return { ...report, ...ending };
  }
  return {
    ...{ dir, store, collection, worker, addWorker, edit, start, reportOf },
    run: async (input) => reportOf(await start(input)),
    documents: async () => (await allDocuments(collection)).sort(byId),
  };
}
