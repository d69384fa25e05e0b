import { beforeAll, expect, test } from 'vitest';
import { folder, jsonLines, startWorker, until, writeFiles } from '../support/cli.ts';
import { loadInto } from '../support/search-load.ts';
import { searchRelay, withoutRights } from '../support/search-relay.ts';
import { allDocuments, askSolr, loseLogs, QUICK_RETURN } from '../support/solr.ts';
import { solrNodes } from '../support/solr-nodes.ts';
import { startIngest } from '../support/temporal.ts';

const { startNode } = solrNodes();
let node: Awaited<ReturnType<typeof startNode>>;

beforeAll(async () => {
  // With no commits of its own, Solr has nothing but its log for what a run sends.
  node = await startNode({ env: { ...QUICK_RETURN, SOLR_OPTS: '-Dsolr.autoCommit.maxTime=-1' } });
  process.env.SOLR_URL = node.url;
});

const edition = (n_i, count = 3000) => Array.from({ length: count }, (_, n) => ({ id: `d${1000 + n}`, n_i }));
const isCommit = ({ path }) => path.includes('commit=true');

/** A pipeline with a first edition loaded. Once `armed`, its first commit after a request that `counts` waits for `restarted`. */
async function loaded(
  collection,
  { mode = 'upsert', rights = () => undefined, counts, watch },
  { dir, taskQueue, restarted },
) {
  const state = { armed: false, written: false, waiting: false };
  const { url } = await searchRelay(node.url, async (request) => {
    if (state.armed && (counts?.(request) ?? request.documents?.length)) state.written = true;
    if (!state.written || !isCommit(request)) return rights(request);
    state.waiting = true;
    await restarted;
  });
  await loadInto({ collection }, [edition(1)]);
  const sinks = { search: { solr: { url, collection, mode } } };
  const pipeline = { source: { file: { path: collection, watch } }, sinks, units: { size: '32kB' } };
  writeFiles(dir, { [`${collection}.yaml`]: pipeline });
  const start = (records) => {
    writeFiles(dir, { [`${collection}/feed.jsonl`]: jsonLines(records) });
    return startIngest(taskQueue, { pipeline: collection });
  };
  if (mode === 'sync') await (await start(edition(1))).result();
  state.armed = true;
  return { start, collection, state };
}

test('what Solr acknowledged and then lost with its log is sent again, in every mode', async () => {
  let proceed: () => void;
  const restarted = new Promise((resolve) => {
    proceed = resolve;
  });
  const cases = {
    upsert: {},
    truncated: {},
    limited: { rights: withoutRights },
    sync: { mode: 'sync' },
    deletes: { mode: 'sync', counts: ({ body }) => body.includes('"delete"') },
    rebuild: { mode: 'rebuild' },
    stream: { watch: { every: '100ms', quiet: '100ms' } },
  };
  const dir = folder();
  const stage = { dir, restarted, taskQueue: (await startWorker(dir)).taskQueue };
  const pipelines = await Promise.all(Object.entries(cases).map(([name, how]) => loaded(name, how, stage)));
  const runs = await Promise.all(pipelines.map(({ start }) => start([...edition(-1, 5), ...edition(2, 2900)])));
  await until(() => pipelines.every(({ state }) => state.waiting));

  process.kill(-node.pid, 'SIGKILL');
  await until(() => askSolr('admin/cores').then(() => false, Boolean));
  const { truncated, ...others } = cases;
  loseLogs(node.home, Object.keys(others));
  loseLogs(node.home, ['truncated'], 20_000);
  await node.restart();
  proceed();

  await until(async () => (await allDocuments('stream')).filter(({ n_i }) => n_i === 2).length === 2900);
  await runs.at(-1).cancel();
  await expect(runs.at(-1).result()).rejects.toThrow();
  for (const [at, { collection }] of pipelines.slice(0, -1).entries()) {
    const deleted = cases[collection].mode === 'sync' ? 100 : 0;
    expect((await runs[at].result()).sinks.search).toEqual({ written: 2905, unchanged: 0, deleted, duplicates: 5 });
    const left = cases[collection].mode ? [] : edition(1).slice(2900);
    expect(await allDocuments(collection), collection).toEqual([...edition(2, 2900), ...left]);
  }
});
