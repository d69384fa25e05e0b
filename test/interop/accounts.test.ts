// What `status`, `runs` and the report say of a run, against what its destinations hold.
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { endingOf } from '../../control/runs.ts';
import { putSchedule, scheduleState } from '../../control/schedules.ts';
import {
  jsonLines,
  parseLines,
  penstock,
  project,
  published,
  run,
  startWorker,
  until,
  writeFiles,
} from '../support/cli.ts';
import { searchRelay } from '../support/search-relay.ts';
import { allDocuments, askSolr, dropCollection, solrUrl, uniqueName } from '../support/solr.ts';
import { checkpoints, startIngest, temporalCli, temporalClient } from '../support/temporal.ts';

const json = async (...args) => JSON.parse((await penstock([...args, '--json'])).stdout);
const rejectsOf = async (file, ...args) => parseLines((await penstock(['rejects', file, '--json', ...args])).stdout);
const filesIn = (dir) => (existsSync(join(dir, 'out')) ? published(join(dir, 'out')) : []);

const CRAWL = `import { existsSync } from 'node:fs';
  export default async ({ id }, { params }) => {
    if (id % 10 === 3) throw new Error('no good');
    if (!existsSync(params.dir + '/gate')) await new Promise((resolve) => setTimeout(resolve, 40));
    return { id: String(id) };
  }`;

