import { beforeAll, expect, test } from 'vitest';
import { loadInto } from '../support/search-load.ts';
import { searchRelay } from '../support/search-relay.ts';
import { allDocuments, askSolr, QUICK_RETURN, select } from '../support/solr.ts';
import { solrNodes } from '../support/solr-nodes.ts';

const { startNode, startZooKeeper } = solrNodes();
let zkHost: string;
let nodes: Awaited<ReturnType<typeof startNode>>[];

const admin = (query) => askSolr(`admin/collections?${query}`);
const records = (count, fields = {}) =>
  Array.from({ length: count }, (_, n) => ({
    id: `${String(n).padStart(5, '0')}${['', '!é', '東!a!b'][n % 3]}`,
    n_i: n,
    ...fields,
  }));

/** Two shards, each led by one node and copied on the other. */
async function createCollection(name) {
  await admin(`action=CREATE&name=${name}&numShards=2&replicationFactor=2&createNodeSet=EMPTY`);
  for (const [shard, node] of [
    [1, 0],
    [2, 1],
    [1, 1],
    [2, 0],
  ]) {
    const where = `shard=shard${shard}&node=127.0.0.1:${nodes[node].ports.http}_solr`;
    await admin(`action=ADDREPLICA&collection=${name}&${where}&waitForFinalState=true`);
  }
}

beforeAll(async () => {
  zkHost = `${await startZooKeeper()}/search`;
  const options = { args: ['--zk-host', zkHost], env: { ...QUICK_RETURN, ZK_CREATE_CHROOT: 'true' } };
  nodes = [await startNode(options), await startNode(options)];
  process.env.SOLR_URL = nodes[0].url;
  await createCollection('pairs');
});

test('batches go straight to the leaders, and a refused document is isolated there', async () => {
  const { url, seen } = await searchRelay(nodes[0].url);
  const { rejects } = await loadInto({ collection: 'pairs', url }, [
    [{ id: 'bad', a_s: 'x'.repeat(40_000) }, ...records(300)],
  ]);
  expect(rejects).toMatchObject([{ id: 'bad' }]);
  expect(seen.filter(({ documents, body }) => documents || body.includes('cursorMark'))).toEqual([]);
  expect(await allDocuments('pairs')).toEqual(records(300));
});

test('where the advertised addresses lead nowhere, or to another Solr, everything goes through the given URL', async () => {
  const nowhere = await searchRelay(nodes[0].url);
  nowhere.close();
  const stranger = { live_nodes: ['other:8983_solr'], collections: { pairs: { creationTimeMillis: 1 } } };
  const other = await searchRelay(nodes[0].url, () => ({ status: 200, body: JSON.stringify({ cluster: stranger }) }));
  const { url } = await searchRelay(nodes[0].url, async ({ path }) => {
    if (!path.includes('CLUSTERSTATUS')) return undefined;
    const body = await (await fetch(new URL(path, nodes[0].url))).text();
    return { status: 200, body: body.replaceAll(nodes[0].url, nowhere.url).replaceAll(nodes[1].url, other.url) };
  });
  const feed = records(300, { via_s: 'given' }).map((record) =>
    record.n_i % 50 ? record : { ...record, via_s: 'x'.repeat(40_000) },
  );
  const { rejects } = await loadInto({ collection: 'pairs', url }, [feed]);
  expect(rejects.map(({ id }) => Number.parseInt(id, 10)).sort((a, b) => a - b)).toEqual([0, 50, 100, 150, 200, 250]);
  expect((await select('pairs', { q: 'via_s:given' })).response.numFound).toBe(294);
  expect(other.seen.filter(({ documents }) => documents)).toEqual([]);
});

test('sync, through zkHost with a chroot, adds fields and sees every shard', async () => {
  const settings = { collection: 'pairs', zkHost, mode: 'sync' };
  await loadInto(settings, [records(300, { added: 'new' })]);
  expect(await loadInto(settings, [records(280, { added: 'new' })])).toMatchObject({
    written: 0,
    unchanged: 280,
    deleted: 20,
  });
  expect(await allDocuments('pairs')).toEqual(records(280, { added: 'new' }));
});

test('rebuild keeps the kinds of replica, and swaps only once those that copy the index have it', async () => {
  await admin('action=CREATE&name=copied&numShards=1&tlogReplicas=1&pullReplicas=1');
  await loadInto({ collection: 'copied', mode: 'rebuild' }, [records(100)], { retryMs: 300 });
  const { aliases } = await admin('action=LISTALIASES');
  const { shards } = (await admin('action=CLUSTERSTATUS')).cluster.collections[aliases.copied];
  const { core, base_url } = Object.values(shards.shard1.replicas).find(({ type }) => type === 'PULL');
  const { response } = await askSolr(`${core}/select?q=*:*&distrib=false`, undefined, base_url);
  expect(response.numFound).toBe(100);
});

test('killing a leader in mid-load loses nothing, though it was the only node given', async () => {
  const feed = records(6000, { load_s: 'killed' });
  let sends = 0;
  const onSend = () => {
    if (++sends === 10) setTimeout(() => process.kill(-nodes[1].pid, 'SIGKILL'), 10);
  };
  const options = { batch: 200, onSend, retryMs: 300 };
  const { rejects, faults, notices } = await loadInto({ collection: 'pairs', url: nodes[1].url }, [feed], options);
  expect(rejects).toEqual([]);
  expect(faults).not.toEqual([]);
  expect(notices).toEqual([expect.stringContaining('replicas are down')]);
  expect(await allDocuments('pairs')).toEqual(feed);
});
