// Kafka's Java client as a witness, and what the engine lends to the connectors, for tests that drive them directly.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { kafka as sink } from '../../connectors/sinks/kafka/index.ts';
import { kafka as source } from '../../connectors/sources/kafka/index.ts';
import { install } from '../../services/conda.ts';
import { kafkaJava, kafka as service } from '../../services/kafka.ts';
import { start } from '../../services/supervisor.ts';
import { compiler, encoder } from './encoder.ts';
import { newScope, TestAttempt } from './http-scope.ts';

export function unique(name) {
  return `${name}-${randomUUID().slice(0, 8)}`;
}

/** See kafka-client.java for the commands. With no address it starts the local broker. */
export async function javaClient(address?: string) {
  const brokers = address ?? (await start(service)).addresses.kafka;
  const { command, args } = kafkaJava(await install(service.packages));
  const options = ['-Xmx384m', '-XX:+UseSerialGC'];
  const child = spawn(command, [...args, ...options, join(import.meta.dirname, 'kafka-client.java'), brokers], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const waiting = [];
  createInterface(child.stdout).on('line', (line) => {
    if (line[0] === '=') waiting.shift().resolve(JSON.parse(line.slice(1)));
    if (line[0] === '!') waiting.shift().reject(new Error(line.slice(1)));
  });
  const exited = once(child, 'exit').then(() => {
    for (const { reject } of waiting) reject(new Error('The Java client ended.'));
  });
  const ask = (verb, details = {}) =>
    new Promise((resolve, reject) => {
      waiting.push({ resolve, reject });
      child.stdin.write(`${JSON.stringify({ do: verb, ...details })}\n`);
    });
  /** A name for a topic that is deleted after the test. */
  const name = () => {
    const topic = unique('topic');
    onTestFinished(() => ask('delete', { topic }).catch(() => {}));
    return topic;
  };
  return {
    brokers,
    ask,
    name,
    async topic(details = {}) {
      const topic = name();
      await ask('create', { topic, ...details });
      return topic;
    },
    /** Sends each record as JSON. */
    send(topic, records, { partition = 0, ...details } = {}) {
      const messages = records.map((record) => ({ partition, value: JSON.stringify(record) }));
      return ask('send', { topic, messages, ...details });
    },
    records: async (topic) => (await ask('read', { topic })).map(({ value }) => JSON.parse(value)),
    close() {
      child.stdin.end();
      return exited;
    },
  };
}

function contextFor(written) {
  return { pipeline: unique('test'), name: 'out', directory: '/', written, compiler };
}

export function kafkaSink(settings) {
  return sink.create(sink.schema.parse(settings), contextFor(settings));
}

export function kafkaSource(settings) {
  return source.create(source.schema.parse(settings), contextFor(settings));
}

/** A prepared run of a sink. Each `open` is a new attempt at one sequence. */
export async function sinkRun(settings, { stream = false } = {}) {
  const made = await kafkaSink(settings);
  const scope = { ...newScope(), stream };
  const plan = await made.prepare(scope, new TestAttempt(), {});
  async function open({ attempt = new TestAttempt(), state = undefined, unit = 0, sequence = '0' } = {}) {
    const writer = await made.open({ scope, plan, unit, sequence, state, pass: 'load', attempt });
    onTestFinished(() => writer.close());
    const encode = encoder(made, writer);
    return { ...writer, encode, write: (items) => writer.send(items.map(encode).filter(Boolean)) };
  }
  const publish = (final, state?) => made.publish({ scope, plan, outputs: [{ unit: 0, state }], final });
  return { sink: made, scope, open, publish };
}

export function item(record, seq = record.n, lane = '') {
  return { record, row: { seq }, lane, part: '', id: record.id, recordId: `${lane}:${seq}` };
}

export function numbered(from, to) {
  return Array.from({ length: to - from }, (_, index) => ({ n: from + index }));
}

/** Gives each message as one row that holds its label and text. */
export const plainReading = { message: (label, bytes) => [{ record: { ...label, text: bytes.toString() } }] };

export async function drain(batches) {
  const all = [];
  for await (const batch of batches) all.push(batch);
  const rows = all.flatMap((batch) => batch.rows);
  return { batches: all, rows, records: rows.flatMap((row) => (row.record ? [JSON.parse(row.record.text)] : [])) };
}

export function readFrom(stream, position, signal = new AbortController().signal) {
  return stream.read(position, { reading: plainReading, signal });
}

export async function readToEnd(settings) {
  const stream = await kafkaSource({ ...settings, until: 'end' });
  return drain(readFrom(stream, await stream.begin(newScope())));
}
