import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';

const BIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** Starts the built CLI. It is killed when the test ends, or when `atEnd` says. */
export function launch(args, { cwd = process.cwd(), env = {}, bin = BIN, atEnd = onTestFinished } = {}) {
  const child = spawn(process.execPath, [bin, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = new Promise((resolve) => child.on('close', (status) => resolve({ status, ...output })));
  const kill = (signal = 'SIGKILL') => {
    child.kill(signal);
    return ended;
  };
  atEnd(() => kill());
  return { child, output, ended, kill };
}

/** Runs the built CLI to its end: `{ status, stdout, stderr }`. */
export function penstock(args, options) {
  return launch(args, options).ended;
}

/** `penstock run --json`, which must succeed. Gives the report. */
export async function run(file, { args = [], ...options } = {}) {
  const { status, stdout, stderr } = await penstock(['run', file, '--json', ...args], options);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** Starts `penstock worker` on a task queue of its own, or on the given one. */
export async function startWorker(dir, { taskQueue = `test-${randomUUID()}`, args = [], ...options } = {}) {
  const worker = launch(['worker', dir, '--task-queue', taskQueue, '--json', ...args], options);
  await until(() => worker.output.stdout.includes(taskQueue) || worker.child.exitCode !== null);
  expect(worker.child.exitCode, worker.output.stderr).toBeNull();
  return { ...worker, taskQueue };
}

/** A folder that is removed when the test ends. An object is written as JSON, which a pipeline file may be. */
export function folder(files = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'penstock-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  writeFiles(dir, files);
  return dir;
}

export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(
      join(dir, name),
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 1),
    );
  }
}

/** A pipeline under a name that no other test has, beside its files. */
export function project(pipeline, files = {}) {
  const name = `p${randomUUID().slice(0, 8)}`;
  const content = typeof pipeline === 'string' ? pipeline : JSON.stringify(pipeline, null, 1);
  const dir = folder({ ...files, [`${name}.yaml`]: content });
  return { name, dir, file: join(dir, `${name}.yaml`) };
}

export const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');

export const parseLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** The records that a file sink has published as JSON Lines, in the order of the files' names. */
export function published(dir) {
  const names = readdirSync(dir, { recursive: true }).filter(
    (name) => name.endsWith('.jsonl') && !/(^|\/)[._][^_]/.test(name),
  );
  return names.sort().flatMap((name) => parseLines(readFileSync(join(dir, name), 'utf8')));
}

/** Waits until `look` gives something true, and returns that. A throw means "not yet". */
export function until(look, timeout = 90_000) {
  return vi.waitFor(
    async () => {
      const seen = await look();
      if (!seen) throw new Error(`Still waiting for ${look}`);
      return seen;
    },
    { timeout, interval: 100 },
  );
}
