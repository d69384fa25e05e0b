// Explore's answers, on a Solr with authentication and TLS and on OpenSearch, each with two shards.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { connect as connectToOpenSearch } from '../../connectors/sinks/opensearch/client.ts';
import { newShape } from '../../connectors/sinks/opensearch/shapes.ts';
import { connectToSolr } from '../../connectors/sinks/solr/cluster/client.ts';
import { admin, createCollection } from '../../connectors/sinks/solr/cluster/collections.ts';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { Explorer } from '../../console/explore/explorer.ts';
import { openOpenSearch } from '../../console/explore/opensearch.ts';
import { resultsOf } from '../../console/explore/results.ts';
import { openSolr } from '../../console/explore/solr.ts';
import { survey } from '../../console/explore/survey.ts';
import { MASK } from '../../console/tree.ts';
import { historyOfPipeline, register } from '../../engine/ownership/identity.ts';
import { certificate } from '../support/certificate.ts';
import { jsonLines, parseLines } from '../support/cli.ts';
import { OPENSEARCH, SOLR } from '../support/engines.ts';
import { expectCounts, marksOf, passing } from '../support/explore-counts.ts';
import { askOpenSearch, dropIndex, opensearchUrl } from '../support/opensearch.ts';
import { loadInto } from '../support/search-load.ts';
import { searchRelay } from '../support/search-relay.ts';
import { askSolr, solrUrl, uniqueName } from '../support/solr.ts';
import { requireLogin, solrNodes } from '../support/solr-nodes.ts';

const { startNode } = solrNodes();
const dir = mkdtempSync(join(tmpdir(), 'penstock-explore-'));
afterAll(() => rmSync(dir, { recursive: true }));

const TENURES = [
  '< 1 year',
  '1 year',
  ...[2, 3, 4, 5, 6, 7, 8, 9].map((n) => `${n} years`),
  '10+ years',
  'n/a',
  'other',
];
const ODD = ["it's", 'a" OR id:*', '{!lucene}*:*', '${rows}', 'back\\slash', 'no value'];

/** More than Explore samples, with gaps, lists, a long tail of labels, outliers and points on the edges of cells. */
function writeLoans(path: string): void {
  const loans = Array.from({ length: 900 }, (_, n) => {
    const [a, b, c, d, e, f, g, h, i] = [...'abcdefghi'].map(
      (die) => hash('md5', die + n, 'buffer').readUInt32BE() % 10_000,
    );
    const skewed = (roll, size) => Math.floor((roll / 10_000) ** 2 * size);
    const every = (gap, value) => (n % gap === 1 ? undefined : value);
    return {
      id: `loan${n}`,
      name: `${['Mary’s house', "Ocean's boat", 'Fast & cheap car'][n % 3]} number${n}`,
      tenure: every(11, TENURES[skewed(a, TENURES.length)]),
      state: every(13, n % 40 === 0 ? 'PR' : 'CA NY TX FL NJ IL PA VA GA MA OH DC'.split(' ')[skewed(b, 12)]),
      purpose: [...ODD, ...Array.from({ length: 30 }, (_, at) => `purpose${at}`)][skewed(c, 36)],
      tags: every(7, [...new Set([d, e].map((roll) => `tag${skewed(roll, 15)}`))]),
      insured: every(17, f % 2 === 0),
      country: 'US',
      income: every(19, n % 300 === 0 ? 6e6 : 4000 * (1 + skewed(f, 60))),
      rate: every(23, (g - 2000) / 400),
      made: every(29, `${1947 + (h % 68)}-0${1 + (h % 9)}-01`),
      place: every(31, n % 50 === 0 ? '45,-90' : n % 333 === 2 ? `-33.9,${n / 5}` : `${30 + g / 600},${h / 250 - 120}`),
      rare: n % 450 === 7 ? n : undefined,
      disputes: n === 451 ? [{ key: 0, cause: 'forgery' }] : undefined,
      appeals: n === 452 ? [{ key: 0, court: 'maritime' }] : undefined,
      payments: every(
        5,
        [d, i].map((roll, key) => ({ key, method: ['cash', 'card', 'cheque'][roll % 3], sum: roll })),
      ),
    };
  });
  writeFileSync(path, jsonLines(loans));
}