describe('a run that stops halfway', () => {
  /** One worker, whose runs each crawl into a collection and a folder. */
  async function rig() {
    const collection = uniqueName('account');
    onTestFinished(() => dropCollection(collection));
    let refusing = false;
    const relay = await searchRelay(await solrUrl(), async ({ documents }) =>
      refusing && documents ? { status: 401, body: '{}' } : undefined,
    );
    const records = Array.from({ length: 3000 }, (_, id) => ({ id, padding: 'x'.repeat(4000) }));
    const made = project(
      {
        params: { dir: '' },
        source: { file: { path: 'in.jsonl' } },
        steps: [{ script: './crawl.ts' }],
        rejects: { max: '50%' },
        sinks: { search: { solr: { url: relay.url, collection } }, out: { file: { path: 'out' } } },
      },
      { 'in.jsonl': jsonLines(records.slice(0, 1)), 'crawl.ts': CRAWL },
    );
    const worker = await startWorker(made.dir);
    const input = { pipeline: made.name, params: { dir: made.dir } };
    await (await startIngest(worker.taskQueue, input)).result();
    rmSync(join(made.dir, 'out'), { recursive: true });
    writeFiles(made.dir, { 'in.jsonl': jsonLines(records) });
    async function start() {
      await askSolr(`${collection}/update?commit=true`, { delete: { query: '*:*' } });
      const handle = await startIngest(worker.taskQueue, input);
      await until(async () => (await checkpoints(handle)).some(({ counts }) => counts.rejected > 0));
      return handle;
    }
    async function held() {
      await askSolr(`${collection}/update?commit=true`, {});
      return { search: (await allDocuments(collection)).length, out: filesIn(made.dir).length };
    }
    return { ...made, worker, start, held, refuse: () => (refusing = true) };
  }
  const isStill = (handle) => until(async () => (await handle.describe()).raw.pendingActivities.length === 0);
  const balances = ({ read, delivered, filtered, rejected, discarded = 0 }) =>
    expect([read > 0, rejected > 0, delivered + filtered + rejected + discarded]).toEqual([true, true, read]);

  it('says what its destinations hold when it is paused, cancelled, terminated or failed', async () => {
    const { file, dir, start, held, refuse } = await rig();
    const cancelled = await start();
    await cancelled.signal('pause');
    await isStill(cancelled);
    const paused = await json('status', file);
    expect(paused).toMatchObject({ state: 'paused', published: await held(), params: { dir }, rate: 0 });
    expect(paused).toMatchObject({ delivered: paused.published.search, staged: { out: paused.delivered } });
    balances(paused);
    expect(await rejectsOf(file)).toHaveLength(paused.rejected);

    await cancelled.signal('resume');
    const resumed = await until(async () => {
      const now = await json('status', file);
      return now.read > paused.read && now;
    });
    // Three units at once, at 25 records a second each.
    expect(resumed.rate).toBeLessThan(100);
    await cancelled.cancel();
    const { report } = await endingOf(cancelled);
    const { search } = await held();
    expect(report).toMatchObject({ delivered: search, sinks: { search: { written: search }, out: { written: 0 } } });
    expect(await json('status', file)).toMatchObject({ ...report, published: { search, out: 0 } });
    expect([report.read >= resumed.read, (await rejectsOf(file)).length]).toEqual([true, report.rejected]);
    balances(report);

    const terminated = await start();
    await terminated.signal('pause');
    await isStill(terminated);
    await terminated.terminate('enough');
    const ended = await json('status', file);
    expect(ended).toMatchObject({ status: 'terminated', published: await held(), notices: [] });
    balances(ended);
    expect(await rejectsOf(file, '--run', ended.run)).toHaveLength(ended.rejected);

    const failed = await start();
    refuse();
    const { report: failure } = await endingOf(failed);
    expect(await json('status', file)).toMatchObject({ status: 'failed', published: await held(), read: failure.read });
    balances(failure);

    const runs = await json('runs', file);
    expect(runs.map(({ status }) => status)).toEqual(['failed', 'terminated', 'cancelled', 'completed']);
    expect(runs.map(({ outstandingRejects }) => outstandingRejects)).toEqual([failure.rejected, 0, report.rejected, 0]);
    expect(runs[2].link).toContain(`${cancelled.workflowId}/${cancelled.firstExecutionRunId}`);
  });

  it('has figures with no worker, names the command to run, and keeps them through a cancellation', async () => {
    const { file, dir, worker, start, held } = await rig();
    const handle = await start();
    await worker.kill();
    const command = `penstock worker ${dir} --task-queue ${worker.taskQueue}`;
    const orphan = await json('status', file);
    expect(orphan).toMatchObject({ status: 'running', state: 'no worker', needs: command });
    balances(orphan);
    expect((await penstock(['cancel', file])).stderr).toContain(command);
    expect((await json('runs', file))[0].state).toBe('cancelling');

    await startWorker(dir, { taskQueue: worker.taskQueue });
    const { report } = await endingOf(handle);
    expect(report).toMatchObject({ status: 'cancelled', rejected: (await rejectsOf(file)).length });
    // The new worker may load a little more before it hears of the cancellation.
    expect(report.read).toBeGreaterThanOrEqual(orphan.read);
    const unreported = (await held()).search - report.sinks.search.written;
    const isUnsure = report.notices.join().includes('may have reached sinks.search too');
    expect(isUnsure ? Math.min(unreported, 0) : unreported).toBe(0);
  });
});

