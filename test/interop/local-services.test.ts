import { once } from 'node:events';
import { createServer } from 'node:net';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { kafka as localKafka } from '../../services/kafka.ts';
import { postgres } from '../../services/postgres.ts';
import { start, stop } from '../../services/supervisor.ts';
import { temporal as localTemporal } from '../../services/temporal.ts';
import { folder } from '../support/cli.ts';
import { freePort } from '../support/ports.ts';

// On the usual ports they would race with the servers that other files start.
const kafka = { ...localKafka, ports: { broker: await freePort(), controller: await freePort() } };
const temporal = { ...localTemporal, ports: { grpc: await freePort(), ui: await freePort() } };

function placeFor(service) {
  const place = { root: folder() };
  onTestFinished(() => stop(service, place));
  return place;
}

test('a service that is started again as it dies keeps the address that its clients have', async () => {
  const place = placeFor(kafka);
  const first = await start(kafka, place);
  process.kill(-first.pid, 'SIGKILL');
  const second = await start(kafka, place);
  expect(second.pid).not.toBe(first.pid);
  expect(second.ports).toEqual(first.ports);
});

test('a service leaves only the port that another program has taken', async () => {
  const place = placeFor(temporal);
  const { ports } = await start(temporal, place);
  await stop(temporal, place);
  const [taken, ...kept] = Object.keys(ports);
  await using other = createServer().listen(ports[taken], '127.0.0.1');
  await once(other, 'listening');
  const moved = await start(temporal, place);
  expect(moved.ports[taken]).not.toBe(ports[taken]);
  for (const name of kept) expect(moved.ports[name]).toBe(ports[name]);
});

test('PostgreSQL keeps its address and rows when killed under a busy client, and stops under an idle one', async () => {
  const place = placeFor(postgres);
  const first = await start(postgres, place);
  const connected = () => new pg.Client(first.addresses.postgres).on('error', () => {}).connect();
  const busy = await connected();
  await busy.query('create table kept as select 7 as n');
  await expect(busy.query(`copy kept to program 'true'`)).rejects.toThrow('permission denied');
  const looping = once(busy, 'notice');
  const endless = busy.query(`do $$ begin raise notice 'begun'; loop end loop; end $$`).catch(() => 'ended');
  await looping;
  process.kill(-first.pid, 'SIGKILL');
  expect((await start(postgres, place)).addresses).toEqual(first.addresses);
  expect(await endless).toBe('ended');

  const idle = await connected();
  expect((await idle.query('table kept')).rows).toEqual([{ n: 7 }]);
  const told = once(idle, 'error');
  await stop(postgres, place);
  expect((await told)[0].message).toContain('administrator command');
});