writeLoans(join(dir, 'loans.jsonl'));
const LOANS = parseLines(readFileSync(join(dir, 'loans.jsonl'), 'utf8'));
const SHAPE = { fields: { place: 'location' }, children: { payments: 'key', disputes: 'key', appeals: 'key' } };
const CHARTS = [
  ...['purpose', 'tags', 'name', 'insured', 'state', 'income', 'rate', 'rare', 'made', 'place'].map((x) => ({ x })),
  ...[{ x: 'payments.method' }, { x: 'payments.sum' }],
  { x: 'income', y: 'tenure', brackets: [20_000, 50_000, 100_000] },
  ...[
    { x: 'made', y: 'purpose' },
    { x: 'tags', y: 'rate' },
    { x: 'state', y: 'payments.method' },
  ],
];

const store = new DiskStorage(join(dir, 'store'));
const explorer = new Explorer(registry, store);
function explore(sink, search = {}, charts = undefined) {
  const text = JSON.stringify({ source: { file: { path: '${env.NOT_AT_HAND}' } }, sinks: { search: sink }, charts });
  return explorer.explore(
    { name: `charts${charts?.length}.yaml`, directory: dir, text },
    { q: '', filters: [], start: 0, ...search },
  );
}

async function securedSolr() {
  const [{ ca }, store, password] = [certificate(dir), join(dir, 'solr.p12'), 'open-sesame'];
  const pem = ['-in', ca, '-inkey', join(dir, 'key.pem')];
  execFileSync('openssl', ['pkcs12', '-export', ...pem, '-out', store, '-passout', `pass:${password}`]);
  const connect = (settings) => connectToSolr({ ...settings, url: [settings.url] }, { directory: dir });
  const at = (port) => ({ url: `https://127.0.0.1:${port}/solr`, tls: { ca } });
  const node = await startNode({
    env: {
      ...{ SOLR_SSL_ENABLED: 'true', SOLR_SSL_KEY_STORE: store, SOLR_SSL_TRUST_STORE: store },
      ...{ SOLR_SSL_KEY_STORE_PASSWORD: password, SOLR_SSL_TRUST_STORE_PASSWORD: password },
    },
    answers: async ({ http }) => Boolean(await (await connect(at(http))).json({ path: 'admin/info/health' })),
  });
  await requireLogin(node, password);
  const stranger = await connect(at(node.ports.http));
  await vi.waitFor(() => expect(admin(stranger, 'LIST')).rejects.toThrow('401'), 30_000);
  const server = { ...at(node.ports.http), auth: { username: 'admin', password } };
  await createCollection(await connect(server), 'loans', 'test', { numShards: 2 });
  return { ...server, collection: 'loans' };
}

async function shardedOpenSearch() {
  const index = uniqueName('explore');
  await askOpenSearch(`PUT ${index}`, { ...newShape(), settings: { number_of_shards: 2, number_of_replicas: 0 } });
  return { url: await opensearchUrl(), index };
}

/** Loads the loans for a group of tests. */
function withLoans(kind: string, start) {
  const settings = { ...SHAPE };
  beforeAll(async () => {
    Object.assign(settings, await start());
    expect((await loadInto(settings, [LOANS])).rejects).toEqual([]);
  });
  return { settings, ask: (search = {}, charts = undefined) => explore({ [kind]: settings }, search, charts) };
}

