// The local broker, a plain AMQP client as a witness, and the connectors without the engine.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import rhea from 'rhea';
import { onTestFinished } from 'vitest';
import { addressOf } from '../../connectors/amqp/endpoint.ts';
import { declareRabbitQueue, findRabbitQueue, manage } from '../../connectors/amqp/rabbit.ts';
import { amqp as sink } from '../../connectors/sinks/amqp/index.ts';
import { amqp as source } from '../../connectors/sources/amqp/index.ts';
import { amqp as service } from '../../services/amqp.ts';
import { start } from '../../services/supervisor.ts';
import { newScope, TestAttempt } from './http-scope.ts';

export async function localBroker(): Promise<string> {
  return (await start(service)).addresses.amqp;
}

export function queueName(): string {
  return `queue-${randomUUID().slice(0, 8)}`;
}

/** A queue on RabbitMQ that does not exist yet, and is deleted after the test. */
export function rabbitQueue(url: string, name = queueName()) {
  const endpoint = { ...addressOf(url), queue: name, tls: {}, timeoutMs: 30_000 };
  const address = `/queues/${encodeURIComponent(name)}`;
  const remove = () => manage(endpoint, 'DELETE', null);
  onTestFinished(remove);
  /** Messages that no consumer holds. Undefined if there is no such queue. */
  const ready = async () => (await findRabbitQueue(endpoint))?.message_count;
  const declare = (settings = {}) => declareRabbitQueue(endpoint, settings);

  async function withConnection(use) {
    const { host, port } = endpoint;
    const connection = rhea.create_container().connect({ host, port, username: 'anonymous', reconnect: false });
    const result = await use(connection);
    connection.close();
    await once(connection, 'connection_close');
    return result;
  }

  /** A string is a message's body; anything else is the whole message. */
  async function send(messages) {
    if ((await ready()) === undefined) await declare();
    await withConnection(async (connection) => {
      const sender = connection.create_session(messages.length);
      sender.begin();
      const link = sender.open_sender(address);
      await once(link, 'sendable');
      for (const body of messages) link.send(typeof body === 'string' ? { durable: true, body } : body);
      await times(link, 'accepted', messages.length);
    });
  }

  /** Takes all that the queue holds. */
  async function take() {
    const count = await ready();
    if (!count) return [];
    return withConnection(async (connection) => {
      const link = connection.open_receiver(address);
      const events = await times(link, 'message', count);
      link.close();
      await once(link, 'receiver_close');
      return events.map(({ message }) => message);
    });
  }

  const records = async () => (await take()).map(({ body }) => JSON.parse(body));
  return { name, settings: { url, queue: name }, ready, declare, remove, send, take, records };
}

function times(emitter, event, count) {
  const seen = [];
  return new Promise((resolve) => emitter.on(event, (context) => seen.push(context) === count && resolve(seen)));
}

const context = { name: 'out', directory: '/' };

export function queueSink(settings) {
  return sink.create(sink.schema.parse(settings), context);
}

export function queueSource(settings) {
  return source.create(source.schema.parse(settings), context);
}

export async function queueWriter(settings) {
  const writer = await (await queueSink(settings)).open({ scope: newScope(), unit: 0, attempt: new TestAttempt() });
  onTestFinished(() => writer.close());
  const encode = (records) =>
    records.map((record) => writer.encode({ record, id: record.id, recordId: `r${record.n}` }));
  return { ...writer, encode, write: (records) => writer.send(encode(records)) };
}

export function numbered(count: number) {
  return Array.from({ length: count }, (_, n) => ({ n }));
}

/** Gives each message as one row that holds its JSON. */
const reading = { message: (_, bytes) => [{ record: JSON.parse(bytes) }] };

/** Reads until `enough` says so, and closes the source. */
export async function consume(settings, enough, { confirm = true } = {}) {
  const stop = new AbortController();
  const stream = await queueSource(settings);
  const records = [];
  for await (const batch of stream.read(null, {
    scope: newScope(),
    reading,
    token: randomUUID(),
    signal: stop.signal,
    onLastCall() {},
  })) {
    records.push(...batch.rows.map((row) => row.record));
    if (confirm) await batch.confirm?.();
    if (await enough(records, batch)) break;
  }
  return records;
}

export function untilCaughtUp(_, batch): boolean {
  return batch.caughtUp;
}

export async function peek(settings) {
  const seen = { records: [], notices: [] };
  for await (const batch of (await queueSource(settings)).peek(reading, new AbortController().signal)) {
    seen.records.push(...batch.rows.map((row) => row.record));
    seen.notices.push(...(batch.notices ?? []));
  }
  return seen;
}
