import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { loadInto } from '../support/search-load.ts';
import { searchRelay, withoutRights } from '../support/search-relay.ts';
import { askSolr, dropCollection, search, select, solrUrl, uniqueName } from '../support/solr.ts';

const solr = await solrUrl();
const TOO_LONG = 'x'.repeat(40_000);
const numbered = (prefix, count, fields) => Array.from({ length: count }, (_, n) => ({ id: prefix + n, ...fields(n) }));
const idsOf = (records) => records.map(({ id }) => id).sort();

function collectionOf(shape, config = undefined) {
  const collection = uniqueName('chain');
  beforeAll(async () => {
    await askSolr(`admin/collections?action=CREATE&name=${collection}&${shape}`);
    if (config) await askSolr(`${collection}/config`, config);
  });
  afterAll(() => dropCollection(collection));
  return collection;
}

/** Puts a processor in front of every update, and fixes the given parameters. */
function withProcessor(processor, fixed = {}) {
  const invariants = { processor: 'extra', ...fixed };
  return {
    'add-updateprocessor': { name: 'extra', ...processor },
    'add-requesthandler': { name: '/update', class: 'solr.UpdateRequestHandler', invariants },
  };
}

describe('a tolerant update chain', () => {
  const tolerant = { class: 'solr.TolerantUpdateProcessorFactory' };
  const collection = collectionOf('numShards=2', withProcessor(tolerant, { maxErrors: -1 }));

  test('makes rejects of the documents that it passes over', async () => {
    const records = numbered('t', 10, (n) => ({ name_s: n % 4 === 3 ? TOO_LONG : 'fine' }));
    const { rejects, written } = await loadInto({ collection }, [records]);
    expect([idsOf(rejects), written]).toEqual([['t3', 't7'], 8]);
    expect(rejects[0].reason).toMatch(/Solr refused.*(immense term|too large)/);
    expect(await search(collection, 'id:t*')).toHaveLength(8);
  });

  test('makes no reject of a transient fault that it has swallowed', async () => {
    const errors = [{ type: 'ADD', id: 'p', message: 'this IndexWriter is closed' }];
    const replies = [{ status: 200, body: JSON.stringify({ responseHeader: { errors } }) }];
    const { url } = await searchRelay(solr, ({ documents }) => documents && replies.shift());
    expect((await loadInto({ collection, url }, [[{ id: 'p' }]])).rejects).toEqual([]);
    expect(await search(collection, 'id:p')).toHaveLength(1);
  });
});

describe.each([
  ['refuses', false],
  ['ignores', true],
])('an update chain that %s old versions', (_, ignoreOldUpdates) => {
  const constraints = {
    class: 'solr.DocBasedVersionConstraintsProcessorFactory',
    versionField: 'v_l',
    ignoreOldUpdates,
  };
  const collection = collectionOf('numShards=2', withProcessor(constraints));
  const typed = { at_dt: '2020-01-02T03:04:05.100Z', w_f: 9.99, tags_ss: ['b', 'a'] };

  test('has one reject for one bad record, though a reply is lost too', async () => {
    const mishaps = ['lose'];
    const { url } = await searchRelay(solr, ({ documents }) => documents && mishaps.shift());
    const records = numbered('a', 10, (n) => ({ v_l: 1, ...typed, name_s: n === 8 ? TOO_LONG : 'fine' }));
    const { rejects, written } = await loadInto({ collection, url }, [records]);
    expect([idsOf(rejects), written]).toEqual([['a8'], 9]);
    expect(await search(collection, 'id:a*')).toHaveLength(9);
  });

  test.each([
    ['b', () => undefined],
    ['c', withoutRights],
  ])('has a reject for each record that is not what it stores (%s)', async (prefix, rights) => {
    const { url } = await searchRelay(solr, rights);
    const record = (n, v_l, name_s) => ({ id: prefix + n, v_l, name_s });
    await loadInto({ collection, url }, [[0, 1, 2, 3].map((n) => record(n, 5, 'old'))]);
    const next = [record(0, 5, 'old'), record(1, 4, 'new'), record(2, 5, 'new'), record(3, 6, 'new')];
    const { rejects } = await loadInto({ collection, url }, [[...next, record(4, 2, 'new'), record(4, 1, 'old')]]);
    expect(idsOf(rejects)).toEqual([1, 2, 4].map((n) => prefix + n));
    const names = (await search(collection, `id:${prefix}*`)).map(({ name_s }) => name_s);
    expect(names).toEqual(['old', 'old', 'old', 'new', 'new']);
  });

  test('goes on finding those after large batches that it took whole, for a user with no rights', async () => {
    const { url } = await searchRelay(solr, withoutRights);
    const records = [...numbered('e', 800, () => ({ v_l: 5 })), { id: 'e0', v_l: 4 }];
    const { rejects } = await loadInto({ collection, url }, [records], { batch: 100 });
    expect(idsOf(rejects)).toEqual(['e0']);
  });
});

