import { hash } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { jsonLines, penstock, project, run, writeFiles } from '../support/cli.ts';
import { loadInto } from '../support/search-load.ts';
import { searchRelay, withoutRights } from '../support/search-relay.ts';
import { allDocuments, askSolr, dropCollection, search, solrUrl, uniqueName } from '../support/solr.ts';

/** With no fields, it is left to the sink to create. */
async function collectionWith(...fields) {
  const name = uniqueName('defaults');
  onTestFinished(() => dropCollection(name));
  if (fields.length === 0) return name;
  await askSolr(`admin/collections?action=CREATE&name=${name}&numShards=1`);
  await askSolr(`${name}/schema`, { 'add-field': fields });
  return name;
}

const source = { file: { path: 'feed.jsonl' } };
const numbered = (fields, count = 10) => Array.from({ length: count }, (_, n) => ({ id: `d${n}`, ...fields }));

describe('a new collection', () => {
  const records = [{ id: 'a', größe: 1, title: 'Alien', size_i: '3', tags: ['x'] }];
  const schemaEdits = ({ seen }) => seen.filter(({ path, body }) => path.includes('/schema') && body.length > 0);

  test.each([
    ['inferred', {}],
    ['declared', { größe: 'long', title: 'text', size_i: 'long', tags: ['string'] }],
  ])('is created with its %s fields, and its configset goes with it', async (_, fields) => {
    const collection = await collectionWith();
    const relay = await searchRelay(await solrUrl());
    await loadInto({ collection, url: relay.url, mode: 'sync', fields }, [records]);
    expect([await search(collection, 'alien'), schemaEdits(relay)]).toEqual([[{ ...records[0], size_i: 3 }], []]);
    await dropCollection(collection);
    expect(String((await askSolr('admin/configs?action=LIST')).configSets)).not.toContain(collection);
  });

  test.each(['admin/zookeeper', 'action=UPLOAD'])('gets them from the Schema API if %s is refused', async (what) => {
    const collection = await collectionWith();
    const forbidden = { status: 403, body: '{"error":{"msg":"Unauthorized request"}}' };
    const relay = await searchRelay(await solrUrl(), ({ path }) => path.includes(what) && forbidden);
    await loadInto({ collection, url: relay.url }, [records]);
    expect(await search(collection, 'alien')).toEqual([{ ...records[0], size_i: 3 }]);
    expect(String((await askSolr('admin/configs?action=LIST')).configSets)).not.toContain(`${collection}.2`);
  });

  test('is created for a feed with no files too', async () => {
    const collection = await collectionWith();
    await loadInto({ collection }, []);
    expect(await allDocuments(collection)).toEqual([]);
  });
});

test('a user with no admin rights stops checking batches once Solr has replaced a document', async () => {
  const collection = await collectionWith({ name: 'n', type: 'plong' });
  const { url, seen } = await searchRelay(await solrUrl(), withoutRights);
  await loadInto({ collection, url }, [numbered({ n: 1 }, 1000)], { batch: 100 });
  expect(seen.filter(({ path, body }) => path.includes('/get') && body.includes('id='))).toHaveLength(2);
  expect(seen.filter(({ body }) => body.includes('+OR+'))).toEqual([]);
  expect(await allDocuments(collection)).toHaveLength(1000);
});

describe('sync', () => {
  const mode = 'sync';

  test("notices a record's own id when that alone is new", async () => {
    const collection = await collectionWith();
    const sync = (record) => loadInto({ collection, mode }, [[record]], { key: 'sku' });
    await sync({ sku: 'a' });
    expect(await sync({ sku: 'a', id: 'own' })).toMatchObject({ written: 1 });
    expect(await allDocuments(collection)).toEqual([{ id: 'a', sku: 'a', id_original: 'own' }]);
  });

  test('leaves a document that 0.1 wrote without its own id, until fields asks for that', async () => {
    const hidden = { type: 'string', stored: false, docValues: true, useDocValuesAsStored: false };
    const collection = await collectionWith({ name: '_penstock_mark_', ...hidden }, { name: 'sku', type: 'string' });
    const sync = (record, fields = {}) => loadInto({ collection, mode, fields }, [[record]], { key: 'sku' });
    await sync({ sku: 'a' });
    const { response } = await askSolr(`${collection}/select?q=*:*&fl=_penstock_mark_`);
    expect(response.docs[0]._penstock_mark_.slice(32)).toBe(hash('sha1', '{"id":"a","sku":"a"').slice(0, 24));
    const record = { id: 'own', sku: 'a' };
    expect(await sync(record)).toMatchObject({ written: 0, notices: [expect.stringContaining('id_original')] });
    expect(await sync(record, { id_original: 'string' })).toMatchObject({ written: 1, notices: [] });
    expect(await allDocuments(collection)).toEqual([{ id: 'a', sku: 'a', id_original: 'own' }]);
  });

  test("undoes an in-place update of the feed's value, and spares one of a field that the feed lacks", async () => {
    const inPlace = (name, type) => ({ name, type, indexed: false, stored: false, docValues: true });
    const collection = await collectionWith(
      inPlace('price', 'pfloat'),
      inPlace('stock-level', 'plong'),
      inPlace('views', 'pint'),
    );
    const feed = numbered({ price: 9.99, 'stock-level': 5 }, 4);
    const sync = () => loadInto({ collection, mode }, [feed]);
    await sync();
    await askSolr(`${collection}/update?update.partial.requireInPlace=true`, [
      { id: 'd0', price: { set: 1 } },
      { id: 'd1', 'stock-level': { inc: 1 } },
      { id: 'd2', views: { set: 7 } },
    ]);
    expect(await sync()).toMatchObject({ written: 2, unchanged: 2 });
    expect(await allDocuments(collection)).toEqual(feed.with(2, { ...feed[2], views: 7 }));
  });
});

