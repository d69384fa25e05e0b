import { expect, onTestFinished, test } from 'vitest';
import { fromJson } from '../../core/json.ts';
import { OPENSEARCH } from '../support/engines.ts';
import { askOpenSearch, documentsIn, dropIndex, opensearchUrl } from '../support/opensearch.ts';
import { loadInto } from '../support/search-load.ts';
import { uniqueName } from '../support/solr.ts';

/** With `shape` it is made as a user would, behind an alias. */
async function indexOf(shape?, alias = {}) {
  const index = uniqueName('mapped');
  onTestFinished(() => dropIndex(index));
  if (shape) await askOpenSearch(`PUT ${index}_1`, { ...shape, aliases: { [index]: alias } });
  return {
    index,
    load: (records, settings = {}, options = {}) => loadInto({ index, ...settings }, [records], options),
    documents: async () => Object.fromEntries(await documentsIn(index)),
    count: async (q) => (await askOpenSearch(`GET ${index}/_count?q=${encodeURIComponent(q)}`)).count,
    described: async () => Object.values(await askOpenSearch(`GET ${index}?flat_settings=true`))[0],
  };
}

const numbered = (count, fields = {}) => Array.from({ length: count }, (_, n) => ({ id: `d${n}`, n, ...fields }));

test('fields are mapped by all their values, and no hit shows a hidden one', async () => {
  const { index, load, count, described } = await indexOf();
  const records = [
    { id: 'a', price: 10, big: 2n ** 63n - 1n, name: 'The Third Man', at: { lat: 1.5, lon: 2 } },
    { id: 'b', price: 9.99, big: 2n ** 63n - 2n, name: 'Alien', day: '2020-01-02', code: 'x1' },
  ];
  await load(records, { mode: 'sync', fields: { at: 'location' } });
  expect((await described()).mappings.properties).toMatchObject({
    ...{ id: { type: 'keyword' }, code: { type: 'keyword' }, day: { type: 'date' }, at: { type: 'geo_point' } },
    ...{ price: { type: 'double', coerce: false }, name: { type: 'text', fields: { keyword: { type: 'keyword' } } } },
  });
  expect([await count('price:[9.5 TO 9.999]'), await count('big:9223372036854775807')]).toEqual([1, 1]);
  await load([{ id: 'a', price: 11 }], { mode: 'update' }, { owner: 'prices' });
  const hits = await (await fetch(`${await opensearchUrl()}/${index}/_search?sort=id`)).text();
  expect(hits).not.toContain('_penstock_');
  expect(hits.match(/922337203685477\d+/g)).toEqual(['9223372036854775807', '9223372036854775806']);
});

test.each([false, true])('names that OpenSearch would refuse get others; on a stream: %s', async (stream) => {
  const { load, documents } = await indexOf();
  const deep = Array.from({ length: 25 }).reduce((inner) => ({ x: inner }), 'end');
  const first = [
    { id: 'a', size: 'L', maker: { name: 'Ann' }, _id: 'own', 'No.': 'one', '.a..b': 'dots', deep },
    { id: 'b', size: { unit: 'cm' }, _source: { site: 'here' }, constructor: 'c' },
  ];
  expect((await load(first, {}, { stream })).rejects).toEqual([]);
  expect((await load([{ id: 'c', maker: 'Bo' }], {}, { stream })).rejects).toEqual([]);
  expect(await documents()).toEqual({
    a: {
      ...{ id: 'a', size: 'L', 'maker.name': 'Ann', _id_original: 'own', No_: 'one', '_a_.b': 'dots' },
      [`deep${'.x'.repeat(19)}${'_x'.repeat(6)}`]: 'end',
    },
    b: { id: 'b', size_unit: 'cm', '_source_original.site': 'here', constructor: 'c' },
    c: { id: 'c', maker_value: 'Bo' },
  });
});

test('an id that is too long is a reject, and a long title is kept', async () => {
  const { load, documents } = await indexOf();
  await load([{ id: 'a', name: 'Spy Kids' }]);
  const [longest, name] = ['é'.repeat(256), '東京 '.repeat(20_000)];
  const { rejects } = await load([{ id: `${longest}x` }, { id: longest, name }]);
  expect(rejects).toEqual([{ id: `${longest}x`, reason: expect.stringContaining('512 bytes') }]);
  expect((await documents())[longest].name).toBe(name);
});