describe.each([
  { kind: 'solr', start: securedSolr, key: 'collection', edge: 'lower' },
  { kind: 'opensearch', start: shardedOpenSearch, key: 'index', edge: 'upper' },
])('on two shards of $kind', ({ kind, start, key, edge }) => {
  const { settings, ask } = withLoans(kind, start);
  afterAll(() => settings.index && dropIndex(settings.index));

  test("every chart's and facet's counts are those of the input, and a click finds what its mark says", async () => {
    const all = await ask({}, CHARTS);
    expect(all.notices).toEqual([]);
    expect(new Set(all.charts.map((chart) => chart.kind)).size).toBe(6);
    expectCounts(all, LOANS, edge);
    // One click a chart, in turn on its first mark, its last but one and its last. On the map, the cell with an edge case.
    for (const [at, chart] of all.charts.entries()) {
      const marks = marksOf(chart).filter((mark) => mark.count > 0);
      const isOnEdge = ({ filters }) => passing([{ place: '45,-90' }], filters, edge).length > 0;
      const mark = chart.kind === 'map' ? marks.find(isOnEdge) : marks.at(-(at % 3));
      const filtered = await ask({ filters: mark.filters }, at % 8 === 1 ? CHARTS : []);
      expect(filtered.found, JSON.stringify(mark)).toBe(mark.count);
      expectCounts(filtered, passing(LOANS, mark.filters, edge), edge);
    }
    const filters = [{ field: 'insured', label: 'true', value: 'true' }];
    const boats = passing(LOANS, filters).filter(({ name }) => name.includes('boat'));
    expectCounts(await ask({ q: 'boat', filters }, CHARTS), boats, edge);
  });

  test('a wrong address is an error, and no empty collection', async () => {
    const wrong = (more) => explore({ [kind]: { ...settings, ...more } });
    await expect(wrong({ url: `${settings.url}/wrong` })).rejects.toThrow(/answered 40\d.*settings of the sink/s);
    expect(await wrong({ [key]: 'absent' })).toMatchObject({ found: 0, collection: 'absent' });
    if (kind !== 'solr') return;
    await expect(wrong({ auth: { username: 'admin', password: 'hunter2' } })).rejects.toThrow(/401.*auth/);
    await expect(wrong({ tls: undefined })).rejects.toThrow('tls.ca');
    expect((await wrong({ auth: { ...settings.auth, username: 'writer' } })).found).toBe(LOANS.length);
  });
});

