import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { idHash } from '../../connectors/notes/runs.ts';
import { itemOf, loadInto, searchSink } from './search-load.ts';
import { searchRelay } from './search-relay.ts';
import { uniqueName } from './solr.ts';

const numbered = (prefix, count, fields = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({ id: `${prefix}${String(n).padStart(4, '0')}`, ...fields(n) }));

/** Creating a collection takes seconds, so each group of cases shares one, and each case has ids of its own. */
function sharedIndex(engine, setUp) {
  const name = uniqueName('sink');
  beforeAll(() => setUp(name));
  afterAll(() => engine.drop(name));
  return {
    name,
    at: engine.at(name),
    load: (units, settings = {}, options = {}) => loadInto({ ...engine.at(name), ...settings }, units, options),
    find: (q) => engine.find(name, q),
    write: (changes) => engine.write(name, changes),
  };
}

/** What must hold on every engine. `own` adds cases of one engine to the first two groups, and gets their indexes. */
export function searchCases(engine, own = {}) {
  describe('in an index that the sink creates', () => createdIndex(engine, own.created));
  describe('in an index that exists', () => existingIndex(engine, own.existing));
  describe('rebuild', () => rebuild(engine));
}

function createdIndex(engine, ownCases) {
  const fields = { where: 'location', tags: ['string'] };
  const plot = 'The crew of a commercial spacecraft meets a deadly creature after a distress call';
  const shared = sharedIndex(engine, (name) =>
    loadInto({ ...engine.at(name), fields }, [
      [
        { id: 'a', price: 10, zip: '02134', name: '300', big: 1, mixed: 1, day: '2020-02-29', soon: '2020-01-01' },
        { id: 'b', o: { set: 'boom', of: 2 }, _version_: 12345, blank: '', issue_d: 'Dec-11', size_i: 3, random_n: 4 },
      ],
      [
        { id: 'c', price: 9.99, name: 'Alien', big: 2n ** 53n + 1n, mixed: 'n/a', soon: 'tomorrow', plot },
        { id: 'd', day: '2020-03-01T01:30:00+02:00', cast: [{ name: 'Ann' }, { name: 'Bo' }], 'größe (cm)': 5 },
        { id: 'e', where: { lat: 42.35, lon: -71.13 }, tags: ['solo'], genre: 'Horror' },
      ],
    ]),
  );
  const { load, find } = shared;
  ownCases?.(shared);

  test("a new field's type fits all of the run's values, and none is changed", async () => {
    expect(await find('id:(a OR b OR c OR d OR e)')).toEqual([
      {
        id: 'a',
        price: 10,
        zip: '02134',
        name: '300',
        big: 1,
        mixed: '1',
        day: '2020-02-29T00:00:00Z',
        soon: '2020-01-01',
      },
      { id: 'b', 'o.set': 'boom', 'o.of': 2, issue_d: 'Dec-11', size_i: 3, random_n: 4 },
      { id: 'c', price: 9.99, name: 'Alien', big: expect.anything(), mixed: 'n/a', soon: 'tomorrow', plot },
      {
        id: 'd',
        day: expect.stringMatching(/^2020-02-29T23:30:00(.000)?Z$/),
        'cast.name': ['Ann', 'Bo'],
        größe__cm_: 5,
      },
      { id: 'e', where: '42.35,-71.13', tags: ['solo'], genre: 'Horror' },
    ]);
    expect(await find('big:9007199254740993')).toHaveLength(1);
    expect(await find('big:9007199254740992')).toHaveLength(0);
  });

  test('a plain query finds labels and prose', async () => {
    expect(await find('alien')).toMatchObject([{ id: 'c' }]);
    expect(await find('plot:spacecraft')).toMatchObject([{ id: 'c' }]);
  });

  test('of two records with one id the later wins, whichever was sent last', async () => {
    const twice = (name) => numbered('twice', 50, () => ({ name }));
    const result = await load([[...twice('first'), ...twice('second')], twice('third').slice(25), [{ id: 'once' }]]);
    expect(result).toMatchObject({ written: 126, duplicates: 75 });
    expect((await find('id:twice*')).map(({ name }) => name)).toEqual([
      ...Array(25).fill('second'),
      ...Array(25).fill('third'),
    ]);
  });

  test('when the engine refuses the last record with an id, the one before it stands', async () => {
    const result = await load([
      [{ id: 'r', name: 'first' }],
      [{ id: 'r', name: 'second' }],
      [{ id: 'r', name: 'x'.repeat(40_000) }],
    ]);
    expect(result).toMatchObject({ written: 2, duplicates: 1, rejects: [{ id: 'r' }] });
    expect(await find('id:r')).toEqual([{ id: 'r', name: 'second' }]);
  });

  test('documents that the engine refuses are rejects with its message, and the rest of the batch is indexed', async () => {
    const records = numbered('batch', 500, (n) => ({ name: n % 100 === 7 ? 'x'.repeat(40_000) : 'fine' }));
    const { rejects } = await load([records]);
    expect(rejects.map(({ id }) => id)).toEqual(['batch0007', 'batch0107', 'batch0207', 'batch0307', 'batch0407']);
    expect(rejects[0].reason).toMatch(new RegExp(`${engine.title} refused.*(immense term|too large)`));
    expect(await find('id:batch*')).toHaveLength(495);
  });

  test('streams add the same fields side by side, with numbers as doubles and ids in order', async () => {
    const records = (id) => [
      { id, level: 1, name: 'old' },
      { id: `${id}x`, level: 2 },
      { id, level: 2.5, name: 'new' },
    ];
    const results = await Promise.all(
      ['s1', 's2', 's3'].map((id) => load([records(id)], {}, { stream: true, batch: 1, owner: id })),
    );
    expect(results.flatMap(({ rejects }) => rejects)).toEqual([]);
    expect(await find('id:(s1 OR s2 OR s3)')).toMatchObject(Array(3).fill({ level: 2.5, name: 'new' }));
  });

  test('a record whose keys are data is a reject on a stream, and fails a finite load', async () => {
    const wide = { id: 'wide', by: Object.fromEntries(numbered('k', 1001).map(({ id }) => [id, 1])) };
    const { rejects } = await load([[wide, { id: 'narrow' }]], {}, { stream: true });
    expect(rejects).toEqual([{ id: 'wide', reason: expect.stringContaining('Too many new fields') }]);
    await expect(load([[wide]])).rejects.toThrow('Too many new fields');
  });

  test("a record's own id field is kept beside the pipeline's id", async () => {
    await load(
      [
        [
          { id: 'own', name: 'keyed' },
          { id: 'same', name: 'same' },
        ],
      ],
      {},
      { key: 'name' },
    );
    expect(await find('name:(keyed OR same)')).toEqual([
      { id: 'keyed', id_original: 'own', name: 'keyed' },
      { id: 'same', name: 'same' },
    ]);
  });
}

