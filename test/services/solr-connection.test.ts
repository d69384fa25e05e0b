import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { localService } from '../../engine/home.ts';
import { loadInto, searchSink } from '../support/search-load.ts';
import { searchRelay, withoutRights } from '../support/search-relay.ts';
import { askSolr, dropCollection, search, solrUrl, uniqueName } from '../support/solr.ts';

const collection = uniqueName('connection');
const solr = await solrUrl();
const check = async (settings) => (await searchSink({ collection, ...settings })).check([]);
const complaint = (status, msg) => ({ status, body: JSON.stringify({ error: { msg } }) });
const records = (prefix, count) => Array.from({ length: count }, (_, n) => ({ id: `${prefix}${n}` }));

async function closedUrl() {
  const relay = await searchRelay(solr);
  relay.close();
  return relay.url;
}

beforeAll(() => askSolr(`admin/collections?action=CREATE&name=${collection}&numShards=3`));
afterAll(() => dropCollection(collection));

test('each batch holds the documents that Solr puts in one shard', async () => {
  const parts = ['a', 'tenant', 'größe', '東京', '😀', 'x/3', 'y/20', 'z/0', 'w/x', '/4', ''];
  const ids = parts.flatMap((a) =>
    parts.flatMap((b) => [a + b, `${a}!${b}`, `${a}!${b}!`, `${a}!${b}!é`, `${a}!${b}!c!d`]),
  );
  const { url, seen } = await searchRelay(solr);
  const { rejects } = await loadInto({ collection, url }, [[...new Set(ids)].filter(Boolean).map((id) => ({ id }))]);
  const { response } = await askSolr(`${collection}/select?q=*:*&rows=1000&fl=id,[shard]`);
  const shardOf = new Map(response.docs.map((doc) => [doc.id, /shard\d/.exec(doc['[shard]'])[0]]));
  const batches = seen.flatMap(({ documents }) => (documents ? [documents.map(({ id }) => shardOf.get(id))] : []));
  expect(rejects).toEqual([]);
  expect(batches.map((shards) => String([...new Set(shards)])).sort()).toEqual(['shard1', 'shard2', 'shard3']);
});

test('an unreachable Solr is named, without its credentials', async () => {
  const url = await closedUrl();
  const fault = await check({ url: url.replace('//', '//me:hunter2@') }).catch((error) => error);
  expect(fault).toMatchObject({ kind: 'transient', message: expect.stringContaining(`Cannot reach Solr at ${url}`) });
  expect(fault.message).not.toContain('hunter2');
});

test('a URL that is not Solr, and a refused login, fail at once and say what to check', async () => {
  await expect(check({ url: `${solr}/${collection}` })).rejects.toMatchObject({
    kind: 'permanent',
    message: expect.stringContaining('url'),
  });
  const { url } = await searchRelay(solr, ({ headers }) => complaint(401, `bad ${headers.authorization}`));
  await expect(check({ url, auth: { token: 'sesame' } })).rejects.toMatchObject({
    kind: 'permanent',
    message: expect.stringMatching(/bad Bearer \*\*\*.*auth/),
  });
});

test('the next URL is used when one is down', async () => {
  const { faults } = await loadInto({ collection, url: [await closedUrl(), solr] }, [records('next', 10)]);
  expect(faults).toEqual([]);
  expect(await search(collection, 'id:next*')).toHaveLength(10);
});

test('zkHost finds the nodes, though one of its servers is down', async () => {
  const zkHost = `${new URL(await closedUrl()).host},127.0.0.1:${(await localService('solr')).ports.zookeeper}`;
  expect((await check({ zkHost }))[0]).toContain(`Solr at ${solr} has ${collection}`);
  await expect(check({ zkHost: `${zkHost}/elsewhere` })).rejects.toThrow('Check the chroot');
});

