import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { published, writeFiles } from '../support/cli.ts';
import { DATABASES, testDatabase } from '../support/databases.ts';
import { createShop, OLD, SHOP_STEPS, shopDocuments, shopPipeline } from '../support/shop.ts';
import { askSolr } from '../support/solr.ts';

async function shop(kind, count, settings = {}, idOf = undefined) {
  const database = await testDatabase(kind);
  await createShop(database, count);
  const pipeline = await shopPipeline(database.url, settings);
  /** Makes a change and runs. Solr must then be equal to the tables. */
  async function after(change, figures, input = {}) {
    if (change) await database.query(change);
    const report = await pipeline.run(input);
    expect(report.error).toBeUndefined();
    expect({ ...report, ...report.sinks.search }).toMatchObject(figures);
    expect(await pipeline.documents()).toEqual(await shopDocuments(database, idOf));
    return report;
  }
  return { database, ...pipeline, after };
}

test.each(DATABASES)('%s: Solr follows every kind of change, and only the changed rows are read', async (kind) => {
  const { database, after, run, documents, store } = await shop(kind, 200);
  const latest = "'2021-06-01 12:00:00'";
  await after(`update product set updated_at = ${latest} where id in (7, 8)`, { read: 200, written: 200 });

  // It has the earliest timestamp of all, and is seen only after the next run.
  const late = await database.connect();
  await late.query(`begin; update product set name = 'late', updated_at = '2019-01-01 00:00:00' where id = 100;
    insert into product values (1000, 'l', 'late too', true, '2019-01-01 00:00:00')`);
  const quiet = await after('', { read: 0, written: 0, deleted: 0 });
  expect(quiet.notices).toEqual([expect.stringMatching(/^Only the rows that have changed since run /)]);
  await late.query('commit');
  await after(
    `update product set name = 'same row, same timestamp' where id = 7;
     update product set name = 'shared timestamp', updated_at = ${latest} where id = 9`,
    { read: 4, written: 4 },
  );

  await after(
    `update product set name = 'renamed', updated_at = current_timestamp where id = 1;
     update product set active = false, updated_at = current_timestamp where id = 3;
     insert into product (id, sku, name, active) values (9007199254740993, 'n', 'new', true);
     delete from product where id in (12, 200);
     update variant set colour = 'red', updated_at = current_timestamp where id = 41;
     insert into variant values (1, 150, 'old but new', ${OLD});
     update variant set product_id = 33 where id = 311;
     delete from variant where id = 52;
     delete from tag where product_id = 60;
     insert into tag values (62, 'sale');
     update tag set label = 'odd' where product_id = 64`,
    { read: 11, written: 10, filtered: 1, deleted: 3 },
  );

  // A run that fails moves no mark, and what it wrote is put right even if the row is as it was before.
  const before = (await documents()).length;
  await database.query(`insert into tag values (2, 'fleeting'); update product set name = 'waits', updated_at = current_timestamp where id = 5;
    create table spare as select * from product where id between 101 and 199; delete from product where id between 101 and 199`);
  expect((await run()).error).toMatch(/sync would remove 99 of the \d+ documents/);
  expect(await documents()).toHaveLength(before);
  await after(`delete from tag where label = 'fleeting'; insert into product select * from spare`, {
    read: 2,
    deleted: 0,
  });

  await after('', { read: before + 1, deleted: 0, unchanged: before }, { fresh: true });
  await after('', { read: 0 });
  await after('', { read: 0 });
  const kept = readdirSync(join(store, 'positions'), { recursive: true }).filter((name) =>
    /(read|unchanged)$/.test(name),
  );
  expect(kept.length).toBeLessThanOrEqual(2);
});

test('all rows are read again when the pipeline, the table or the collection is not as it was', async () => {
  const { after, edit, collection, dir } = await shop('postgres', 30);
  const whole = async (change, why, figures = {}) =>
    expect((await after(change, { read: 30, ...figures })).notices).toContainEqual(expect.stringMatching(why));
  await after('', { read: 30 });
  edit({ steps: [{ filter: 'true' }, ...SHOP_STEPS] });
  await whole('', /the pipeline, or a file that it uses, has changed/);
  await whole('alter table product add note text', /the query, its columns or its database have changed/);
  await askSolr(`${collection}/update?commit=true`, { delete: '5' });
  await whole('', /sinks.search has lost some/, { written: 1 });
  await after('', { read: 0 });

  edit({ sinks: { out: { file: { path: 'out' } } } });
  for (const _ of [1, 2]) await whole('', /sinks.out needs them all/);
  expect(published(join(dir, 'out'))).toHaveLength(30);
  edit({ solr: { mode: 'rebuild', collection: `${collection}_r` } });
  for (const _ of [1, 2]) await whole('', /sinks.search needs them all/);
});