describe('a run that fails', () => {
  const records = Array.from({ length: 1000 }, (_, n) => ({ n: n % 4 ? n : 'x' }));
  const pipeline = { source: { file: { path: 'in.jsonl' } }, steps: [{ map: { n: 'num(r.n)' } }] };

  it('has delivered nothing to a file sink that published nothing', async () => {
    const { file, dir } = project(
      { ...pipeline, sinks: { out: { file: { path: 'out' } } } },
      { 'in.jsonl': jsonLines(records) },
    );
    const { stdout, stderr } = await penstock(['run', file, '--json']);
    expect(JSON.parse(stdout)).toMatchObject({ delivered: 0, discarded: 750, sinks: { out: { written: 0 } } });
    expect([filesIn(dir), stderr]).toEqual([
      [],
      expect.stringContaining('0 delivered + 0 filtered + 250 rejected + 750 discarded'),
    ]);
  });

  it('counts as delivered only the records that some destination has, where routes overlap', async () => {
    const sinks = {
      a: { log: {}, when: 'r.n < 100' },
      b: { log: {}, when: 'r.n < 200' },
      out: { file: { path: 'out' } },
    };
    const { file } = project({ ...pipeline, sinks }, { 'in.jsonl': jsonLines(records) });
    expect(JSON.parse((await penstock(['run', file, '--json'])).stdout)).toMatchObject({
      delivered: 150,
      discarded: 600,
    });
  });

  it('as it publishes tells which sinks have', async () => {
    const sinks = { out: { file: { path: 'out' } }, late: { file: { path: 'late', partition: { all: '"a"' } } } };
    const { file, dir } = project(
      { source: pipeline.source, sinks },
      { 'in.jsonl': jsonLines(records), 'late/all=a': 'in the way' },
    );
    const report = await json('run', file);
    expect(report).toMatchObject({
      status: 'failed',
      delivered: 1000,
      sinks: { out: { written: 1000 }, late: { written: 0 } },
    });
    expect(filesIn(dir)).toHaveLength(1000);
  });

  it('at its start is listed, and so is one that no worker takes up, which can be cancelled', async () => {
    const relay = await searchRelay(await solrUrl(), async () => ({ status: 401, body: '{}' }));
    const good = { params: { day: '1' }, source: pipeline.source, sinks: { out: { file: { path: 'out' } } } };
    const { file, dir, name } = project(good, { 'in.jsonl': '{"n":1}' });
    const { taskQueue } = await startWorker(dir);
    async function attempt(more) {
      writeFiles(dir, { [`${name}.yaml`]: { ...good, ...more } });
      await endingOf(await startIngest(taskQueue, { pipeline: name, params: { day: 2 } }));
    }
    await attempt({});
    await attempt({ steps: [{ script: './missing.ts' }] });
    await attempt({ sinks: { ...good.sinks, search: { solr: { url: relay.url, collection: 'none' } } } });
    const refused = { status: 'failed', read: 0, published: {}, params: { day: '2' } };
    expect(await json('runs', file)).toMatchObject([
      { ...refused, error: expect.stringContaining('401') },
      { ...refused, error: expect.stringContaining('missing.ts') },
      { status: 'completed', published: { out: filesIn(dir).length } },
    ]);
    expect(await json('status', file)).toMatchObject(refused);

    const waiting = await startIngest(`nobody-${randomUUID()}`, { pipeline: name });
    await until(async () => (await json('status', file)).state === 'no worker');
    await penstock(['cancel', file]);
    await until(async () => (await json('status', file)).status === 'cancelled');
    expect(await json('status', waiting.workflowId)).toMatchObject({ status: 'cancelled', pipeline: name });
  });
});

it('rejects stay in view past later runs, until they are replayed or their feed is loaded again', async () => {
  const pipeline = (n) => ({
    params: { market: 'eu' },
    source: { file: { path: '${market}.jsonl' } },
    steps: [{ map: { n } }],
    sinks: { out: { file: { path: 'out/${market}' } } },
  });
  const feeds = { 'eu.jsonl': '{"n":"1"}\n{"n":"2?"}', 'us.jsonl': '{"n":"3"}\n{"n":"4?"}', 'uk.jsonl': '{"n":"5"}' };
  const { file, dir, name } = project(pipeline('num(r.n)'), feeds);
  const load = (market) => run(file, { args: ['-p', `market=${market}`] });
  const [, eu, us] = [await load('eu'), await load('eu'), await load('us'), await load('uk')];
  expect((await rejectsOf(file)).map(({ run }) => run)).toEqual([us.run, eu.run]);
  expect((await json('status', file)).outstanding).toHaveLength(2);

  writeFiles(dir, { [`${name}.yaml`]: pipeline('parseInt(r.n)') });
  expect((await rejectsOf(file, '--replay')).map(({ replays }) => replays)).toEqual([eu.run, us.run]);
  expect([
    filesIn(dir)
      .map(({ n }) => n)
      .sort(),
    await rejectsOf(file),
  ]).toEqual([[1, 2, 3, 4, 5], []]);
});

