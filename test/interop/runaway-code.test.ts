import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { endingOf } from '../../control/runs.ts';
import { folder, jsonLines, project, published, startWorker, until, writeFiles } from '../support/cli.ts';
import { historiesOf, startIngest, textsIn } from '../support/temporal.ts';

const PLACE = 'steps[0].script on a.jsonl, line 2 (record 2)';
const input = { 'in/a.jsonl': jsonLines([{ n: 0 }, { n: 1 }, { n: 2 }]) };
const SOURCES = {
  files: { file: { path: 'in' } },
  stream: { file: { path: 'in', watch: { every: '100ms', quiet: '100ms' } } },
};
const atSecond = (deed) => `export default async (r) => { if (r.n === 1) { ${deed} } return r; }`;

function scripted(source, script, timeout = undefined) {
  const pipeline = {
    source: SOURCES[source],
    steps: [{ script: timeout ? { module: './s.js', timeout } : './s.js' }],
    sinks: { out: { file: { path: 'out', roll: '200ms' } } },
  };
  return project(pipeline, { ...input, 's.js': script });
}

/** A worker that is started again whenever it has died, as a service manager would do. */
async function keptWorker(dir, options = {}) {
  const start = (taskQueue) => startWorker(dir, { ...options, taskQueue, args: ['--threads', '1'] });
  const kept = { worker: await start(undefined), deaths: 0 };
  const { taskQueue } = kept.worker;
  async function revive() {
    const { exitCode, signalCode } = kept.worker.child;
    if (exitCode === null && signalCode === null) return;
    kept.deaths++;
    kept.worker = await start(taskQueue);
  }
  async function ending(handle) {
    while ((await handle.describe()).status.name === 'RUNNING') {
      expect(kept.deaths).toBeLessThan(8);
      await until(
        async () => kept.worker.child.signalCode || (await handle.describe()).status.name !== 'RUNNING',
        60_000,
      );
      await revive();
    }
    return endingOf(handle);
  }
  return Object.assign(kept, { taskQueue, revive, ending });
}

/** The failure of a run. The next, with a harmless script, must then get its lock and its records through. */
async function failureOf({ name, dir }, options = {}) {
  const kept = await keptWorker(dir, options);
  const handle = await startIngest(kept.taskQueue, { pipeline: name });
  const { status, error } = await kept.ending(handle);
  expect(status).toBe('failed');
  writeFiles(dir, { 's.js': 'export default (r) => r' });
  const next = await startIngest(kept.taskQueue, { pipeline: name });
  await until(() => published(join(dir, 'out')).length === 3);
  await next.terminate().catch(() => {});
  return { error, history: textsIn(await historiesOf(handle.workflowId)).join() };
}

test.each([
  ['files', 'never resolves', atSecond('await new Promise(() => {})'), PLACE],
  ['stream', 'never resolves', atSecond('await new Promise(() => {})'), PLACE],
  ['files', 'spins', atSecond('for (;;);'), PLACE],
  ['stream', 'spins after an await', atSecond('await 0; for (;;);'), PLACE],
  ['stream', 'spins as it loads', 'for (;;); export default (r) => r', 'The loading of ./s.js'],
])('with %s, a script that %s ends the run at its timeout', async (source, _, script, place) => {
  expect((await failureOf(scripted(source, script, '1s'))).error).toContain(`${place} did not end within 1s`);
});

test('a reducer that spins ends the run after five minutes', async () => {
  const pipeline = { source: SOURCES.files, aggregates: { own: { values: { x: { script: './s.js' } } } } };
  const reducer = 'export const init = () => 0, merge = () => 0, add = (_, r) => { while (r.n === 1); }';
  const { name, dir } = project(pipeline, { ...input, 's.js': reducer });
  // The watchdog counts its ticks, so these make minutes pass in a second or two.
  const hurry = `const real = setInterval;
    globalThis.setInterval = (tick, ms, ...rest) => real(tick, ms === 250 ? 2 : ms, ...rest);`;
  const kept = await keptWorker(dir, { env: { NODE_OPTIONS: `--require ${folder({ 'h.cjs': hurry })}/h.cjs` } });
  const { error } = await kept.ending(await startIngest(kept.taskQueue, { pipeline: name }));
  expect(error).toContain('aggregates.own on a.jsonl, line 2 (record 2) did not end within 5m');
});

test.each(Object.keys(SOURCES))("with %s, a record that kills the worker's thread ends the run", async (source) => {
  const deed = 'setTimeout(() => { throw new Error(process.env.SHOP); }); await new Promise(() => {});';
  const { error, history } = await failureOf(scripted(source, atSecond(deed)), { env: { SHOP: 'hunter' } });
  expect(error).toContain(`${PLACE} keeps killing the worker: \${env.SHOP}.`);
  expect(history).not.toContain('hunter');
});

test("a record that kills the worker's process ends the run, of files or of a stream", async () => {
  const script = atSecond('process.kill(process.pid, "SIGKILL"); for (;;);');
  const failures = await Promise.all(Object.keys(SOURCES).map((source) => failureOf(scripted(source, script))));
  for (const { error } of failures) {
    expect(error).toContain(`${PLACE} keeps killing the worker: its process was ended by SIGKILL`);
  }
});

test('workers that are killed again and again at one record fail no run, nor does a thread that then dies once', async () => {
  async function outlive(source) {
    const place = folder();
    const script = `import { existsSync, rmSync, writeFileSync } from 'node:fs';
      ${atSecond(`writeFileSync('${place}/waiting', '');
        while (!existsSync('${place}/gate')) await new Promise((resolve) => setTimeout(resolve, 20));
        if (existsSync('${place}/once')) { rmSync('${place}/once'); process.exit(1); }`)}`;
    const { name, dir } = scripted(source, script);
    const kept = await keptWorker(dir);
    const handle = await startIngest(kept.taskQueue, { pipeline: name });
    while (kept.deaths < 3) {
      await until(() => existsSync(join(place, 'waiting')));
      await kept.worker.kill();
      rmSync(join(place, 'waiting'));
      await kept.revive();
    }
    writeFiles(place, { once: '', gate: '' });
    const isOver = async () => (await handle.describe()).status.name !== 'RUNNING';
    await until(async () => (await isOver()) || published(join(dir, 'out')).length === 3);
    if (source === 'stream') await handle.cancel();
    const { error, report } = await endingOf(handle);
    expect([error, report.delivered], source).toEqual([undefined, 3]);
  }
  await Promise.all(Object.keys(SOURCES).map(outlive));
});

test("a freeze does not count towards a script's timeout", async () => {
  const place = folder();
  const script = `import { writeFileSync } from 'node:fs';
    ${atSecond(`writeFileSync('${place}/waiting', '');
      for (let turns = 0; turns < 5; turns++) await new Promise((resolve) => setTimeout(resolve, 100));`)}`;
  const { name, dir } = scripted('files', script, '1500ms');
  const { child, taskQueue } = await startWorker(dir);
  const handle = await startIngest(taskQueue, { pipeline: name });
  await until(() => existsSync(join(place, 'waiting')));
  child.kill('SIGSTOP');
  // The pause is the fault: longer than the timeout, and shorter than a lease.
  setTimeout(() => child.kill('SIGCONT'), 3000);
  expect(await handle.result()).toMatchObject({ delivered: 3 });
});