function existingIndex(engine, ownCases) {
  const shared = sharedIndex(engine, (name) => engine.create(name, 2, { qty: 'int', ok: 'boolean', name: 'string' }));
  const { name, at, load, find, write } = shared;
  ownCases?.(shared);

  test('a value is converted without loss, or rejected by the name of its field', async () => {
    const { rejects } = await load([
      [
        { id: 'v1', qty: '12', ok: 'yes', name: 7 },
        { id: 'v2', qty: 9.99 },
        { id: 'v3', qty: 4294967297 },
        { id: 'v4', ok: 'maybe' },
        { id: 'v5', qty: '02134' },
      ],
    ]);
    expect(rejects.map(({ reason }) => /^The field (\S+)/.exec(reason)?.[1])).toEqual(['qty', 'qty', 'ok', 'qty']);
    expect(await find('id:v?')).toEqual([{ id: 'v1', qty: 12, ok: true, name: '7' }]);
  });

  test('check lists fields to add and conflicts, and a conflict with fields fails a run before any write', async () => {
    const before = await engine.schema(name);
    const fields = { qty: 'double', where: 'location' };
    const sample = [itemOf({ id: 'c1', seen: 1.5, ok: 'maybe' }), itemOf({ id: 'c2', ok: true })];
    expect((await (await searchSink({ ...at, fields })).check(sample)).slice(1)).toEqual([
      'Field to add: where (location)',
      'Field to add: seen (double)',
      expect.stringMatching(/^Conflict: fields declares qty as double, but in the index it is .*int/),
      expect.stringMatching(/^Conflict: The field ok .* 1 of 2 sampled records/),
    ]);
    await expect(load([[{ id: 'c1' }]], { fields })).rejects.toMatchObject({ kind: 'pipeline' });
    expect(await engine.schema(name)).toEqual(before);
  });

  const feed = (owner, count = 20) => numbered(owner, count, (n) => ({ qty: n }));
  const sync = (owner, units, settings = {}, options = {}) =>
    load(units, { mode: 'sync', ...settings }, { owner, ...options });

  test('sync writes what changed, deletes what left, and spares what others wrote', async () => {
    await Promise.all([write({ replace: [{ id: 'ya-foreign' }] }), sync('yb', [feed('yb')])]);
    expect(await sync('ya', [feed('ya')])).toMatchObject({ written: 20, unchanged: 0, deleted: 0 });
    const next = [{ id: 'ya0002', qty: -1 }, ...feed('ya').slice(3), { id: 'ya9999', qty: 0 }];
    const result = await sync('ya', [next.slice(0, 9), next.slice(9)], {}, { publishTwice: true });
    expect(result).toMatchObject({ written: 2, unchanged: 17, deleted: 2 });
    expect(await find('id:ya*')).toEqual([{ id: 'ya-foreign' }, ...next]);
    expect(await find('id:yb*')).toHaveLength(20);
  });

  test('sync mends documents that someone deleted, replaced or updated', async () => {
    await sync('yc', [feed('yc')]);
    await write({ remove: ['yc0000'], replace: [{ id: 'yc0001', qty: 99 }], update: [{ id: 'yc0002', qty: 99 }] });
    const beforePublish = () => write({ replace: [{ id: 'yc0018', name: 'theirs now' }] });
    expect(await sync('yc', [feed('yc', 18)], {}, { beforePublish })).toMatchObject({ written: 3, unchanged: 15 });
    expect(await find('id:yc*')).toEqual([...feed('yc', 18), { id: 'yc0018', name: 'theirs now' }]);
  });

  test('in sync an unchanged record still wins over an earlier one with its id', async () => {
    await sync('yd', [feed('yd')]);
    expect(await sync('yd', [[{ id: 'yd0003', qty: -1 }], feed('yd')])).toMatchObject({ duplicates: 1, deleted: 0 });
    expect(await find('id:yd*')).toEqual(feed('yd'));
  });

  test('sync never deletes because of a reject, and a reject with no id holds all deletes back', async () => {
    await sync('ye', [feed('ye')]);
    const held = await sync('ye', [[{ error: 'not found' }, ...feed('ye', 19)]]);
    expect(held).toMatchObject({ deleted: 0, notices: [expect.stringContaining('none was deleted')] });
    expect(await sync('ye', [[...feed('ye', 18), { id: 'ye0018', qty: 0.5 }]])).toMatchObject({ deleted: 1 });
    expect(await find('id:ye*')).toEqual(feed('ye', 19));
  });

  test('sync refuses an empty feed and deletes past maxDelete, and a replay only adds', async () => {
    await sync('yf', [feed('yf')]);
    await expect(sync('yf', [[]])).rejects.toThrow(/no records.*Nothing was deleted/);
    await expect(sync('yf', [feed('yf', 15)])).rejects.toThrow(/5 of the 20 .*maxDelete: 25%/);
    expect(await sync('yf', [feed('yf', 1)], {}, { replays: 'earlier' })).toMatchObject({ written: 1, deleted: 0 });
    expect(await sync('yf', [feed('yf', 15)], { maxDelete: '25%' })).toMatchObject({ unchanged: 15, deleted: 5 });
  });

  test('ids that share the hash in their marks are told apart', async () => {
    const twins = [
      'Hml4ts98IHpS2MMBmIPcobDeQaWUxEXlf0hh5JwA9QW7CvFCclPmQhINjnuKw3iD6OBQmb13',
      'MEYXts98c82sMXWHZk5nq8j0UQ4qM8pXTLsUpA1EDX4iCvFCclPmjxq8jnuKw3iDRQ4ymb13',
    ].map((id) => ({ id }));
    expect(new Set(twins.map(({ id }) => `${idHash(id, 0)} ${idHash(id, 1)}`)).size).toBe(1);
    expect(await sync('yg', [[...feed('yg'), ...twins]])).toMatchObject({ written: 22, duplicates: 0 });
    expect(await sync('yg', [[...feed('yg'), ...twins]])).toMatchObject({ unchanged: 22, deleted: 0 });
    expect(await sync('yg', [[...feed('yg'), twins[0]]])).toMatchObject({ unchanged: 21, deleted: 1 });
    expect(await find(`id:(${twins[0].id} OR ${twins[1].id})`)).toEqual([twins[0]]);
    expect(await sync('yg', [[...feed('yg'), twins[1]]])).toMatchObject({ written: 1, deleted: 1 });
    expect(await find(`id:(${twins[0].id} OR ${twins[1].id})`)).toEqual([twins[1]]);
  });

  test('an undisturbed run reads no document back', async () => {
    const server = await engine.url();
    const { url, seen } = await searchRelay(server);
    const { username, password } = new URL(server);
    const settings = { url, ...(username && { auth: { username, password } }) };
    for (const stream of [false, true]) await load([feed('cheap')], settings, { stream });
    expect(seen.filter(({ path, body }) => /\/get|_mget|scroll/.test(path) || body.includes('cursorMark'))).toEqual([]);
  });

  test('sync and rebuild refuse a stream', async () => {
    for (const mode of ['sync', 'rebuild']) {
      await expect(load([[]], { mode }, { stream: true })).rejects.toMatchObject({ kind: 'pipeline' });
    }
  });
}