test('transient faults make no rejects, and 429 and 503 lower the pressure until Solr recovers', async () => {
  const trouble = [
    complaint(429, 'breaker'),
    complaint(503, 'no leader'),
    'reset',
    { status: 404, body: '<html>' },
    complaint(500, 'closed'),
  ];
  const { url } = await searchRelay(solr, ({ documents }) => (documents ? trouble.shift() : undefined));
  const limits = [];
  const onSend = (writer) => limits.push(writer.limits);
  const { rejects, faults } = await loadInto({ collection, url }, [records('busy', 25)], { batch: 1, onSend });
  expect([rejects.length, faults.length]).toEqual([0, 5]);
  expect(limits[0]).toMatchObject({ concurrency: 1, bytes: limits.at(-1).bytes / 4 });
  expect(await search(collection, 'id:busy*')).toHaveLength(25);
});

test("a 400 that is no document's fault fails the run and rejects nothing", async () => {
  const { url } = await searchRelay(
    solr,
    ({ documents }) => documents && complaint(400, 'unknown UpdateRequestProcessorChain'),
  );
  await expect(loadInto({ collection, url }, [records('never', 10)])).rejects.toMatchObject({ kind: 'permanent' });
});

test('a batch that a proxy finds too large is sent in parts', async () => {
  const { url } = await searchRelay(solr, ({ documents }) => (documents?.length > 10 ? { status: 413 } : undefined));
  expect((await loadInto({ collection, url }, [records('large', 100)])).rejects).toEqual([]);
  expect(await search(collection, 'id:large*')).toHaveLength(100);
});

test('a listing that Solr cuts short is never taken for the whole index', async () => {
  const body = '{"result-set":{"docs":[{"EXCEPTION":"shard down","EOF":true}]}}';
  const { url } = await searchRelay(solr, ({ path }) => (path.includes('/stream') ? { status: 200, body } : undefined));
  await expect(loadInto({ collection, url, mode: 'sync' }, [records('cut', 1)])).rejects.toThrow('shard down');
});

test('a private authority is trusted only when tls.ca names it', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'penstock-tls-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [key, ca] = [join(folder, 'key.pem'), join(folder, 'ca.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=solr -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', ca], { stdio: 'ignore' });
  const { url } = await searchRelay(solr, undefined, { key: readFileSync(key), cert: readFileSync(ca) });
  await expect(check({ url })).rejects.toMatchObject({ kind: 'permanent', message: expect.stringContaining('tls.ca') });
  expect(await loadInto({ collection, url, tls: { ca } }, [records('tls', 3)])).toMatchObject({ written: 3 });
});

test.each([false, true])('only what Solr acknowledged and does not show is sent again (stream: %s)', async (stream) => {
  const feed = (n_i) => records(`shown${stream}`, 4).map((record) => ({ ...record, n_i }));
  await loadInto({ collection }, [feed(1)]);
  const replies = [undefined, { status: 200, body: '{}' }];
  const { url, seen } = await searchRelay(solr, (request) =>
    request.documents ? replies.shift() : withoutRights(request),
  );
  await loadInto({ collection, url }, [feed(2)], { stream, batch: 2 });
  expect(await search(collection, `id:shown${stream}*`)).toEqual(feed(2));
  expect(seen.flatMap(({ documents = [] }) => documents)).toEqual([...feed(2), ...feed(2).slice(2)]);
});

test('a Solr that keeps dropping documents or deletes fails the run', async () => {
  const dropping = (what, rights) =>
    searchRelay(solr, (request) => (request.body.includes(what) ? { status: 200, body: '{}' } : rights?.(request)));
  const documents = await dropping('"dropped', withoutRights);
  await expect(loadInto({ collection, url: documents.url }, [records('dropped', 3)])).rejects.toThrow(
    /acknowledged 3 documents that .* does not show, though they were sent 5 times/,
  );
  const settings = { collection, url: (await dropping('"delete"')).url, mode: 'sync' };
  await loadInto(settings, [records('kept', 10)]);
  await expect(loadInto(settings, [records('kept', 9)])).rejects.toThrow('still has documents that left the feed');
});

test('a collection whose core is still loading is waited for', async () => {
  const { url } = await searchRelay(solr, async ({ path }) =>
    path.includes('/config/') ? { status: 404 } : undefined,
  );
  await expect(check({ url })).rejects.toMatchObject({ kind: 'transient' });
});
