import { expect, onTestFinished, test } from 'vitest';
import { OPENSEARCH } from '../support/engines.ts';
import { askOpenSearch, documentsIn, dropIndex, opensearchUrl } from '../support/opensearch.ts';
import { loadInto } from '../support/search-load.ts';
import { searchRelay } from '../support/search-relay.ts';
import { uniqueName } from '../support/solr.ts';

const opensearch = await opensearchUrl();
const records = (count, fields = {}) => Array.from({ length: count }, (_, n) => ({ id: `d${n}`, n, ...fields }));

function newIndex() {
  const index = uniqueName('faults');
  onTestFinished(() => dropIndex(index));
  return index;
}

/** A 200 in which each document has this item. */
const itemsOf = (documents, item) => ({
  status: 200,
  body: JSON.stringify({ items: documents.map(() => ({ index: item })) }),
});

test('items of 429 and 5xx make no rejects, and lower the pressure', async () => {
  const index = newIndex();
  const statuses = [429, 503, 500];
  const { url } = await searchRelay(opensearch, ({ documents }) => {
    const status = documents && statuses.shift();
    return status && itemsOf(documents, { status, error: { type: 'rejected_execution_exception', reason: 'full' } });
  });
  const limits = [];
  const onSend = (writer) => limits.push(writer.limits.bytes);
  const { rejects, faults } = await loadInto({ index, url }, [records(25)], { batch: 1, onSend });
  expect([rejects.length, faults.length, limits[0] * 4]).toEqual([0, 3, limits.at(-1)]);
  expect((await documentsIn(index)).size).toBe(25);
});

test.each([
  ['_block/write', 'read-only'],
  ['_close', 'closed'],
])('after %s the run fails, and rejects nothing', async (action, why) => {
  const index = newIndex();
  const onSend = () => askOpenSearch(`${action === '_close' ? 'POST' : 'PUT'} ${index}/${action}`);
  await expect(loadInto({ index }, [records(2)], { batch: 1, onSend })).rejects.toMatchObject({
    kind: 'permanent',
    message: expect.stringContaining(why),
  });
});

test('no write creates an index: neither a late one, nor one to an index that was deleted', async () => {
  const index = newIndex();
  let holds = 1;
  const { url, seen, release } = await searchRelay(opensearch, ({ documents }) => documents && holds-- > 0 && 'hold');
  const onSend = () => askOpenSearch(`DELETE ${index}`);
  await expect(loadInto({ index, url }, [records(2)], { batch: 1, onSend })).rejects.toMatchObject({
    kind: 'permanent',
  });
  expect(await release()).toEqual([200]);
  const alias = seen.find(({ documents }) => documents).path.split('/')[1];
  expect([await OPENSEARCH.indexes(index), await OPENSEARCH.indexes(alias.toLowerCase())]).toEqual([[], []]);
});

test('a cluster that has not yet read its state is waited for, though it says that the index is missing', async () => {
  const index = newIndex();
  const error = (status, type) => ({ status, body: JSON.stringify({ error: { type, reason: 'starting' } }) });
  let starting = 0;
  const { url } = await searchRelay(opensearch, ({ path }) => {
    if (starting-- <= 0) return undefined;
    const isLenient = path.includes('ignore_unavailable=true');
    return isLenient ? error(503, 'cluster_block_exception') : error(404, 'index_not_found_exception');
  });
  const afterLoad = () => {
    starting = 6;
  };
  const { faults, written } = await loadInto({ index, url }, [records(3)], { afterLoad });
  expect([faults.length > 0, written]).toEqual([true, 3]);
});

test('a user who may make no alias is told so, and writes nothing', async () => {
  const index = newIndex();
  const body = JSON.stringify({ error: { type: 'security_exception', reason: 'no permissions' } });
  const { url } = await searchRelay(opensearch, ({ path }) => path === '/_aliases' && { status: 403, body });
  await expect(loadInto({ index, url }, [records(1)])).rejects.toThrow('named penstock_*');
  expect((await documentsIn(index)).size).toBe(0);
});

test('a batch that a proxy finds too large is sent in parts', async () => {
  const index = newIndex();
  const { url } = await searchRelay(
    opensearch,
    ({ body, documents }) => documents && body.length > 1000 && { status: 413 },
  );
  const { rejects } = await loadInto({ index, url }, [[...records(100), { id: 'large', text: 'x '.repeat(1000) }]]);
  expect([rejects.map(({ id }) => id), (await documentsIn(index)).size]).toEqual([['large'], 100]);
});

test('a listing goes on over pages, and one that is cut short is never taken for the whole index', async () => {
  const index = newIndex();
  await askOpenSearch(`PUT ${index}`, { settings: { number_of_shards: 2, max_result_window: 7 } });
  await loadInto({ index, mode: 'sync' }, [records(20)]);
  expect(await loadInto({ index, mode: 'sync' }, [records(18)])).toMatchObject({ unchanged: 18, deleted: 2 });
  const body = JSON.stringify({ hits: { hits: [] } });
  const { url } = await searchRelay(opensearch, ({ path }) => path === '/_search/scroll' && { status: 200, body });
  await expect(loadInto({ index, url, mode: 'sync' }, [records(18)])).rejects.toMatchObject({ kind: 'transient' });
});

test.each([false, true])('what an async translog loses is sent again (stream: %s)', async (stream) => {
  const index = newIndex();
  await askOpenSearch(`PUT ${index}`, { settings: { number_of_shards: 3, 'translog.durability': 'async' } });
  await loadInto({ index }, [records(12, { day: 1 })]);
  let batches = 0;
  // The second batch is acknowledged and not kept, and then the shards start again, as after a power cut.
  const { url, seen } = await searchRelay(opensearch, async ({ documents }) => {
    if (!documents || ++batches !== 2) return undefined;
    for (const action of ['_close', '_open']) await askOpenSearch(`POST ${index}/${action}`);
    return itemsOf(documents, { status: 200, result: 'updated' });
  });
  const feed = records(12, { day: 2 });
  await loadInto({ index, url }, [feed], { stream, batch: 6 });
  expect(await documentsIn(index)).toEqual(new Map(feed.map((record) => [record.id, record])));
  expect(seen.flatMap(({ documents = [] }) => documents)).toEqual([...feed, ...feed.slice(stream ? 0 : 6)]);
  expect(seen.some(({ path }) => path.endsWith('/_flush'))).toBe(true);
});

test('an address that is not OpenSearch, and a refused login, fail at once and say what to check', async () => {
  const index = newIndex();
  const other = await searchRelay(opensearch, () => ({ status: 404, body: '<html>' }));
  await expect(loadInto({ index, url: other.url }, [[]])).rejects.toMatchObject({
    kind: 'permanent',
    message: expect.stringContaining('url'),
  });
  const { url, seen } = await searchRelay(opensearch, () => ({ status: 401, body: 'Unauthorized' }));
  await expect(loadInto({ index, url, auth: { username: 'me', password: 'sesame' } }, [[]])).rejects.toThrow(
    "sink's auth",
  );
  expect(seen[0].headers.authorization).toBe(`Basic ${btoa('me:sesame')}`);
});
