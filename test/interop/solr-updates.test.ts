import { expect, onTestFinished, test } from 'vitest';
import { jsonLines, penstock, project, run } from '../support/cli.ts';
import { SOLR } from '../support/engines.ts';
import { loadInto } from '../support/search-load.ts';
import { searchRelay, withoutRights } from '../support/search-relay.ts';
import { sharingCases } from '../support/sharing-cases.ts';
import { allDocuments, askSolr, dropCollection, select, uniqueName } from '../support/solr.ts';

sharingCases(SOLR);

function newCollection() {
  const collection = uniqueName('updates');
  onTestFinished(() => dropCollection(collection));
  return collection;
}

test('a schema on which an update would lose or double a field is refused before any write', async () => {
  const collection = newCollection();
  await SOLR.create(collection, 2);
  const update = () => loadInto({ collection, mode: 'update', missing: 'create' }, [[{ id: 'a', n_i: 1 }]]);
  await askSolr(`${collection}/schema`, { 'add-field': { name: 'body', type: 'text_general', stored: false } });
  await expect(update()).rejects.toThrow('an update would lose body');
  await askSolr(`${collection}/schema`, {
    'replace-field': { name: 'body', type: 'text_general', stored: true },
    'add-copy-field': { source: '*_t', dest: 'body' },
  });
  await expect(update()).rejects.toThrow('could double or lose the values of body');
  const { fields } = await askSolr(`${collection}/schema/fields`);
  expect([await allDocuments(collection), fields.filter(({ name }) => name.includes('penstock'))]).toEqual([[], []]);
  await askSolr(`${collection}/schema`, { 'replace-field': { name: 'body', type: 'text_general', stored: false } });
  expect((await update()).written).toBe(1);
});

test('a vector takes its length from the records, survives an update, and may change in a rebuild', async () => {
  const collection = newCollection();
  const load = (mode, records) => loadInto({ collection, mode, fields: { v: 'vector' } }, [records]);
  const nearest = async (vector) =>
    (await select(collection, { q: `{!knn f=v topK=1}[${vector}]`, fl: '*' })).response.docs.map(({ id }) => id);
  const vectors = [
    [1, 0, 0],
    [0, 0.6, 0.8],
    [1, 2],
    [1, 'x', 0],
  ];
  const { rejects } = await load(
    'rebuild',
    vectors.map((v, n) => ({ id: `d${n}`, v })),
  );
  expect(rejects.map(({ reason }) => reason)).toEqual([
    expect.stringContaining('holds vectors of 3 numbers, and the record has 2'),
    expect.stringContaining('holds a list of numbers'),
  ]);
  await load('update', [{ id: 'd1', price: 1 }]);
  expect(await nearest([0, 1, 1])).toEqual(['d1']);
  await load('rebuild', [
    { id: 'd0', v: [0, 1] },
    { id: 'd1', v: [1, 0] },
  ]);
  expect(await nearest([0, 1])).toEqual(['d0']);
});

test('a price that came before its product is replayed, unless a later price has been set; a failed check keeps the figures', async () => {
  const collection = newCollection();
  const pipeline = (solr) => ({
    source: { file: { path: 'feed.jsonl' } },
    rejects: { max: '100%' },
    sinks: { search: { solr: { collection, mode: 'update', fields: { price: 'long' }, ...solr } } },
  });
  const { file } = project(pipeline(), {
    'feed.jsonl': jsonLines([
      { id: 'a', price: 1 },
      { id: 'b', price: 1 },
    ]),
  });
  expect((await run(file)).rejected).toBe(2);
  await loadInto({ collection, mode: 'sync' }, [
    [
      { id: 'a', price: 0 },
      { id: 'b', price: 0 },
    ],
  ]);
  const later = project(pipeline({ verify: [{ q: 'price:2', atMost: 0 }] }), {
    'feed.jsonl': jsonLines([{ id: 'b', price: 2 }]),
  });
  const failed = await penstock(['run', later.file, '--json']);
  expect(JSON.parse(failed.stdout)).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('"price:2" matches 1 documents, and atMost is 0'),
    sinks: { search: { written: 1 } },
  });
  const { stdout } = await penstock(['rejects', file, '--replay', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({ delivered: 1, rejected: 1 });
  expect(await allDocuments(collection)).toEqual([
    { id: 'a', price: 1 },
    { id: 'b', price: 2 },
  ]);
});

test('updates and deletes that Solr acknowledged and lost are all sent again, in order', async () => {
  const collection = newCollection();
  const fields = { a: 'long', b: 'long' };
  for (const [stream, hidesRestarts] of [
    [false, false],
    [true, false],
    [false, true],
  ]) {
    await loadInto({ collection, fields }, [[...'pqrstuvwxyz'].map((id) => ({ id }))]);
    let lost = 0;
    const { url } = await searchRelay(await SOLR.url(), async (request) => {
      const node = new URL(request.path, 'http://solr').searchParams.get('nodes');
      if (node && hidesRestarts) return withoutRights(request);
      if (node) return { status: 200, body: JSON.stringify({ [node]: { jvm: { jmx: { startTime: `${lost}` } } } }) };
      const isWrite = request.documents?.length || request.body.includes('"delete"');
      return isWrite && lost < 2 ? { status: 200, body: `{"lost":${++lost}}` } : undefined;
    });
    const records = [
      { id: 'p', a: 1, b: 1 },
      { id: 'q', gone: true },
      { id: 'p', a: 2 },
      { id: 'r', a: 3 },
      { id: 'r', gone: true },
    ];
    const settings = { url, collection, mode: 'update', delete: 'r.gone' };
    const { deleted, rejects } = await loadInto(settings, [records], { stream, batch: 1 });
    expect([deleted, rejects, (await allDocuments(collection)).slice(0, 2)]).toEqual([
      2,
      [],
      [{ id: 'p', a: 2, b: 1 }, { id: 's' }],
    ]);
    await SOLR.write(collection, { remove: ['p'] });
  }
});

test("a catalogue whose request is held up past the index's first update says so", async () => {
  const collection = newCollection();
  const settings = { collection, fields: { title: 'string', price: 'long' } };
  await loadInto(settings, [[{ id: 'a', title: 'Old' }]]);
  const { url } = await searchRelay(await SOLR.url(), async ({ documents }) => {
    if (documents?.length)
      await loadInto({ ...settings, mode: 'update' }, [[{ id: 'a', price: 1 }]], { owner: 'prices' });
  });
  await expect(loadInto({ ...settings, url }, [[{ id: 'a', title: 'New' }]])).rejects.toThrow(
    'Run both pipelines again',
  );
});

test('a rebuild goes without marks where its schema cannot be edited', async () => {
  const collection = newCollection();
  await SOLR.create(collection, 1);
  const refusal = { status: 400, body: JSON.stringify({ error: { msg: 'schema is not editable' } }) };
  const { url } = await searchRelay(await SOLR.url(), async ({ path, body }) =>
    path.includes('/schema') && body.length > 0 ? refusal : undefined,
  );
  await loadInto({ url, collection, mode: 'rebuild' }, [[{ id: 'a' }]]);
  expect(await allDocuments(collection)).toEqual([{ id: 'a' }]);
});
