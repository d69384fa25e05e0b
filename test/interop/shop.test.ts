import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { EDITS } from '../../examples/shop/edits.ts';
import { createShop } from '../../examples/shop/generate.ts';
import { folder, penstock, run } from '../support/cli.ts';
import { testDatabase } from '../support/databases.ts';
import { modelRuntime } from '../support/embeddings.ts';
import { askSolr, dropCollection, uniqueName } from '../support/solr.ts';

const FILES = ['shop.yaml', 'prices.yaml', 'prices.csv', 'meaning.yaml'];
const PARENTS = '*:* -_nest_path_:*';
const OFFERS = {
  1: { offer: 3.99, offerEnds: '2030-01-31T00:00:00Z' },
  2: { offer: 0.99, offerEnds: '2030-01-31T00:00:00Z' },
  6: { offer: 4.5, offerEnds: '2030-02-28T00:00:00Z' },
};
const DOCUMENTS = `
  select json_strip_nulls(to_json(document)) as document from (
    select p.id::text, name, plot, studio, rating, minutes, released || 'T00:00:00Z' as released, on_sale as "onSale", v.*,
      (select array_agg(c.name order by c.id) from product_category join category c on c.id = category_id
        where product_id = p.id) as category
    from product p, lateral (
      select min(price) as price, coalesce(sum(stock), 0) as stock, json_agg(json_build_object(
        'id', p.id || '/variants/' || sku, 'sku', sku, 'format', format, 'price', price, 'stock', stock) order by sku) as variants
      from variant where product_id = p.id
    ) v
  ) document order by id collate "C"`;

test('the shop example keeps Solr equal to its tables, with the offers and vectors of its other feeds', async () => {
  const read = (name) => readFileSync(new URL(`../../examples/shop/${name}`, import.meta.url));
  const dir = folder(Object.fromEntries(FILES.map((name) => [name, read(name)])));
  const [catalogue, prices, , meaning] = FILES.map((name) => join(dir, name));
  const collection = uniqueName('shop');
  onTestFinished(() => dropCollection(collection));
  const { url, query, connect } = await testDatabase('postgres');
  const env = { DATABASE_URL: url, PENSTOCK_STORE: folder() };
  const [to, rebuild] = [
    ['-p', `collection=${collection}`],
    ['-p', 'mode=rebuild'],
  ];
  const load = (file, args = [], more = {}) => run(file, { args: [...to, ...args], env: { ...env, ...more } });
  const ask = async (q, params) => (await askSolr(`${collection}/select`, { query: q, params })).response.docs;
  const own = (key, value) => (key.startsWith('_') || key === 'meaning' ? undefined : value);
  const documents = async () =>
    JSON.parse(JSON.stringify(await ask(PARENTS, { fl: '*,[child]', sort: 'id asc', rows: 999 }), own));
  const tables = async (offers = OFFERS) =>
    (await query(DOCUMENTS)).map(({ document }) => ({ ...document, ...offers[document.id] }));
  await createShop(await connect(), 110);

  expect(await load(catalogue)).toMatchObject({ read: 110 });
  expect(await load(prices)).toMatchObject({ delivered: 4 });
  expect(await documents()).toEqual(await tables());

  await query(EDITS.join(';'));
  const changes = { read: 6, sinks: { search: { written: 6, deleted: 1 } } };
  const foreseen = JSON.parse((await penstock(['diff', catalogue, '--json', ...to], { env })).stdout);
  expect([foreseen, await load(catalogue)]).toMatchObject([changes, changes]);
  expect(foreseen.sinks.search).toMatchObject({ added: 1, changed: 5, removed: 1 });
  expect(await documents()).toEqual(await tables());

  await load(meaning, [], modelRuntime());
  await load(catalogue, rebuild);
  expect(await documents()).toEqual(await tables());
  const vector = (await penstock(['embed', meaning, 'a store is opening'], { env: { ...env, ...modelRuntime() } }))
    .stdout;
  // Solr's search for neighbours is approximate, unless it is asked for them all.
  const nearest = await ask(`{!knn f=meaning topK=999}${vector.trim()}`, { fl: 'id,score', rows: 999 });
  expect([nearest.length, nearest[0].id]).toEqual([110, '0']);

  await query('delete from product where id = 7');
  expect((await load(catalogue)).sinks.search).toMatchObject({ written: 0, deleted: 1 });
  const served = await tables();
  await query("delete from variant where sku = 'F2-1'");
  const refused = await penstock(['run', catalogue, ...to, ...rebuild], { env });
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/sku:F2-1.*not swapped/s) });
  expect(await documents()).toEqual(served);

  await query("insert into variant values (2, 'VHS', 'F2-1', 2.49, 1)");
  await load(catalogue);
  await dropCollection(collection);
  expect(await load(catalogue)).toMatchObject({ read: 109 });
  expect(await documents()).toEqual(await tables({}));
});
