import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { endingOf } from '../../control/runs.ts';
import { folder, launch, penstock, project, published, run, startWorker, until, writeFiles } from '../support/cli.ts';
import { freePort } from '../support/ports.ts';
import { slowProject } from '../support/slow.ts';
import { checkpoints, historiesOf, openRun, startIngest, temporalCli } from '../support/temporal.ts';

const openGate = (dir) => writeFiles(dir, { gate: '' });
const idsIn = (dir) => published(join(dir, 'out')).map(({ id }) => id);
const underWay = (handle) => until(async () => (await checkpoints(handle)).some(({ counts }) => counts.read > 0));
const json = async (...args) => JSON.parse((await penstock([...args, '--json'])).stdout);

describe("with Temporal's CLI alone", () => {
  const control = (id) => ({
    progress: async () => (await temporalCli('workflow', 'query', '-w', id, '--name', 'progress')).queryResult[0],
    signal: (name) => temporalCli('workflow', 'signal', '-w', id, '--name', name),
    describe: () => temporalCli('workflow', 'describe', '-w', id),
  });
  const start = async (taskQueue, input) =>
    (
      await temporalCli(
        'workflow',
        'start',
        '--task-queue',
        taskQueue,
        '--type',
        'ingest',
        '--input',
        JSON.stringify(input),
      )
    ).workflowId;

  it('a run is started, queried, paused and resumed, and another is cancelled', async () => {
    const aggregates = { groups: { by: { group: 'r.group' }, values: { n: 'count' } } };
    const { name, dir, input, ids } = slowProject(1500, { aggregates, units: { size: '1MB', parallel: 2 } });
    const { taskQueue } = await startWorker(dir);

    const id = await start(taskQueue, input);
    const { progress, signal, describe } = control(id);
    const partial = await until(async () => (await progress()).aggregates.groups?.length && progress());
    expect(partial).toMatchObject({ phase: 'load', paused: false, units: { done: expect.any(Number) } });
    expect(partial.read).toBeLessThan(1500);
    await signal('pause');
    await until(async () => !(await describe()).pendingActivities?.length);
    expect(await progress()).toMatchObject({ paused: true, phase: 'load' });
    openGate(dir);
    await signal('resume');
    const { result } = await temporalCli('workflow', 'result', '-w', id);
    expect(result).toMatchObject({
      read: 1500,
      delivered: 1500,
      aggregates: { groups: [0, 1, 2].map((group) => ({ group, n: 500 })) },
    });
    expect(idsIn(dir)).toEqual(ids);
    expect(await temporalCli('workflow', 'list', '--query', `PenstockPipeline = '${name}'`)).toHaveLength(1);

    const files = readdirSync(join(dir, 'out'), { recursive: true });
    const second = await start(taskQueue, { pipeline: name, params: { dir: 'no gate there' } });
    await until(async () => (await control(second).progress()).read > 0);
    await temporalCli('workflow', 'cancel', '-w', second);
    await until(
      async () =>
        (await control(second).describe()).workflowExecutionInfo.status === 'WORKFLOW_EXECUTION_STATUS_CANCELED',
    );
    expect(readdirSync(join(dir, 'out'), { recursive: true })).toEqual(files);
    expect((await json('runs', join(dir, `${name}.yaml`))).map(({ status }) => status)).toEqual([
      'cancelled',
      'completed',
    ]);
  });

  it('a schedule is triggered, and a manual run that starts meanwhile waits for its turn', async () => {
    const { name, dir, file, args, ids } = slowProject(600);
    const pipeline = JSON.parse(readFileSync(file, 'utf8'));
    writeFiles(dir, {
      [`${name}.yaml`]: { ...pipeline, schedule: { cron: '0 3 29 2 *', timezone: 'Europe/Dublin', params: { dir } } },
    });
    const { taskQueue } = await startWorker(dir);
    onTestFinished(() => penstock(['schedule', file, '--remove']));
    expect(await json('schedule', file, '--task-queue', taskQueue)).toMatchObject({
      outcome: 'created',
      next: expect.stringMatching(/-02-29T03:00/),
    });
    expect(await json('schedule', file, '--task-queue', taskQueue)).toMatchObject({ outcome: 'updated' });

    await temporalCli('schedule', 'trigger', '--schedule-id', name);
    const scheduled = await openRun(name);
    await underWay(scheduled);
    const manual = launch(['run', file, '--json', ...args]);
    await until(() => manual.output.stderr.includes(`${scheduled.workflowId} is writing to the same destination`));
    openGate(dir);
    const [first, second] = [await scheduled.result(), JSON.parse((await manual.ended).stdout)];
    const { events } = (await historiesOf(second.workflowId))[0];
    const began = events.find(
      (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'fetch',
    ).eventTime;
    expect(Number(began.seconds) * 1000 + began.nanos / 1e6).toBeGreaterThan(Date.parse(first.finishedAt));
    expect(idsIn(dir)).toEqual(ids);
  });
});

describe('a worker', () => {
  it('hands its work on at SIGTERM, and serves metrics and a health check', async () => {
    const { dir, input, ids } = slowProject(600);
    const leaving = await startWorker(dir);
    const handle = await startIngest(leaving.taskQueue, input);
    await underWay(handle);
    expect((await leaving.kill('SIGTERM')).status).toBe(0);

    openGate(dir);
    const [metrics, health] = [await freePort(), await freePort()];
    await startWorker(dir, {
      taskQueue: leaving.taskQueue,
      args: ['--metrics', `${metrics}`, '--health', `${health}`],
    });
    expect(await handle.result()).toMatchObject({ read: 600, delivered: 600 });
    expect(idsIn(dir)).toEqual(ids);
    expect((await fetch(`http://127.0.0.1:${health}/healthz`)).status).toBe(200);
    expect(await (await fetch(`http://127.0.0.1:${metrics}/metrics`)).text()).toMatch(
      /penstock_records\{.*ledger="delivered".*\} 600/,
    );
  });

  it('may die as the run is paused, which goes on from its checkpoint once it is resumed', async () => {
    const { dir, input, ids } = slowProject(600);
    const dying = await startWorker(dir);
    const handle = await startIngest(dying.taskQueue, input);
    await underWay(handle);
    await dying.kill();
    await handle.signal('pause');
    await startWorker(dir, { taskQueue: dying.taskQueue });
    await until(async () => !(await handle.describe()).raw.pendingActivities.length);
    openGate(dir);
    await handle.signal('resume');
    expect(await handle.result()).toMatchObject({ read: 600, delivered: 600 });
    expect(idsIn(dir)).toEqual(ids);
  });

  it('ends a script that never returns once its run is cancelled, and goes on serving', async () => {
    const script = `import { writeFileSync } from 'node:fs';
      export default (r, { params }) => {
        if (params.mark) for (writeFileSync(params.mark, ''); ; );
        return r;
      }`;
    const { name, dir } = project(
      {
        params: { mark: '' },
        source: { file: { path: 'a.json' } },
        steps: [{ script: './loop.js' }],
        sinks: { out: { log: {} } },
      },
      { 'a.json': { id: 1 }, 'loop.js': script },
    );
    const { taskQueue } = await startWorker(dir, { args: ['--threads', '1'] });
    const stuck = await startIngest(taskQueue, { pipeline: name, params: { mark: join(dir, 'looping') } });
    await until(() => existsSync(join(dir, 'looping')));
    await stuck.cancel();
    expect((await endingOf(stuck)).report).toMatchObject({ status: 'cancelled' });
    expect(await (await startIngest(taskQueue, { pipeline: name })).result()).toMatchObject({ delivered: 1 });
  });

  it('refuses an input that is no name of its pipelines, and says so when it has another store', async () => {
    const { name, dir, input } = slowProject(600);
    const first = await startWorker(dir);
    const failure = async (handle) => (await handle.result().catch((error) => error)).cause.message;
    expect(await failure(await startIngest(first.taskQueue, { pipeline: `${name}x` }))).toContain(
      `Did you mean "${name}"?`,
    );
    expect(await failure(await startIngest(first.taskQueue, { pipeline: name, sinks: {} }))).toContain(
      'unknown key "sinks"',
    );

    const handle = await startIngest(first.taskQueue, input);
    await underWay(handle);
    await first.kill('SIGTERM');
    await startWorker(dir, { taskQueue: first.taskQueue, env: { PENSTOCK_STORE: folder() } });
    expect(await failure(handle)).toContain('give all workers the same PENSTOCK_STORE');
  });
});

describe('an interrupted `penstock run`', () => {
  it('keeps its version of an edited file until it is restarted, and can be steered by its file', async () => {
    const { name, dir, file, args } = slowProject(600);
    const first = launch(['run', file, ...args]);
    const handle = await openRun(name);
    await underWay(handle);
    expect(await json('pause', file)).toEqual({ pause: [handle.workflowId] });
    expect(await json('status', file)).toMatchObject({ status: 'running', paused: true, phase: 'load' });
    await json('resume', handle.workflowId);
    expect((await first.kill('SIGINT')).status).toBe(130);

    appendFileSync(join(dir, 'slow.ts'), ';console.error("edited")');
    const second = launch(['run', file, ...args]);
    await until(() => /Resuming.*was edited.*--restart/s.test(second.output.stderr));
    await second.kill('SIGINT');
    openGate(dir);
    expect(await run(file, { args: [...args, '--restart'] })).toMatchObject({ delivered: 600, notices: [] });
    expect((await json('runs', file)).map(({ status }) => status)).toEqual(['completed', 'cancelled']);
  });

  it('is cleared up by `penstock cancel`, and its lock goes to the next run even if it is terminated', async () => {
    const { name, dir, file, args } = slowProject(600);
    const interrupt = async () => {
      const running = launch(['run', file, ...args]);
      const handle = await until(async () =>
        (await (await openRun(name)).describe()).status.name === 'RUNNING' ? openRun(name) : undefined,
      );
      await underWay(handle);
      await running.kill('SIGINT');
      return handle;
    };
    await interrupt();
    await json('cancel', file);
    expect(await json('status', file)).toMatchObject({ status: 'cancelled' });
    await (await interrupt()).terminate();
    openGate(dir);
    expect(await run(file, { args })).toMatchObject({ delivered: 600 });
  });
});

describe('the store', () => {
  it("keeps a pipeline's runs for the retention, and the latest for good", async () => {
    const { name, file } = project(
      { source: { file: { path: 'a.json' } }, sinks: { out: { log: {} } } },
      { 'a.json': { id: 1 } },
    );
    const store = folder();
    const { run: old } = await run(file, { env: { PENSTOCK_STORE: store } });
    writeFiles(store, { [`runs/${old}/left-over`]: '' });
    const { run: latest } = await run(file, { env: { PENSTOCK_STORE: store, PENSTOCK_RETENTION: '1ms' } });
    expect([readdirSync(join(store, 'history', name)), existsSync(join(store, 'runs', old))]).toEqual([
      [latest],
      false,
    ]);
  });
});