it("a stream's rejects outlast its failure and its termination", async () => {
  const pipeline = (n, more) => ({
    source: { file: { path: 'inbox/*.csv', watch: { every: '200ms', quiet: '200ms' } } },
    steps: [{ map: { n } }],
    sinks: { out: { file: { path: 'out', roll: '1s' } } },
    ...more,
  });
  const { file, dir, name } = project(pipeline('num(r.n)', { rejects: { max: 0 } }), { 'inbox/a.csv': 'n\n1\n2?\n' });
  const { taskQueue } = await startWorker(dir);
  const { report: failed } = await endingOf(await startIngest(taskQueue, { pipeline: name }));
  expect(failed).toMatchObject({
    delivered: 1,
    rejected: 1,
    discarded: 0,
    sinks: { out: { written: filesIn(dir).length } },
  });

  writeFiles(dir, { [`${name}.yaml`]: pipeline('num(r.n)'), 'inbox/b.csv': 'n\n3\n4?\n5?\n' });
  const second = await startIngest(taskQueue, { pipeline: name });
  await until(async () => (await json('status', file)).outstandingRejects === 2);
  await second.terminate();
  const terminated = await json('status', file);
  expect(terminated).toMatchObject({
    status: 'terminated',
    read: 3,
    published: { out: 1 },
    outstanding: [{ run: failed.run }],
  });

  writeFiles(dir, { [`${name}.yaml`]: pipeline('parseInt(r.n)') });
  // A terminated run's figures are final after ten seconds.
  await until(async () => {
    await penstock(['rejects', file, '--replay']);
    return (await rejectsOf(file)).length === 0;
  });
  expect(
    filesIn(dir)
      .map(({ n }) => n)
      .sort(),
  ).toEqual([1, 2, 3, 4, 5]);
});

it("Temporal's CLI shows no null, and a run from its form has a summary", async () => {
  const { name, dir } = project(
    { params: { day: '1' }, source: { file: { path: 'in.csv' } }, sinks: { out: { file: { path: 'out' } } } },
    { 'in.csv': 'n\n1\n' },
  );
  const handle = await startIngest((await startWorker(dir)).taskQueue, { pipeline: name, params: { day: 2 } });
  const { result } = await temporalCli('workflow', 'result', '-w', handle.workflowId);
  const { queryResult } = await temporalCli('workflow', 'query', '-w', handle.workflowId, '--name', 'progress');
  expect([result.delivered, JSON.stringify([result, queryResult])]).toEqual([1, expect.not.stringContaining('null')]);
  expect((await handle.describe()).memo.summary).toBe(`${name} day=2`);
  expect((await handle.query('__temporal_workflow_metadata')).currentDetails).toContain(`${name} day=2`);
});

it("a schedule that is not the file's is shown as such", async () => {
  const pipeline = { params: { day: '1' }, source: { file: { path: 'in.csv' } }, sinks: { out: { log: {} } } };
  const { name, file } = project(pipeline, { 'in.csv': 'n\n1\n' });
  const client = await temporalClient();
  const wanted = (schedule) => scheduleState(client, { pipeline: name, path: file }, schedule);
  onTestFinished(() => client.schedule.getHandle(name).delete());
  const schedules = [
    { cron: '0 3 * * *' },
    { cron: '0 3 * * *', timezone: 'Europe/Dublin' },
    { cron: '0 3 * * *', params: { day: '2' } },
    { cron: '*/20 8-17 1,15 jan-MAR MON-FRI' },
    { cron: '5/10 0 * * 5-7 # weekends' },
    { cron: 'CRON_TZ=Asia/Tokyo 30 0 0 * * SUN 2090' },
    { cron: '@weekly' },
    { every: 3_600_000 },
    { every: 7_200_000 },
  ];
  expect(await wanted(schedules[0])).toEqual({ drift: 'not applied' });
  for (const applied of schedules) {
    await putSchedule(client, { pipeline: name, path: file }, applied, 'nobody');
    const drifts = () => Promise.all(schedules.map(async (one) => (await wanted(one)).drift));
    await expect
      .poll(drifts, { timeout: 5000 })
      .toEqual(schedules.map((one) => (one === applied ? undefined : 'changed')));
  }
  await run(file);
  expect((await penstock(['status', file])).stdout).toContain('The file has no schedule, but one is in force');
});