describe('rebuild', () => {
  const mode = 'rebuild';

  test('keeps the document of a rejected record, and all that left the feed if a reject has no id', async () => {
    const collection = await collectionWith();
    const fields = { n: 'long', tags: ['string'], where: 'location' };
    const rebuild = (feed) => loadInto({ collection, mode, fields }, [feed], { publishTwice: true });
    const first = numbered({ n: 1, tags: ['b', 'a'], where: '1.5,2.5' });
    await rebuild(first);
    const second = numbered({ n: 2 }, 9);
    const { notices } = await rebuild([...second.with(0, { id: 'd0', n: 'N/A' }), { id: 'd1', n: 'N/A' }]);
    expect(notices).toEqual([expect.stringContaining('1 documents were copied')]);
    expect(await allDocuments(collection)).toEqual(second.with(0, first[0]));

    const third = numbered({ n: 3 }, 8);
    await rebuild([...third, { error: 'not found' }]);
    expect(await allDocuments(collection)).toEqual([...third, second[8]]);
  });

  test('swaps nothing if such a document has a field that Solr does not give back', async () => {
    const collection = await collectionWith({ name: 'body', type: 'text_general', stored: false });
    await askSolr(`${collection}/update`, numbered({ n_i: 1, body: 'words' }));
    await askSolr(`${collection}/update?commit=true`, {});
    const feed = numbered({ n_i: 2 }).with(0, { id: 'd0', n_i: 'N/A' });
    await expect(loadInto({ collection, mode }, [feed])).rejects.toThrow(/does not store the field body.*--force/);
    expect(await allDocuments(collection)).toEqual(numbered({ n_i: 1 }));
  });
});

test('with meta.recordId as the id, a feed that has changed stops the run until mode is set', async () => {
  const collection = await collectionWith();
  const pipeline = (more) => ({ source, id: 'meta.recordId', sinks: { search: { solr: { collection, ...more } } } });
  const feed = (...numbers) => ({ 'feed.jsonl': jsonLines(numbers.map((n) => ({ n }))) });
  const { file, dir, name } = project(pipeline(), feed(1, 2));
  await run(file);
  writeFiles(dir, feed(1, 2, 3));
  await run(file);
  writeFiles(dir, feed(0, 1, 2, 3));
  expect(await penstock(['run', file])).toMatchObject({
    stderr: expect.stringMatching(/3 such documents.*mode: rebuild/s),
  });
  expect(await allDocuments(collection)).toHaveLength(3);
  writeFiles(dir, { [`${name}.yaml`]: pipeline({ mode: 'upsert' }) });
  await run(file);
  expect(await allDocuments(collection)).toHaveLength(7);
});

test("a sink from rejects sends again what Solr acknowledged and lacks, also of another sink's refusals", async () => {
  const [products, errors] = await Promise.all([collectionWith(), collectionWith({ name: 'reason', type: 'string' })]);
  const acknowledgements = [{ status: 200, body: '{"responseHeader":{"status":0}}' }];
  const { url } = await searchRelay(await solrUrl(), (request) =>
    request.documents?.length ? acknowledgements.shift() : request.path.includes('/info/') && withoutRights(request),
  );
  const sinks = {
    search: { solr: { collection: products, fields: { n: 'long' } } },
    errors: { from: 'rejects', solr: { url, collection: errors } },
  };
  const { file } = project(
    { source, sinks },
    { 'feed.jsonl': jsonLines(numbered({ n: 1 }).with(3, { id: 'd3', n: 'N/A' })) },
  );
  expect(await run(file)).toMatchObject({ rejected: 1, sinks: { errors: { written: 1 } } });
  expect([acknowledgements, await allDocuments(errors)]).toMatchObject([
    [],
    [{ id_original: 'd3', 'record.n': 'N/A' }],
  ]);
});
