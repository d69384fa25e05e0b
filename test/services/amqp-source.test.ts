import { expect, test } from 'vitest';
import { sources } from '../../connectors/sources/index.ts';
import { streamContract } from '../../testing/index.ts';
import { consume, localBroker, numbered, peek, queueSource, rabbitQueue, untilCaughtUp } from '../support/amqp.ts';
import { relay } from '../support/amqp-relay.ts';
import { newScope } from '../support/http-scope.ts';

const url = await localBroker();
const bodies = (count) => numbered(count).map((record) => JSON.stringify(record));

streamContract(
  test,
  sources.amqp,
  () => {
    const queue = rabbitQueue(url);
    return { settings: queue.settings, add: (records) => queue.send(records.map((record) => JSON.stringify(record))) };
  },
  { size: 1200, forgets: true },
);

test('closing and reopening repeats nothing, and spends none of a delivery limit', async () => {
  const queue = rabbitQueue(url);
  await queue.declare({ arguments: { 'x-queue-type': 'quorum', 'x-delivery-limit': 0 } });
  await queue.send(bodies(600));
  const records = [];
  for (let opening = 1; opening <= 4; opening++) {
    records.push(...(await consume(queue.settings, ({ length }) => length >= opening * 4)));
  }
  expect(records.length).toBeLessThan(600);
  records.push(...(await consume(queue.settings, untilCaughtUp)));
  expect(records).toEqual(numbered(600));
});

test('a missing queue is created, and a message that comes later is read', async () => {
  const queue = rabbitQueue(url);
  const records = await consume(queue.settings, ({ length }, batch) => {
    if (batch.caughtUp) void queue.send(bodies(1));
    return length === 1;
  });
  expect(records).toEqual(numbered(1));
});

test('large messages are asked for a few at a time', async () => {
  const queue = rabbitQueue(url);
  await queue.send(Array(20).fill(JSON.stringify({ text: 'x'.repeat(2 ** 20) })));
  const sizes = [];
  await consume(queue.settings, (_, batch) => sizes.push(batch.rows.length) && batch.caughtUp);
  expect(Math.max(...sizes.slice(1))).toBeLessThanOrEqual(4);
  expect(sizes.reduce((sum, size) => sum + size)).toBe(20);
});

test('a lost connection is a transient fault', async () => {
  const between = await relay(url);
  const reading = consume({ url: between.url, queue: rabbitQueue(url).name }, () => void between.cut());
  await expect(reading).rejects.toMatchObject({ kind: 'transient' });
});

test('`peek` creates no queue', async () => {
  const queue = rabbitQueue(url);
  expect((await peek(queue.settings)).notices).toEqual([expect.stringContaining('does not exist')]);
  expect(await queue.ready()).toBeUndefined();
});

test('`peek` leaves a quorum queue alone, since a look would count towards its delivery limit', async () => {
  const queue = rabbitQueue(url);
  await queue.declare({ arguments: { 'x-queue-type': 'quorum', 'x-delivery-limit': 0 } });
  await queue.send(bodies(1));
  expect(await peek(queue.settings)).toEqual({ records: [], notices: [expect.stringContaining('delivery limit')] });
  expect(await consume(queue.settings, untilCaughtUp)).toEqual(numbered(1));
});

test.each([
  [{ auto_delete: true }, 'is deleted when its consumer leaves'],
  [{ arguments: { 'x-queue-type': 'stream' } }, 'is a stream'],
])('a queue that would lose messages between two attachments is refused: %j', async (settings, message) => {
  const queue = rabbitQueue(url);
  await queue.declare(settings);
  await expect((await queueSource(queue.settings)).begin(newScope())).rejects.toThrow(message);
});