// These ask much, and the servers that all tests share answer sooner.
describe.each([
  { ...SOLR, key: 'collection' },
  { ...OPENSEARCH, key: 'index' },
])('on $kind', ({ kind, url, key, drop }) => {
  const { settings, ask } = withLoans(kind, async () => ({ url: await url(), [key]: uniqueName('explore') }));
  const count = async (q, filters = []) => (await ask({ q, filters }, [])).found;
  afterAll(() => drop(settings[key]));

  test('the charts that it chooses count the input', async () => {
    const chosen = await ask();
    expect(chosen.charts.map((chart) => chart.kind)).toEqual(['states', 'histogram', 'timeline', 'bars']);
    expectCounts(chosen, LOANS);
  });

  test("a grid's rows are in order, and are the same for each column", async () => {
    const [grid] = (await ask({}, [{ x: 'income', y: 'tenure' }])).charts;
    const rows = grid.rows.map((row) => row.value ?? `(${row.label})`);
    expect(rows).toHaveLength(14);
    expect(rows).toEqual([...TENURES.filter((one) => rows.includes(one)), '(other)', '(no value)']);
  });

  test('a facet shows more values when asked, and none that offers no choice', async () => {
    const facetOf = async (field, search) => (await ask(search)).facets.find((facet) => facet.field === field);
    expect(await facetOf('purpose')).toMatchObject({ hasMore: true, buckets: { length: 9 } });
    const whole = await facetOf('purpose', { more: { purpose: 72 } });
    expect(whole).toMatchObject({ hasMore: false, buckets: { length: 36 } });
    for (const { filter, count: shown } of whole.buckets.filter(({ filter }) => ODD.includes(filter.value)))
      expect(await count('', [filter]), filter.value).toBe(shown);
    const { facets } = await ask({ q: 'number30' });
    expect(facets.map(({ field }) => field)).toEqual([]);
    expect(await facetOf('country')).toBeUndefined();
  });

  test('a search finds the numbers, dates and apostrophes that results show', async () => {
    const having = (test) => LOANS.filter(test).length;
    const rich = having(({ income }) => income === 24_000);
    expect(rich).toBeGreaterThan(1);
    expect([await count('24000'), await count('24,000')]).toEqual([rich, rich]);
    expect((await ask({ q: '24000' })).hits[0].matched).toEqual(['income']);
    expect(await count('boat 24000')).toBe(having(({ income, name }) => income === 24_000 && name.includes('boat')));
    const { rate, made } = LOANS.find((loan) => loan.rate < 0 && loan.made);
    expect(await count(String(rate))).toBe(having((loan) => loan.rate === rate));
    expect(await count(made)).toBe(having((loan) => loan.made === made));
    const march = LOANS.find((loan) => loan.made?.endsWith('-03-01') && loan.made.slice(0, 4) % 4 > 0).made;
    for (const q of ['02-29', '02-29T00:00:00Z']) expect(await count(march.replace('03-01', q)), q).toBe(0);
    for (const q of ["mary's", 'mary’s', "ocean's", 'Ocean’s boat', 'fast & cheap'])
      expect(await count(q), q).toBe(300);
    for (const q of ['id:loan1', 'boat OR car', 'boa*', '*:* x', '9'.repeat(50), '2011-13-45', '\\', "' }"])
      expect(await count(q), q).toBe(0);
    expect((await ask({ q: "mary's" })).hits[0].title.slice(0, 2)).toEqual(['', 'Mary’s']);
    const long = await ask({ q: Array.from({ length: 330 }, (_, n) => n.toString(36).padStart(2, 'x')).join(' ') });
    expect(long).toMatchObject({ found: 0, notices: [expect.stringContaining('too large')] });
  });

  test("children stand under their parent, which their words find, and Penstock's own fields are not shown", async () => {
    const { hits } = await ask({ q: 'number0' });
    const { payments, made, ...fields } = LOANS[0];
    expect(hits).toMatchObject([{ fields, children: { payments } }]);
    expect(Object.keys(hits[0].fields).sort()).toEqual(['made', ...Object.keys(fields)].sort());
    expect(Object.keys(hits[0].children.payments[0]).sort()).toEqual(['id', 'key', 'method', 'sum']);
    const cheques = passing(LOANS, [{ field: 'payments.method', value: 'cheque' }]);
    expect(await count('cheque boat')).toBe(cheques.filter(({ name }) => name.includes('boat')).length);
  });

  test('children that few parents have are searched and filtered, though the sample of parents has none', async () => {
    const index = await (kind === 'solr'
      ? openSolr(await connectToSolr({ url: [settings.url] }, {}), settings[key])
      : openOpenSearch(await connectToOpenSearch({ url: [settings.url] }, {}), settings[key]));
    const { sample } = index;
    index.sample = async (...args) => (await sample.apply(index, args)).filter((one) => !one.disputes && !one.appeals);
    const subject = { index, columns: await survey(index, []), charts: [] };
    const filters = [{ field: 'appeals.court', label: 'maritime', value: 'maritime' }];
    for (const search of [{ q: 'forgery' }, { q: 'maritime' }, { filters }])
      expect(await resultsOf(subject, { q: '', filters: [], start: 0, ...search })).toMatchObject({
        found: 1,
        notices: [],
      });
  });

  test("the collection is that of the latest run's parameters and of today's properties, with no secret shown", async () => {
    const [stem, end] = [settings[key].slice(0, -3), settings[key].slice(-3)];
    const sinks = { search: { [kind]: { url: '${url}', [key]: '${stem}${year}${token}' } } };
    const params = { url: settings.url, year: '2011', token: '' };
    const text = JSON.stringify({ properties: 'p.properties', params, source: { file: { path: '.' } }, sinks });
    const file = { name: `${kind}.yaml`, directory: dir, text };
    const look = () => explorer.explore(file, { q: '', filters: [], start: 0 });
    writeFileSync(join(dir, file.name), text);
    const { id: pipelineId } = await register(store, file, undefined);
    const history = await historyOfPipeline(store, file);
    const ran = (id, params, run = {}, past = {}) =>
      history.begin({ run: { id, pipelineId, params, ...run }, ...past });

    for (const value of ['other', stem]) {
      writeFileSync(join(dir, 'p.properties'), `stem=${value}`);
      expect(await look()).toMatchObject({ collection: `${value}2011`, found: 0 });
    }
    await ran('1', { year: end, dropped: 'since' });
    await ran('2', { year: '2013' }, { replays: '0' });
    await ran('3', { year: '2014' }, {}, { refused: true });
    const { collection, params: shown, found } = await look();
    expect([collection, shown, found]).toEqual([settings[key], { year: end }, LOANS.length]);
    await ran('4', { year: '', token: end });
    expect(await look()).toMatchObject({ collection: stem + MASK, params: { token: MASK }, found: LOANS.length });
    await ran('5', { token: 'hunter2', url: `${settings.url}/hunter2` });
    await expect(look()).rejects.toThrow(/^(?!.*hunter2).*answered 40/s);
  });

  test('a page past the end is the last page', async () => {
    const { start, hits } = await ask({ q: 'boat', start: 700 });
    expect([start, hits.length]).toEqual([290, 10]);
  });

  test('fields that a run adds, renames or retypes are seen at once, though the count is the same', async () => {
    const own = { url: settings.url, [key]: uniqueName('changing') };
    onTestFinished(() => drop(own[key]));
    const look = (search = {}) => explore({ [kind]: own }, search);
    const load = (fields, more = {}) =>
      loadInto({ ...own, mode: 'rebuild', ...more }, [
        [0, 1, 2, 3, 4, 5].map((n) => ({ id: `d${n}`, ...fields(n % 2) })),
      ]);
    const facets = async () => (await look()).facets.map(({ field }) => field).sort();
    expect(await look()).toMatchObject({ found: 0, notices: [] });
    await load((n) => ({ size: n, colour: `c${n}` }));
    expect(await facets()).toEqual(['colour']);
    const { charts } = await look();
    const filters = charts.slice(0, 2).map(({ buckets }) => buckets[0].filter);
    await load((n) => ({ size: `s${n}`, color: `c${n}` }), { fields: { size: 'string' } });
    expect(await facets()).toEqual(['color', 'size']);
    expect((await look({ filters })).notices).toContainEqual(expect.stringMatching(/"size: 0" is not applied/));
    await load((n) => ({ size: `s${n}`, colour: `c${n}`, added: `a${n}` }), { mode: 'upsert' });
    expect(await facets()).toEqual(['added', 'colour', 'size']);
  });

  test('a stop word, in a field that drops it, does not spoil a search', async () => {
    // Solr's default schema gives these names their types.
    const own = { url: settings.url, [key]: uniqueName('english') };
    const properties = {
      plot_txt_en: { type: 'text', analyzer: 'english' },
      genre_s: { type: 'keyword' },
      cost_i: { type: 'integer' },
    };
    onTestFinished(() => drop(own[key]));
    if (own.index) await askOpenSearch(`PUT ${own.index}`, { mappings: { properties } });
    else await askSolr(`admin/collections?action=CREATE&name=${own.collection}&numShards=1`);
    await loadInto({ ...own, children: { cast: 'key' } }, [
      ['The ships sail', 'A train'].map((plot_txt_en, id) => ({
        id,
        plot_txt_en,
        genre_s: 'Film noir',
        cost_i: 24_000 + id,
        cast: [{ key: 0, role_s: `role${id}` }],
      })),
    ]);
    const found = async (q) => (await explore({ [kind]: own }, { q })).found;
    expect([await found('the ship'), await found('Film noir'), await found('the bus')]).toEqual([1, 2, 0]);
    for (const q of ['the 24000', 'ship of the 24000', 'the role1']) expect(await found(q), q).toBe(1);
    for (const q of ['the 24002', 'train 24000', 'ship role1']) expect(await found(q), q).toBe(0);
    if (kind === 'solr') expect(await found('of the')).toBe(0);
  });
});

test('a Solr that is starting is no empty collection', async () => {
  const cluster = JSON.stringify({ cluster: { collections: { loading: {} } } });
  let isUp = false;
  const { url } = await searchRelay(await solrUrl(), ({ path }) => {
    if (isUp && path.includes('/admin/')) return path.includes('CLUSTERSTATUS') && { status: 200, body: cluster };
    return { status: 404, body: '<html>' };
  });
  const look = () => explore({ solr: { url, collection: 'loading' } });
  await expect(look()).rejects.toThrow('Check that Solr is running');
  isUp = true;
  await expect(look()).rejects.toThrow('It may be starting');
});