test("a user's index keeps its mappings, templates, settings and alias, also through a rebuild", async () => {
  const mappings = {
    dynamic: 'strict',
    _meta: { team: 'search' },
    dynamic_templates: [{ codes: { match: '*_code', mapping: { type: 'keyword', normalizer: 'lowercase' } } }],
    properties: {
      name: { type: 'text', analyzer: 'stems' },
      day: { type: 'date', format: 'dd.MM.yyyy' },
      raw: { type: 'object', enabled: false },
      n: { type: 'byte' },
    },
  };
  const settings = {
    number_of_shards: 3,
    refresh_interval: '30s',
    analysis: { analyzer: { stems: { type: 'english' } } },
  };
  const alias = { routing: 'eu', filter: { exists: { field: 'name' } } };
  const { index, load, count, described } = await indexOf({ mappings, settings }, alias);
  const records = numbered(9, { name: 'Running', day: '31.01.2020', raw: { any: 1 }, zone_code: 'EU' });
  const before = await described();
  for (const mode of ['upsert', 'rebuild', 'update']) {
    const { rejects } = await load([...records, { id: 'd9', n: 300 }], { mode, fields: { name: 'text' } });
    expect(rejects.map(({ id }) => id)).toEqual(['d9']);
    expect(await count('name:runs AND zone_code:eu')).toBe(9);
  }
  const { 'index.uuid': uuid, 'index.creation_date': _, 'index.provided_name': __, ...kept } = before.settings;
  const after = await described();
  expect(after).toMatchObject({ mappings: before.mappings, settings: kept });
  expect(after.aliases).toEqual({ [index]: before.aliases[index] });
  expect(after.settings['index.uuid']).not.toBe(uuid);
});

test('a type whose values are objects gets them whole, in every mode', async () => {
  const properties = { area: { type: 'geo_shape' }, sizes: { type: 'integer_range' }, extra: { type: 'flat_object' } };
  const { load, documents, count } = await indexOf({
    mappings: { properties },
    settings: { 'replication.type': 'SEGMENT' },
  });
  const line = (east) => ({
    type: 'LineString',
    coordinates: [
      [0, 0],
      [east, 1],
    ],
  });
  const record = { id: 'a', area: line(1), sizes: [{ gte: 1, lte: 5 }], extra: { 'my key': { color: 'red' } } };
  await load([record], { mode: 'sync' });
  expect(await load([record], { mode: 'sync' })).toMatchObject({ unchanged: 1 });
  await load([{ id: 'a', area: line(2) }], { mode: 'update' }, { owner: 'maps' });
  await load([record], { mode: 'rebuild' });
  expect(await documents()).toEqual({ a: { ...record, area: line(2) } });
  expect(await count('sizes:3')).toBe(1);
});

test('a missing index takes the fields and shards of an index template', async () => {
  const { index, load, described } = await indexOf();
  const template = { settings: { number_of_shards: 2 }, mappings: { properties: { n: { type: 'short' } } } };
  await askOpenSearch(`PUT _index_template/${index}`, { index_patterns: [index], template });
  onTestFinished(() => askOpenSearch(`DELETE _index_template/${index}`));
  await load(numbered(2));
  expect(await described()).toMatchObject({ mappings: template.mappings, settings: { 'index.number_of_shards': '2' } });
});

test.each([
  ['Penstock', undefined],
  ['a user', {}],
])('in an index that %s made, a document that was read, changed and put back is written again', async (_, shape) => {
  const { index, load, documents } = await indexOf(shape);
  const feed = numbered(4, { parts: [{ sku: 'p', size: 'L' }] });
  const sync = () => load(feed, { mode: 'sync', children: { parts: 'sku' } });
  await sync();
  const synced = await documents();
  const edit = async (id, change) =>
    askOpenSearch(`PUT ${index}/_doc/${id}`, { ...(await askOpenSearch(`GET ${index}/_source/${id}`)), ...change });
  await edit('d0', { n: undefined });
  await edit('d1', { parts: [{ ...synced.d1.parts[0], size: 'M' }] });
  await OPENSEARCH.write(index, { update: [{ id: 'd2', n: 7 }] });
  expect(await sync()).toMatchObject({ written: 3, unchanged: 1 });
  expect(await documents()).toEqual(synced);
});

