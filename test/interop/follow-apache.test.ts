import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, chmodSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { exportOf } from '../../examples/erp-feed/orders.ts';
import { folder, until } from '../support/cli.ts';
import { erpFeed } from '../support/erp-feed.ts';
import { Rig } from '../support/follow-rig.ts';
import { cancelled } from '../support/follow-run.ts';
import { freePort } from '../support/ports.ts';

/** Debian's httpd on a folder, set to compress whatever it may. */
async function apache() {
  const root = folder();
  chmodSync(root, 0o755);
  const port = await freePort();
  const modules = ['mpm_event', 'authz_core', 'filter', 'deflate'];
  const config = [
    ...modules.map((name) => `LoadModule ${name}_module /usr/lib/apache2/modules/mod_${name}.so`),
    ...[`Listen 127.0.0.1:${port}`, 'ServerName localhost', `DocumentRoot ${root}`, 'SetOutputFilter DEFLATE'],
    ...['PidFile httpd.pid', 'ErrorLog error.log', 'CustomLog sent.log %O'],
  ];
  writeFileSync(join(root, 'httpd.conf'), config.join('\n'));
  const url = `http://127.0.0.1:${port}`;
  let stop;
  async function start() {
    // In a group of its own, since it signals its whole group when it stops.
    const child = spawn('/usr/sbin/apache2', ['-d', root, '-f', 'httpd.conf', '-DFOREGROUND'], { detached: true });
    await once(child, 'spawn');
    const exited = once(child, 'exit');
    stop = () => {
      child.kill();
      return exited;
    };
    await until(() => fetch(url));
  }
  await start();
  onTestFinished(() => stop());
  const path = join(root, 'orders.csv');
  const put = (content) => {
    writeFileSync(`${path}.new`, content);
    renameSync(`${path}.new`, path);
  };
  const sent = () => readFileSync(join(root, 'sent.log'), 'utf8').split('\n').map(Number);
  return { url, path, put, start, stop: () => stop(), sent };
}

test('the erp-feed example follows Apache httpd through insertions, a restart of each side and an erasure', async () => {
  const server = await apache();
  server.put(exportOf(1, 30_000));
  const { file, start, orders } = await erpFeed(server.url);
  const first = start();
  await orders(30_000);
  const requests = server.sent().length - 1;
  server.put(exportOf(1, 30_002));
  await orders(30_002);
  const cost = server.sent().slice(requests);
  expect(cost.reduce((sum, bytes) => sum + bytes)).toBeLessThan(500_000);

  await server.stop();
  server.put(exportOf(1, 30_003));
  await server.start();
  await orders(30_003);
  await first.kill();
  server.put(exportOf(1, 30_004));
  const second = start();
  await orders(30_004);
  server.put('');
  const polls = server.sent().length;
  await until(() => server.sent().length > polls + 2);
  server.put(exportOf(30_005, 30_007));

  const numbers = (await orders(30_007)).map(({ order }) => Number(order));
  expect(new Set(numbers).size).toBe(30_007);
  expect(numbers.slice(30_000)).toEqual([30_001, 30_002, 30_003, 30_004, 30_005, 30_006, 30_007]);
  expect(await cancelled(file, second)).toMatchObject({ read: 30_007, delivered: 30_007 });
});

test('a file that Apache httpd serves while it is appended to all the time gives each row once', async () => {
  const server = await apache();
  server.put('id,text\n');
  const rig = await Rig.start('http', { url: `${server.url}/orders.csv`, follow: { every: '10ms' } });
  const ids = Array.from({ length: 1000 }, (_, n) => String(n));
  const text = Buffer.from(ids.map((id) => `${id},${'some text '.repeat(30)}\n`).join(''));
  let at = 0;
  await rig.until(() => {
    appendFileSync(server.path, text.subarray(at, at + 777));
    at += 777;
    return at >= text.length;
  });
  expect(await rig.received(ids.length)).toEqual(ids);
});