describe.each([
  ['router.field', 'numShards=2&router.field=zone_s', ['a', 'b']],
  ['the implicit router', 'router.name=implicit&shards=east,west&router.field=zone_s', ['east', 'west']],
])('under %s a changed routing value leaves one document', (_, shape, zones) => {
  const collection = collectionOf(shape);
  const inZone = (id, zone) => ({ id: `${id} "\${x}",`, zone_s: zones[zone] });
  const copies = async (id) => {
    const { facet_counts } = await select(collection, {
      ...{ q: `id:${id}*`, rows: '0' },
      ...{ facet: 'true', 'facet.field': 'zone_s', 'facet.mincount': '1' },
    });
    return facet_counts.facet_fields.zone_s;
  };

  test.each([
    ['upsert', {}, {}],
    ['sync', { mode: 'sync' }, {}],
    ['stream', {}, { stream: true }],
  ])('from one run to the next: %s', async (id, settings, options) => {
    for (const zone of [0, 1]) await loadInto({ collection, ...settings }, [[inZone(id, zone)]], options);
    expect(await copies(id)).toEqual([zones[1], 1]);
  });

  test('but copies that someone else has made meanwhile are left alone', async () => {
    const write = (zone) => askSolr(`${collection}/update`, [inZone('theirs', zone)]);
    await write(0);
    await loadInto({ collection }, [[inZone('ours', 0)]], { afterLoad: () => write(1) });
    expect(await copies('theirs')).toEqual([zones[0], 1, zones[1], 1]);
  });

  test("within a run, though the user may not read the cluster's state", async () => {
    const { url } = await searchRelay(solr, withoutRights);
    await loadInto({ collection, url }, [[inZone('within', 0)], [inZone('within', 1)]]);
    expect(await copies('within')).toEqual([zones[1], 1]);
  });
});

describe('with old versions refused under router.field', () => {
  const constraints = { class: 'solr.DocBasedVersionConstraintsProcessorFactory', versionField: 'v_l' };
  const collection = collectionOf('numShards=2&router.field=zone_s', withProcessor(constraints));

  test('a feed that is loaded again is found in its shards, and has no rejects', async () => {
    const records = numbered('z', 10, () => ({ v_l: 1, zone_s: 'a' }));
    await loadInto({ collection }, [records]);
    expect((await loadInto({ collection }, [records])).rejects).toEqual([]);
    expect(await search(collection, '*:*')).toEqual(records);
  });
});

describe('under the implicit router with no routing value', () => {
  const collection = collectionOf('router.name=implicit&shards=a,b,c');

  test('a batch that is sent twice leaves one document for each id', async () => {
    const mishaps = Array(4).fill('lose');
    const { url } = await searchRelay(solr, ({ documents }) => documents && mishaps.shift());
    await loadInto({ collection, url }, [numbered('i', 10, () => ({}))]);
    expect((await select(collection, { q: '*:*', rows: '0' })).response.numFound).toBe(10);
  });
});
