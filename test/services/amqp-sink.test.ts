import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { localBroker, numbered, queueSink, queueWriter, rabbitQueue } from '../support/amqp.ts';
import { relay } from '../support/amqp-relay.ts';
import { freePort } from '../support/ports.ts';

const url = await localBroker();

test('a missing queue is created, and holds durable text messages in order, with stable ids', async () => {
  const queue = rabbitQueue(url, `odd name/é%${Date.now()}`);
  const writer = await queueWriter(queue.settings);
  expect(await writer.write([{ n: 0, id: 'own' }, ...numbered(1500).slice(1)])).toEqual([]);
  const messages = await queue.take();
  expect(messages[0]).toMatchObject({ durable: true, message_id: 'own', content_type: 'application/json' });
  expect(messages[1]).toMatchObject({ message_id: 'r1', body: '{"n":1}' });
  expect(messages.map(({ body }) => JSON.parse(body).n)).toEqual(numbered(1500).map(({ n }) => n));
});

test('`check` reports a missing queue and does not create it', async () => {
  const queue = rabbitQueue(url);
  expect((await (await queueSink(queue.settings)).check([])).join(' ')).toMatch(/RabbitMQ 4.*does not exist/);
  expect(await queue.ready()).toBeUndefined();
});

test('a queue that is deleted in mid-run is created again, and no message is dropped', async () => {
  const queue = rabbitQueue(url);
  const writer = await queueWriter(queue.settings);
  await queue.remove();
  const entries = writer.encode(numbered(3));
  await writer.send(entries).catch((fault) => {
    expect(fault.kind).toBe('transient');
    return writer.send(entries);
  });
  expect(await queue.records()).toEqual(numbered(3));
});

test.each([1, 2])('a full queue is a transient fault, and retries repeat nothing (%i a message)', async (size) => {
  const queue = rabbitQueue(url);
  await queue.declare({ arguments: { 'x-max-length': 4, 'x-overflow': 'reject-publish' } });
  const writer = await queueWriter({ ...queue.settings, recordsPerMessage: size });
  const entries = writer.encode(numbered(6 * size));
  await expect(writer.send(entries)).rejects.toMatchObject({
    kind: 'transient',
    message: expect.stringMatching(/full/),
  });
  const first = await queue.records();
  await writer.send(entries);
  expect([...first, ...(await queue.records())].flat()).toEqual(numbered(6 * size));
});

test('a record too large for the broker is rejected, and one just below the limit arrives', async () => {
  const queue = rabbitQueue(url);
  const writer = await queueWriter(queue.settings);
  expect(() => writer.encode([{ text: 'x'.repeat(16 * 2 ** 20) }])).toThrow(/the destination takes \d+/);
  await writer.write([{ id: 'i'.repeat(5000), text: 'x'.repeat(16 * 2 ** 20 - 6100) }]);
  expect(await queue.ready()).toBe(1);
});

test.each([
  ['falls silent', 'freeze', /gave no answer for 2 s/],
  ['drops the connection', 'cut', /broker at amqp:\/\/127.0.0.1/],
])('a broker that %s is a transient fault, and the next send connects again', async (_, trouble, message) => {
  const queue = rabbitQueue(url);
  const between = await relay(url);
  const writer = await queueWriter({ url: between.url, queue: queue.name, timeout: '2s' });
  const entries = writer.encode(numbered(3));
  between[trouble]();
  await expect(writer.send(entries)).rejects.toMatchObject({
    kind: 'transient',
    message: expect.stringMatching(message),
  });
  await writer.send(entries);
  expect(await queue.records()).toEqual(numbered(3));
});

test('amqps works with an authority of our own, and is refused without it', async () => {
  const queue = rabbitQueue(url);
  const secure = await relay(url, { tls: true });
  const settings = { url: secure.url, queue: queue.name };
  await expect(queueWriter(settings)).rejects.toMatchObject({
    kind: 'permanent',
    message: expect.stringMatching(/certificate/),
  });
  await (await queueWriter({ ...settings, tls: { ca: secure.ca } })).write(numbered(1));
  expect(await queue.records()).toEqual(numbered(1));
});

test('the right password logs in; a wrong one fails at once and is not shown', async () => {
  const queue = rabbitQueue(url).name;
  await (await queueSink({ url: url.replace('//', '//guest:guest@'), queue })).prepare();
  await (await queueSink({ url: `${url}/%2F`, username: 'guest', password: 'guest', queue })).prepare();
  const wrong = await queueSink({ url: url.replace('//', '//guest:12/hunter#2@'), queue });
  const fault = await wrong.prepare().catch((error) => error);
  expect(fault).toMatchObject({ kind: 'permanent', message: expect.stringContaining('Check the user name') });
  expect(wrong.destination).toBe(`${url}/${queue}`);
  expect(fault.message).not.toContain('hunter');
});

test('a missing virtual host, a closed port and a server of another kind are each named', async () => {
  const failure = async (address) => (await queueSink({ url: address, queue: 'q' })).prepare().catch((fault) => fault);
  expect((await failure(`${url}/nowhere`)).message).toContain('the virtual host "nowhere" may not exist');
  const port = await freePort();
  const message = expect.stringContaining(`Cannot reach the broker at amqp://127.0.0.1:${port}`);
  expect(await failure(`amqp://127.0.0.1:${port}`)).toMatchObject({ kind: 'transient', message });
  const web = createServer().listen(port, '127.0.0.1');
  onTestFinished(() => web.close());
  await once(web, 'listening');
  expect((await failure(`amqp://127.0.0.1:${port}`)).message).toContain('does not speak AMQP 1.0');
});