function rebuild(engine) {
  const { name, at, load, find, write } = sharedIndex(engine, (name) => engine.create(name, 2, { edition: 'int' }));
  const edition = (number, count = 10) => [numbered('d', count, () => ({ edition: number }))];
  const editions = async () => (await find('*:*')).map((document) => document.edition);
  const indexes = () => engine.indexes(name);
  const mode = 'rebuild';

  test('it takes the place of an index, with its shape and schema, and can be rolled back', async () => {
    await write({ replace: edition(1)[0] });
    const beforePublish = async () => expect(await editions()).toEqual(Array(10).fill(1));
    const { rejects } = await load(
      [...edition(2), [{ id: 'half', edition: 2.5 }]],
      { mode },
      { beforePublish, publishTwice: true },
    );
    expect(rejects).toHaveLength(1);
    expect(await editions()).toEqual(Array(10).fill(2));
    expect((await indexes()).map(({ shards }) => shards)).toEqual([2, 2]);

    const sink = await searchSink({ ...at, mode });
    await sink.rollback();
    expect(await editions()).toEqual(Array(10).fill(1));
    await expect(sink.rollback()).rejects.toThrow('nothing to roll');
  });

  test('it gives a field the type that fields declares, and clears away indexes that it no longer needs', async () => {
    const [original, rolledBack] = await indexes();
    await load(edition(3.5), { mode, fields: { edition: 'double' } });
    expect(await editions()).toEqual(Array(10).fill(3.5));
    const names = (await indexes()).map(({ name }) => name);
    expect(names).toEqual([original.name, expect.not.stringContaining(rolledBack.name)]);
  });

  test('a replay adds through the alias', async () => {
    await load([[{ id: 'late', edition: 3.5 }]], { mode }, { replays: 'earlier' });
    expect(await editions()).toEqual(Array(11).fill(3.5));
  });

  test('a short feed swaps nothing and leaves nothing behind', async () => {
    await expect(load(edition(4, 5), { mode })).rejects.toThrow(/6 of the 11 .*not swapped/);
    expect(await editions()).toEqual(Array(11).fill(3.5));
    expect(await indexes()).toHaveLength(2);
  });

  test('it keeps the documents that a source may have missed, however many', async () => {
    await load(edition(5, 5), { mode }, { hasGaps: true });
    expect(await editions()).toEqual([...Array(5).fill(5), ...Array(6).fill(3.5)]);
  });
}