test('an update removes a null, and sets a field where the document has it', async () => {
  const { index, load, count } = await indexOf({});
  const theirs =
    '{"maker":{"name":"Ann","age":30},"cast":[{"name":"Bo"}],"size":{"w":1},"gone":1,"rate":0.12345678901234567890}';
  const url = `${await opensearchUrl()}/${index}`;
  await fetch(`${url}/_doc/a`, { method: 'PUT', headers: { 'content-type': 'application/json' }, body: theirs });
  await load([{ id: 'a', maker: { name: 'Cy' }, cast: [{ name: 'Di' }], size: null, gone: null }], { mode: 'update' });
  const { _penstock_updated_, ...source } = fromJson(await (await fetch(`${url}/_source/a`)).text());
  expect(source).toEqual({ id: 'a', maker: { name: 'Cy', age: 30 }, 'cast.name': ['Di'], rate: fromJson(theirs).rate });
  expect(await count('maker.name:Ann OR cast.name:Bo OR _exists_:gone')).toBe(0);
});

test.each([
  [{ _source: { enabled: false } }, { mode: 'update' }, 'turns _source off'],
  [{ _source: { excludes: ['body'] } }, { mode: 'update' }, 'leaves body out of _source'],
  [{ _source: { includes: ['id'] } }, { mode: 'update' }, 'keeps only id'],
  [{ _routing: { required: true } }, {}, 'Penstock routes by id'],
  [{ properties: { parts: { type: 'object' } } }, { children: { parts: 'sku' } }, 'not mapped as nested'],
])('an index with %j refuses %j before any write', async (mappings, settings, why) => {
  const { load, documents } = await indexOf({ mappings });
  await expect(load(numbered(1), settings)).rejects.toMatchObject({
    kind: 'pipeline',
    message: expect.stringContaining(why),
  });
  expect(await documents()).toEqual({});
});

test('an index whose documents others have routed is refused, and so is an alias of two', async () => {
  const { index, load } = await indexOf({ settings: { number_of_shards: 2 } });
  await askOpenSearch(`PUT ${index}/_doc/d0?routing=eu&refresh=true`, {});
  await expect(load(numbered(1))).rejects.toThrow('Penstock routes by id');
  await askOpenSearch(`PUT ${index}_2`, { aliases: { [index]: {} } });
  await expect(load(numbered(1))).rejects.toThrow('stands for 2 indexes');
});

test('a rebuild over a real index is refused, and the way out that it gives loses nothing', async () => {
  const { index, load, documents } = await indexOf();
  onTestFinished(() => dropIndex(`${index}-1`));
  await load(numbered(3));
  const loaded = await documents();
  const { message } = await load(numbered(4), { mode: 'rebuild' }).catch((error) => error);
  for (const [, method, path, body] of message.matchAll(/(PUT|POST) \/([^\s,]+)(?: with (\{\S+\}))?/g))
    await askOpenSearch(`${method} ${path}`, body && JSON.parse(body));
  expect(await documents()).toEqual(loaded);
  expect(await load(numbered(4), { mode: 'rebuild' })).toMatchObject({ written: 4 });
});

test('what an ingest pipeline drops or fails is a reject, and an update does not pass through it again', async () => {
  const { index, load, documents } = await indexOf({});
  const processors = [
    { drop: { if: 'ctx.n == 0' } },
    { fail: { if: 'ctx.n == 1', message: 'not one' } },
    { append: { field: 'seen', value: 'once' } },
  ];
  await askOpenSearch(`PUT _ingest/pipeline/${index}`, { processors });
  await askOpenSearch(`PUT ${index}/_settings`, { default_pipeline: index });
  expect((await load(numbered(3))).rejects).toEqual([
    { id: 'd0', reason: expect.stringContaining('dropped') },
    { id: 'd1', reason: expect.stringContaining('not one') },
  ]);
  await load([{ id: 'd2', n: 5 }], { mode: 'update' });
  expect(await documents()).toEqual({ d2: { id: 'd2', n: 5, seen: ['once'] } });
  await askOpenSearch(`DELETE _ingest/pipeline/${index}`);
  await expect(load(numbered(3))).rejects.toThrow('does not exist');
});
