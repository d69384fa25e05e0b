import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { EDITS } from '../../examples/shop/edits.ts';
import { createShop } from '../../examples/shop/generate.ts';
import { project, run } from '../support/cli.ts';
import { testDatabase } from '../support/databases.ts';
import { allDocuments, dropCollection, uniqueName } from '../support/solr.ts';

const DOCUMENTS = `
  select json_strip_nulls(to_json(document)) as document from (
    select p.id::text, name, plot, studio, rating, minutes, released || 'T00:00:00Z' as released, on_sale as "onSale", v.*,
      (select array_agg(c.name order by c.id) from product_category join category c on c.id = category_id
        where product_id = p.id) as category
    from product p, lateral (
      select array_agg(sku order by sku) as skus, array_agg(format order by sku) as formats, min(price) as price,
        coalesce(sum(stock), 0) as stock
      from variant where product_id = p.id
    ) v
  ) document order by id collate "C"`;

test('the shop example keeps Solr equal to its tables, and reads only what was edited unless the collection is gone', async () => {
  const { file } = project(readFileSync(new URL('../../examples/shop/shop.yaml', import.meta.url), 'utf8'));
  const collection = uniqueName('shop');
  onTestFinished(() => dropCollection(collection));
  const { url, query, connect } = await testDatabase('postgres');
  const load = () => run(file, { args: ['--param', `collection=${collection}`], env: { DATABASE_URL: url } });
  const tables = async () => (await query(DOCUMENTS)).map(({ document }) => document);
  await createShop(await connect(), 300);

  expect(await load()).toMatchObject({ read: 300 });
  expect(await allDocuments(collection)).toEqual(await tables());

  await query(EDITS.join(';'));
  expect(await load()).toMatchObject({ read: 6, sinks: { search: { written: 6, deleted: 1 } } });
  expect(await allDocuments(collection)).toEqual(await tables());

  await dropCollection(collection);
  expect(await load()).toMatchObject({ read: 300 });
  expect(await allDocuments(collection)).toEqual(await tables());
});
