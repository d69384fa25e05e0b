// A RabbitMQ of its own, since these tests kill it.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { amqp } from '../../services/amqp.ts';
import { start, stop } from '../../services/supervisor.ts';
import { numbered, rabbitQueue } from '../support/amqp.ts';
import { jsonLines, launch, project, published, until } from '../support/cli.ts';
import { checkpoints, openRun } from '../support/temporal.ts';

const service = { ...amqp, ports: { amqp: 15673, distribution: 25673, epmd: 24370 } };
const root = mkdtempSync(join(tmpdir(), 'penstock-rabbit-'));
afterAll(async () => {
  await stop(service, { root });
  rmSync(root, { recursive: true, force: true });
});

const COUNT = 20_000;
const records = numbered(COUNT).map(({ n }) => ({ id: `r${n}`, n, text: 'x'.repeat(200) }));
/** Makes a run last some ten seconds, so that a crash falls inside it. */
const dawdle = { filter: 'r.n % 20 || Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10)' };

async function crashBroker() {
  const { pid } = await start(service, { root });
  process.kill(-pid, 'SIGKILL');
  await until(() => !listening().length);
  expect(Object.values((await start(service, { root })).ports)).toEqual(ports);
}

let ports = [];

/** The local addresses on which something listens at the broker's ports. */
function listening() {
  const lines = execFileSync('ss', ['--no-header', '--listening', '--tcp', '--numeric'], { encoding: 'utf8' }).split(
    '\n',
  );
  return lines
    .map((line) => line.split(/\s+/)[3])
    .filter((address) => ports.some((port) => address?.endsWith(`:${port}`)));
}

async function broker() {
  const started = await start(service, { root });
  ports = Object.values(started.ports);
  return started.addresses.amqp;
}

test('a broker that is killed in mid-run is waited for, and ends up with every record under its id', async () => {
  const queue = rabbitQueue(await broker());
  const pipeline = {
    source: { file: { path: 'in.jsonl' } },
    steps: [dawdle],
    sinks: { out: { amqp: queue.settings } },
  };
  const { file } = project(pipeline, { 'in.jsonl': jsonLines(records) });
  const loader = launch(['run', file, '--json']);
  expect(await until(queue.ready)).toBeLessThan(COUNT);
  await crashBroker();
  const { stdout, stderr } = await loader.ended;
  expect(JSON.parse(stdout), stderr).toMatchObject({ status: 'completed', delivered: COUNT, rejected: 0 });
  const byId = new Map((await queue.take()).map(({ message_id, body }) => [message_id, JSON.parse(body)]));
  expect(byId).toEqual(new Map(records.map((record) => [record.id, record])));
});

test('a consumer loses nothing when its worker is killed, and then its broker', async () => {
  const queue = rabbitQueue(await broker());
  await queue.send(records.map((record) => JSON.stringify(record)));
  const { name, dir, file } = project({
    source: { amqp: queue.settings },
    steps: [dawdle],
    sinks: { out: { file: { path: 'out' } } },
  });
  const first = launch(['run', file]);
  const handle = await openRun(name);
  await until(async () => (await checkpoints(handle, 'follow')).some(({ counts }) => counts.read > 1000));
  await first.kill();

  const second = launch(['run', file]);
  const distinct = () => new Set(published(join(dir, 'out')).map(({ n }) => n)).size;
  await until(distinct);
  await crashBroker();
  await until(() => distinct() === COUNT, 180_000);
  await handle.cancel();
  await second.ended;
});

test('the broker listens on loopback alone, and stopping it leaves nothing, not even epmd', async () => {
  await broker();
  expect(listening()).toEqual(expect.arrayContaining(ports.map((port) => `127.0.0.1:${port}`)));
  expect(listening().filter((address) => !/^(127\.0\.0\.1|\[::1\]):/.test(address))).toEqual([]);
  await stop(service, { root });
  await expect.poll(listening).toEqual([]);
});