test('documents go with their rows when the id is not the key, and stay while their rows are rejected', async () => {
  const steps = [{ validate: { named: "r.name !== 'bad'" } }, { script: './same.js' }, ...SHOP_STEPS];
  const { database, after, run, documents, dir } = await shop('postgres', 30, { steps, id: 'r.sku' }, ({ sku }) => sku);
  writeFiles(dir, { 'same.js': 'export default (r) => r;' });
  const touch = (change, id) => `update product set ${change}, updated_at = clock_timestamp() where id = ${id};`;
  await after('', { read: 30 });
  // The new id of row 1 is the key of a row that stays.
  await after(`${touch("sku = '9'", 1)} delete from product where id = 2`, { read: 1, deleted: 2 });
  await after('delete from product where id = 1', { read: 0, deleted: 1 });

  await database.query(`${touch("name = 'bad'", 3)} ${touch("name = 'good'", 4)} delete from product where id = 5`);
  expect(await run()).toMatchObject({ read: 2, rejected: 1, sinks: { search: { deleted: 1 } } });
  expect(await run()).toMatchObject({ read: 0, sinks: { search: { deleted: 0 } } });
  expect(await documents()).toContainEqual(expect.objectContaining({ id: 's3', name: 'product 3' }));
  await database.query(touch("name = 'bad'", 3));
  expect(await run()).toMatchObject({ status: 'completed', read: 1, rejected: 1 });
  await after('delete from product where id = 3', { deleted: 1 });

  await database.query(touch("sku = 's6'", 7));
  expect(await run()).toMatchObject({ read: 1 });
  const { notices } = await after('delete from product where id = 7', { read: 25 });
  expect(notices).toContain(
    "All rows were read, since some document in sinks.search is of several rows, or may be a rejected row's.",
  );
});

test("Solr's types fit what the columns may hold, and not just what they held at first", async () => {
  const database = await testDatabase('postgres');
  await database.query(`create table item (id int primary key, price numeric(8, 2), stock numeric(8), at timestamptz);
    insert into item values (1, 10, 3, ${OLD})`);
  const sql = { url: '${env.DATABASE_URL}', query: 'select * from item', changed: 'at' };
  const { run, documents, collection } = await shopPipeline(database.url, {
    source: { sql },
    steps: [],
    solr: { fields: {} },
  });
  await run();
  await database.query("update item set price = 9.99, at = '2026-01-31 09:00:00.123999+01'");
  expect(await run()).toMatchObject({ read: 1, delivered: 1 });
  expect(await documents()).toEqual([{ id: '1', price: 9.99, stock: 3, at: '2026-01-31T08:00:00.123Z' }]);
  expect((await askSolr(`${collection}/schema/fields/stock`)).field.type).toMatch(/long/);
});

test('a row that is rejected keeps a document from before runs were incremental', async () => {
  const check = { validate: { named: "r.name !== 'bad'" } };
  const { database, after, edit, run, documents, dir } = await shop('postgres', 30, { id: 'r.sku' }, ({ sku }) => sku);
  writeFiles(dir, { 'same.js': 'export default (r) => r;' });
  edit({ sinks: { out: { file: { path: 'out' } } } });
  await after('', { read: 30 });
  await database.query("update product set name = 'bad' where id = 3");
  // A script after the check leaves the reject with no id.
  for (const steps of [
    [check, ...SHOP_STEPS],
    [check, { script: './same.js' }, ...SHOP_STEPS],
  ]) {
    edit({ steps });
    for (const _ of [1, 2]) expect(await run()).toMatchObject({ rejected: 1, sinks: { search: { deleted: 0 } } });
    expect(await documents()).toHaveLength(30);
  }
  await after("update product set name = 'good' where id = 3", { read: 30, written: 1 });
  await after('', { read: 0, deleted: 0 });
});
