import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { listOpen } from '../../control/executions.ts';
import { endingOf } from '../../control/runs.ts';
import { folder, launch, penstock, project, published, run, startWorker, until, writeFiles } from '../support/cli.ts';
import { freePort } from '../support/ports.ts';
import { slowProject } from '../support/slow.ts';
import { solrNodes } from '../support/solr-nodes.ts';
import { checkpoints, historiesOf, openRun, startIngest, temporalClient, textsIn } from '../support/temporal.ts';
import { webhook } from '../support/webhook.ts';

const { startNode } = solrNodes();
const json = async (...args) => JSON.parse((await penstock([...args, '--json'])).stdout);
const eventsOf = ({ taken }) => taken.map(({ event }) => event);
const copying = { source: { file: { path: 'in.csv' } }, sinks: { out: { file: { path: 'out' } } } };

describe('notify', () => {
  it('tells once that a scheduled load has stalled as Solr stopped, and once that the next one failed', async () => {
    const [solr, hook] = await Promise.all([startNode(), webhook([503, 429])]);
    const { name, dir, file } = slowProject(900, {
      schedule: { every: '1d' },
      notify: { webhook: '${env.HOOK}', stalledAfter: '10s' },
      sinks: { search: { solr: { url: solr.url, collection: 'nightly' } } },
    });
    const { taskQueue } = await startWorker(dir, { env: { HOOK: hook.url } });
    await penstock(['schedule', file, '--task-queue', taskQueue]);
    const schedule = (await temporalClient()).schedule.getHandle(name);
    onTestFinished(() => schedule.delete());
    await schedule.trigger();
    const handle = await openRun(name);
    await until(async () => (await json('status', file)).published?.search > 0, 200_000);
    process.kill(-solr.pid, 'SIGKILL');
    // A slow start of Solr's may have been a stall too.
    const isOfOutage = ({ report }) => report.delivered > 0;
    const [stalled] = await until(() => hook.taken.some(isOfOutage) && hook.taken.splice(0).filter(isOfOutage));
    expect(stalled).toMatchObject({ event: 'stalled', text: expect.stringMatching(/no progress since.*Solr/s) });
    expect((await penstock(['runs', file])).stdout).toMatch(/stalled.*\n.*Solr/);
    await sleep(11_000);
    await handle.cancel();
    await endingOf(handle);

    await until(async () => (await schedule.describe()).info.runningActions.length === 0);
    await schedule.trigger();
    await until(() => hook.taken.length > 0);
    const runs = await json('runs', file);
    expect(runs).toMatchObject([{ status: 'failed', error: expect.stringContaining('Solr') }, { status: 'cancelled' }]);
    expect(hook.taken).toMatchObject([{ event: 'failed', report: { run: runs[0].run, error: runs[0].error } }]);
    expect(hook.taken[0].text).toContain(runs[0].link);
    expect(new Set(hook.requests.slice(0, 3).map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
    const histories = await Promise.all(
      [handle.workflowId, hook.requests[0].headers['idempotency-key']].map((id) => historiesOf(id)),
    );
    expect(textsIn(histories).join()).not.toContain('s3cr3tpath');
  });

  it('tells of a source that drips, whose run then fails at its timeout', async () => {
    const hook = await webhook();
    const server = createServer((_, response) => {
      response.writeHead(200, { 'content-type': 'text/csv' }).write('n\n');
      const drip = setInterval(() => response.write('1\n'), 100);
      response.on('close', () => clearInterval(drip));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const source = { http: { url: `http://127.0.0.1:${server.address().port}/feed.csv` } };
    const { file } = project({ ...copying, source, timeout: '15s', notify: { webhook: hook.url, stalledAfter: '4s' } });
    const { status, stderr } = await penstock(['run', file]);
    expect([status, eventsOf(hook)]).toEqual([1, ['stalled', 'failed']]);
    expect(stderr).toContain('longer than its timeout of 15 seconds');
  });

  it('takes a wait behind a healthy run for no stall, and one behind a paused run for one', async () => {
    const hook = await webhook();
    const { dir, input } = slowProject(3000, {
      notify: { webhook: hook.url, stalledAfter: '8s' },
      units: { parallel: 1 },
    });
    const { taskQueue } = await startWorker(dir);
    const first = await startIngest(taskQueue, input);
    await until(async () => (await checkpoints(first)).length > 0);
    const second = await startIngest(taskQueue, input);
    await sleep(12_000);
    expect(hook.taken).toEqual([]);
    await first.signal('pause');
    await expect.poll(() => hook.taken).toMatchObject([{ event: 'stalled', report: { waitsFor: first.workflowId } }]);
    await Promise.all([second, first].map((handle) => handle.cancel().then(() => endingOf(handle))));
  });

  it('is read from a file that is broken elsewhere, keeps text from Slack, and sends one message for an end', async () => {
    const hook = await webhook();
    const address = hook.url.replace('//', '//me:p%40ss@');
    const notify = { webhook: address, events: ['failed', 'completed', 'rejects'] };
    const pipeline = { ...copying, params: { who: '' }, notify, steps: [{ map: { n: 'num(r.n)' } }] };
    const { name, dir, file } = project(pipeline, { 'in.csv': 'n\n1\n' });
    await run(file, { args: ['-p', 'who=<!channel>'] });
    writeFiles(dir, { 'in.csv': 'n\n1\nx\n' });
    await run(file, { args: ['-p', 'who=<!channel>'] });
    expect([eventsOf(hook), hook.taken[0].text]).toEqual([
      ['completed', 'rejects'],
      expect.stringContaining('who=&lt;!channel&gt;'),
    ]);
    expect(hook.requests[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);

    writeFiles(dir, {
      [`${name}.yaml`]: `notify:\n  webhook: ${hook.url}\nparams: { key: "\${env.UNSET}" }\nsource: { file: [\n`,
    });
    await endingOf(await startIngest((await startWorker(dir)).taskQueue, { pipeline: name }));
    await expect.poll(() => eventsOf(hook)).toEqual(['completed', 'rejects', 'failed']);
  });

  it('that is refused is told by `run`, without the address', async () => {
    const hook = await webhook([404]);
    const { file } = project(
      { ...copying, notify: { webhook: hook.url, events: ['completed'] } },
      { 'in.csv': 'n\n1\n' },
    );
    const { status, stderr } = await penstock(['run', file]);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/not been sent. The webhook at [\d.:]+ answered 404/)]);
  });
});

describe('then', () => {
  const link = (name, from, more = {}) => ({
    name,
    params: { day: '1' },
    source: { file: { path: from } },
    sinks: { out: { file: { path: `${name}-\${day}` } } },
    ...more,
  });
  const after = (...names) => Object.fromEntries([['then', names]]);
  const chain = () =>
    folder({
      'in.csv': 'n\n1\n2\n',
      'first.yaml': link('first', 'in.csv', after('second')),
      'second.yaml': link('second', 'first-${day}/*.jsonl', after('third')),
      'more/third.yaml': link('third', '../second-${day}/*.jsonl'),
    });

  it('starts the next pipelines with the same parameters, from `run` and from a worker', async () => {
    const [dir, client] = [chain(), await temporalClient()];
    const report = await run(join(dir, 'first.yaml'), { args: ['-p', 'day=2'] });
    expect(report.next[0].report.next).toMatchObject([{ pipeline: 'third', report: { delivered: 2 } }]);
    expect(await json('runs', join(dir, 'more/third.yaml'))).toMatchObject([
      { status: 'completed', params: { day: '2' } },
    ]);

    await startIngest((await startWorker(dir)).taskQueue, { pipeline: 'first', params: { day: 3 } });
    await until(
      async () =>
        (await json('runs', join(dir, 'more/third.yaml')))[1] &&
        !(await listOpen(client)).some(({ path }) => path?.startsWith(dir)),
    );
    expect(published(join(dir, 'more/third-3'))).toHaveLength(2);
  });

  it('is resumed where it was interrupted', async () => {
    const { name, dir, file, args } = slowProject(600);
    const first = join(dir, 'first.yaml');
    writeFiles(dir, {
      'first.yaml': { ...link('first', 'in.csv', after(name)), params: { day: '1', dir: '' } },
      'in.csv': 'n\n1\n',
    });
    const running = launch(['run', first, ...args]);
    await openRun(name);
    expect((await running.kill('SIGINT')).status).toBe(130);
    writeFiles(dir, { gate: '' });
    expect((await run(first, { args })).next).toMatchObject([{ report: { delivered: 600 } }]);
    expect([await json('runs', first), await json('runs', file)]).toMatchObject([
      [{ status: 'completed' }],
      [{ read: 600 }],
    ]);
  });

  it('can be cancelled with no worker, in a pipeline of another folder', async () => {
    const { name, dir, file, args } = slowProject(600, { properties: 'own.properties' });
    const root = folder({
      'first.yaml': { ...link('first', 'in.csv', after(name)), params: { day: '1', dir: '' } },
      'in.csv': 'n\n1\n',
    });
    writeFiles(dir, { 'own.properties': '' });
    cpSync(dir, join(root, 'more'), { recursive: true });
    const running = launch(['run', join(root, 'first.yaml'), ...args]);
    const handle = await openRun(name);
    await until(async () => (await checkpoints(handle)).length > 0);
    await running.kill('SIGINT');
    await penstock(['cancel', join(root, 'more', basename(file))]);
    expect((await endingOf(handle)).report).toMatchObject({ status: 'cancelled', discarded: expect.any(Number) });
  });

  it('starts nothing after a failure, and fails `run` if a later pipeline does', async () => {
    const dir = chain();
    writeFiles(dir, { 'second.yaml': link('second', 'missing.csv', after('third')) });
    const { status, stdout, stderr } = await penstock(['run', join(dir, 'first.yaml')]);
    expect([status, stdout, stderr]).toEqual([
      1,
      expect.stringContaining('first completed'),
      expect.stringContaining('Error: second: '),
    ]);
    expect(await json('runs', join(dir, 'more/third.yaml'))).toEqual([]);
  });

  it('that makes a loop, or names no pipeline, is a mistake in the file', async () => {
    const dir = chain();
    for (const [command, name, message] of [
      ['run', 'first', 'first → second → third → first'],
      ['check', 'fourth', 'no pipeline "fourth"'],
    ]) {
      writeFiles(dir, { 'more/third.yaml': link('third', 'in.csv', after(name)) });
      expect(await penstock([command, join(dir, 'first.yaml')])).toMatchObject({
        status: 2,
        stderr: expect.stringContaining(message),
      });
    }
  });
});

it("a new worker's metrics have each pipeline's last success and lag, and an idle stream is not stalled", async () => {
  const hook = await webhook();
  const { name, dir, file } = project(copying, { 'in.csv': 'n\n1\n', 'inbox/a.csv': 'n\n1\n' });
  const stream = {
    source: { file: { path: 'inbox/*.csv', watch: { every: '1s', quiet: '1s' } } },
    sinks: { out: { file: { path: 'streamed', roll: '1s' } } },
    notify: { webhook: hook.url, stalledAfter: '8s' },
  };
  writeFiles(dir, { [`${name}-stream.yaml`]: stream, 'never.yaml': copying });
  const [report] = [await run(file), launch(['run', join(dir, `${name}-stream.yaml`)])];
  const handle = await openRun(`${name}-stream`);
  await until(() => published(join(dir, 'streamed')).length === 1);
  await sleep(10_000);
  const port = await freePort();
  await startWorker(dir, { args: ['--metrics', String(port)] });
  const gauge = (metric, pipeline) =>
    until(async () => {
      const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
      return new RegExp(`^penstock_${metric}\\{.*pipeline="${pipeline}".*\\} (\\S+)`, 'm').exec(text)?.[1];
    }).then(Number);
  expect(await gauge('last_success_timestamp_seconds', name)).toBeCloseTo(Date.parse(report.finishedAt) / 1000);
  expect(await gauge('lag_seconds', name)).toBeGreaterThan(10);
  expect(await gauge('last_success_timestamp_seconds', 'never')).toBe(0);
  expect(await gauge('lag_seconds', `${name}-stream`)).toBeLessThan(5);
  expect([await gauge('stalled_runs', `${name}-stream`), hook.taken]).toEqual([0, []]);
  await handle.cancel();
  await endingOf(handle);
});
