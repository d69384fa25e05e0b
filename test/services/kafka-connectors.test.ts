import * as fc from 'fast-check';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { partitionOf } from '../../connectors/sinks/kafka/partitioner.ts';
import { Transactions } from '../../connectors/sinks/kafka/transactions.ts';
import { sources } from '../../connectors/sources/index.ts';
import { streamContract } from '../../testing/index.ts';
import { newScope, TestAttempt } from '../support/http-scope.ts';
import {
  drain,
  item,
  javaClient,
  kafkaSink,
  kafkaSource,
  numbered,
  plainReading,
  readFrom,
  readToEnd,
  sinkRun,
  unique,
} from '../support/kafka.ts';
import { kafkaRelay } from '../support/kafka-relay.ts';
import { freePort } from '../support/ports.ts';

const java = await javaClient();
const { brokers } = java;
afterAll(() => java.close());

const items = (from, to, lane = '') => numbered(from, to).map((record) => item(record, record.n, lane));
const soon = (read) => expect.poll(read, { timeout: 30_000, interval: 20 });
const closedPort = async () => `127.0.0.1:${await freePort()}`;

describe('the sink', () => {
  test('has one name for a topic by any address, which another topic does not share', async () => {
    const namesOf = async (topic, at) => (await sinkRun({ brokers: at, topic })).sink.identify();
    const topic = java.name();
    const names = await namesOf(topic, brokers);
    expect(await namesOf(topic, String(brokers).replace('127.0.0.1', 'localhost'))).toEqual([names[0]]);
    expect(await namesOf(java.name(), brokers)).not.toContain(names[0]);
  });

  test("picks the partition that Java's client picks", async () => {
    const keys = ['x'.repeat(2000), ...(await fc.sample(fc.string({ unit: 'grapheme' }), { seed: 1, numRuns: 2000 }))];
    expect(keys.map((key) => partitionOf(key, 997))).toEqual(await java.ask('partition', { keys, partitions: 997 }));
  });

  test.each(['none', 'gzip', 'snappy', 'lz4'])(
    'creates the topic and keys by id, compressed with %s',
    async (compression) => {
      const topic = java.name();
      const writer = await (await sinkRun({ brokers, topic, partitions: 3, compression })).open();
      const records = numbered(0, 3000).map(({ n }) => ({
        n,
        id: `é${n}`,
        text: (n % 2 ? '😀' : 'a').repeat(n % 400),
      }));
      await writer.write(records.map((record) => item(record)));
      await writer.seal(true);
      const partitions = await java.ask('partition', { keys: records.map(({ id }) => id), partitions: 3 });
      const expected = records.map((record, n) => ({
        partition: partitions[n],
        key: record.id,
        value: JSON.stringify(record),
      }));
      await soon(() => java.ask('read', { topic })).toEqual(expected.sort((a, b) => a.partition - b.partition));
      expect((await readToEnd({ brokers, topic })).records.sort((a, b) => a.n - b.n)).toEqual(records);
    },
  );

  test('skips what an earlier attempt committed, drops what it left open, and shuts it out', async () => {
    const topic = await java.topic();
    const run = await sinkRun({ brokers, topic });
    const first = await run.open();
    await first.write(items(0, 10));
    await first.seal(false);
    await first.write(items(10, 20));
    const second = await run.open();
    await expect(first.write(items(20, 30))).rejects.toMatchObject({ kind: 'transient' });
    await expect(first.seal(true)).rejects.toMatchObject({ kind: 'transient' });
    await second.write(items(0, 30));
    await second.seal(true);
    await soon(() => java.records(topic)).toEqual(numbered(0, 30));
  });

  test('repeats nothing once Kafka has dropped its place, and stops if it cannot know of the last commit', async () => {
    const topic = await java.topic();
    const run = await sinkRun({ brokers, topic });
    const write = async (count) => {
      const writer = await run.open();
      await writer.write(items(0, count));
      await writer.seal(false);
    };
    const expire = async (count) => {
      await soon(() => java.records(topic)).toEqual(numbered(0, count));
      const group = (await java.ask('groups')).find((name) => name.includes(run.scope.run.id));
      await java.ask('deleteGroup', { group });
    };
    await write(10);
    await expire(10);
    await write(20);
    const { commit } = Transactions.prototype;
    onTestFinished(() => vi.restoreAllMocks());
    vi.spyOn(Transactions.prototype, 'commit').mockImplementationOnce(async function (note) {
      await commit.call(this, note);
      throw new Error('killed');
    });
    await expect(write(30)).rejects.toThrow('killed');
    await expire(30);
    vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 8 * 24 * 3600_000);
    await expect(run.open()).rejects.toMatchObject({ kind: 'permanent', message: expect.stringContaining('twice') });
  });

  test('neither writes, commits nor fences from an attempt that has lost touch', async () => {
    const topic = await java.topic();
    const run = await sinkRun({ brokers, topic });
    const attempt = new TestAttempt();
    const stale = await run.open({ attempt });
    await stale.write(items(0, 5));
    attempt.assertLive = () => {
      throw new Error('out of touch');
    };
    await expect(stale.seal(true)).rejects.toThrow('out of touch');
    await expect(stale.write(items(5, 10))).rejects.toThrow('out of touch');
    const live = await run.open();
    await expect(run.open({ attempt })).rejects.toThrow('out of touch');
    await live.write(items(100, 102));
    await live.seal(true);
    await soon(() => java.records(topic)).toEqual(numbered(100, 102));
  });

  test('does not hold consumers up with what it never sealed', async () => {
    const topic = await java.topic();
    const writer = await (await sinkRun({ brokers, topic })).open();
    await writer.write(items(0, 5));
    await writer.close();
    await java.send(topic, numbered(7, 8));
    await soon(() => java.records(topic)).toEqual(numbered(7, 8));
  });

  test('keeps its place in more lanes than a note can hold, until a published unit has passed them', async () => {
    const topic = await java.topic();
    const run = await sinkRun({ brokers, topic }, { stream: true });
    const all = numbered(0, 500).map((record) => item(record, 7, `lane-${record.n}`));
    const first = await run.open();
    await first.write(all);
    await first.seal(false);
    // The retry's unit ends before it has met all that was committed.
    const retry = await run.open();
    await retry.write(all.slice(0, 490));
    await run.publish(false, await retry.seal(true));
    expect(await run.scope.store.children('scratch/marks')).toHaveLength(1);
    const next = await run.open({ unit: 1 });
    await next.write([...all.slice(490), item({ n: 500 }, 8, 'lane-0')]);
    await next.seal(true);
    await soon(() => java.records(topic)).toEqual(numbered(0, 501));
    expect(await run.scope.store.children('scratch/marks')).toEqual([]);
  });

  test('sends a lane anew that comes back after its round was published, and after an empty round', async () => {
    const topic = await java.topic();
    const run = await sinkRun({ brokers, topic }, { stream: true });
    for (const [unit, round] of [items(0, 3, 'a'), [], items(0, 3, 'a')].entries()) {
      const writer = await run.open({ unit });
      if (round.length > 0) await writer.write(round);
      await run.publish(false, await writer.seal(true));
    }
    await soon(() => java.records(topic)).toEqual([...numbered(0, 3), ...numbered(0, 3)]);
  });

  test('starts afresh in a new sequence of a stream, and clears away the one before', async () => {
    const topic = await java.topic();
    const run = await sinkRun({ brokers, topic }, { stream: true });
    const first = await run.open();
    await first.write(items(0, 10));
    await run.publish(false, await first.seal(true));
    const round = numbered(10, 13).map((record) => item(record, record.n - 10));
    let state: unknown;
    for (const _attempt of [1, 2]) {
      const writer = await run.open({ sequence: '1' });
      await writer.write(round);
      state = await writer.seal(true);
    }
    await run.publish(false, state);
    await soon(() => java.records(topic)).toEqual(numbered(0, 13));
    expect((await java.ask('groups')).filter((group) => group.includes(run.scope.run.id))).toEqual([
      expect.stringMatching(/\.1$/),
    ]);
  });

  test('sends each record once where a group ends among the records of one row', async () => {
    const topic = await java.topic();
    const run = await sinkRun({ brokers, topic, recordsPerMessage: 4 });
    const all = numbered(0, 15).map((record) => item(record, Math.floor(record.n / 3)));
    const first = await run.open();
    await first.write(all.slice(0, 6));
    const state = await first.seal(false);
    await first.write(all.slice(6, 9));
    await first.seal(false);
    const second = await run.open({ state });
    await second.write(all.slice(6));
    await second.seal(true);
    await soon(() => java.records(topic)).toEqual([numbered(0, 4), numbered(4, 8), numbered(8, 12), numbered(12, 15)]);
  });

  test('rejects, in every attempt, just the records that the topic would refuse', async () => {
    const topic = await java.topic({ configs: { 'max.message.bytes': 2000, 'cleanup.policy': 'compact' } });
    const run = await sinkRun({ brokers, topic, key: 'r.k' });
    const records = numbered(0, 200).map(({ n }) => ({ n, k: 'k'.repeat(50), text: 'x'.repeat(1750 + n) }));
    const attempt = async () => {
      const writer = await run.open();
      expect(() => writer.encode(item({ n: 0 }))).toThrow('compacted');
      const taken = [];
      for (const record of records) {
        let entry: unknown;
        try {
          entry = writer.encode(item(record));
        } catch (error) {
          expect(error.message).toMatch(/its (key|message) has \d+ bytes/);
          continue;
        }
        taken.push(record);
        if (entry) await writer.send([entry]);
      }
      await writer.seal(true);
      return taken;
    };
    const taken = await attempt();
    expect(taken.length).toBeGreaterThan(20);
    expect(taken.length).toBeLessThan(200);
    expect(await attempt()).toEqual(taken);
    await soon(() => java.records(topic)).toEqual(taken);
  });

  test("cuts a send into batches below the topic's limit, and names a template's type", async () => {
    const topic = await java.topic({ configs: { 'max.message.bytes': 1000 } });
    const writer = await (await sinkRun({ brokers, topic, key: 'r.none', template: '<n>{{n}}</n>' })).open();
    await writer.write(items(0, 300));
    await writer.seal(true);
    const expected = numbered(0, 300).map(({ n }) => ({
      partition: 0,
      key: null,
      value: `<n>${n}</n>`,
      'content-type': 'application/xml',
    }));
    await soon(() => java.ask('read', { topic })).toEqual(expected);
  });

  test('shows lag tools no offset while it runs, and leaves no group behind', async () => {
    const run = await sinkRun({ brokers, topic: await java.topic() });
    const writer = await run.open();
    await writer.write(items(0, 3));
    await writer.seal(true);
    const ours = async () => (await java.ask('groups')).filter((group) => group.includes(run.scope.run.id));
    const [group] = await ours();
    expect(await java.ask('offsets', { group })).toEqual({});
    await run.publish(true);
    expect(await ours()).toEqual([]);
  });

  test('check creates nothing, and passes over a broker that is down', async () => {
    const topic = java.name();
    const sink = await kafkaSink({ brokers: `${await closedPort()}, ${brokers}`, topic });
    expect(await sink.check([])).toEqual([expect.stringContaining('A run will create it')]);
    expect(await sink.check([])).toEqual([expect.stringContaining('A run will create it')]);
  });

  test('takes a broker that is down for a transient fault', async () => {
    const sink = await kafkaSink({ brokers: await closedPort(), topic: 't' });
    await expect(sink.check([])).rejects.toMatchObject({
      kind: 'transient',
      message: expect.stringContaining('ECONNREFUSED'),
    });
  });
});

streamContract(
  test,
  sources.kafka,
  async () => {
    const topic = await java.topic({ partitions: 2 });
    const add = (records) =>
      java.send(topic, records, { partition: records.length === 10 ? 1 : 0, compression: 'gzip' });
    return { settings: { brokers, topic, consumerGroup: unique('group') }, add };
  },
  { size: 2500 },
);

describe('the source', () => {
  test.each(['none', 'gzip', 'snappy', 'lz4', 'zstd'])(
    "reads Java's batches compressed with %s",
    async (compression) => {
      const topic = await java.topic();
      const records = numbered(0, 6000).map(({ n }) => ({ n, text: `é${n}`.repeat(n % 80) }));
      await java.send(topic, records, { compression });
      expect((await readToEnd({ brokers, topic })).records).toEqual(records);
    },
  );

  test('reads committed messages only, from any offset, and ends after trailing markers', async () => {
    const topic = await java.topic();
    const [a, b] = [unique('a'), unique('b')];
    await java.send(topic, [{ n: -1 }], { transaction: a });
    await java.send(topic, numbered(0, 3), { transaction: b });
    await java.send(topic, [{ n: -2 }], { transaction: a, end: 'abort' });
    await java.send(topic, numbered(3, 5), { transaction: b, end: 'commit' });
    await java.send(topic, numbered(5, 6), { transaction: a, end: 'commit' });
    await java.send(topic, [{ n: -3 }], { transaction: a, end: 'abort' });
    const source = await kafkaSource({ brokers, topic, until: 'end' });
    await soon(async () => (await source.begin(newScope())).ends).toEqual([13]);
    await java.send(topic, [{ n: -4 }], { transaction: b });
    const start = await source.begin(newScope());
    const { rows, records, batches } = await drain(readFrom(source, start));
    expect(records).toEqual(numbered(0, 6));
    expect(batches.at(-1).position.offsets).toEqual([13]);
    for (let offset = 0; offset <= 13; offset++) {
      const rest = await drain(readFrom(source, { ...start, offsets: [offset] }));
      expect(rest.rows).toEqual(rows.filter(({ seq }) => seq >= offset));
    }
    await java.send(topic, [], { transaction: b, end: 'abort' });
  });

  test('stops at the end that it began with, and the next run goes on from what was released', async () => {
    const topic = await java.topic();
    const settings = { brokers, topic, consumerGroup: unique('group'), until: 'end' };
    const source = await kafkaSource(settings);
    await java.send(topic, numbered(0, 5));
    const start = await source.begin(newScope());
    await java.send(topic, numbered(5, 8));
    const { records, batches } = await drain(readFrom(source, start));
    expect(records).toEqual(numbered(0, 5));
    expect((await drain(source.peek(plainReading, new AbortController().signal))).records).toEqual(numbered(0, 8));
    expect(await java.ask('offsets', { group: settings.consumerGroup })).toEqual({});
    await source.release(batches.at(-1).position, newScope());
    expect(await java.ask('offsets', { group: settings.consumerGroup })).toEqual({ 0: 5 });
    expect((await readToEnd({ ...settings, start: 'latest' })).records).toEqual(numbered(5, 8));
  });

  test('follows from the latest, says when it is caught up, notices a new partition, and stops when told', async () => {
    const topic = await java.topic();
    await java.send(topic, [{ n: -1 }]);
    const source = await kafkaSource({ brokers, topic, start: 'latest' });
    const stop = new AbortController();
    const seen = [];
    const start = await source.begin(newScope());
    const reading = (async () => {
      for await (const batch of readFrom(source, start, stop.signal)) seen.push(batch);
    })();
    await soon(() => seen).toMatchObject([{ rows: [], caughtUp: true }]);
    await java.ask('grow', { topic, partitions: 2 });
    await java.send(topic, numbered(0, 1), { partition: 1 });
    await soon(() => seen.slice(1)).toMatchObject([
      { lane: '1', rows: [{ seq: 0, record: { name: `${topic}/1@0` } }] },
      { caughtUp: true, position: { offsets: [1, 1] } },
    ]);
    stop.abort();
    await reading;
  });

  test('waits out a starting broker that denies having the topic, at the start and in mid-run', async () => {
    const [topic, relay] = [await java.topic(), await kafkaRelay(brokers)];
    await java.send(topic, numbered(0, 3));
    const source = await kafkaSource({ brokers: relay.brokers, topic, until: 'end' });
    async function denying(work) {
      Object.assign(relay, { unknown: topic, denials: 0 });
      const relent = () => Object.assign(relay, { unknown: undefined });
      const denied = soon(() => relay.denials).toBeGreaterThan(1);
      return (await Promise.all([work(), denied.then(relent)]))[0];
    }
    const start = await denying(() => source.begin(newScope()));
    expect((await denying(() => drain(readFrom(source, start)))).records).toEqual(numbered(0, 3));
  });

  test('fails for good when retention has overtaken it, or its topic is gone or replaced', async () => {
    const topic = await java.topic();
    await java.send(topic, numbered(0, 10));
    const source = await kafkaSource({ brokers, topic, until: 'end' });
    const start = await source.begin(newScope());
    const outcome = () => drain(readFrom(source, start)).catch(({ kind, message }) => `${kind}: ${message}`);
    await java.ask('expire', { topic, before: 4 });
    expect(await outcome()).toMatch(/^permanent: Retention has overtaken this pipeline: offsets 0 to 3 in partition 0/);
    await java.ask('delete', { topic });
    await soon(outcome).toMatch(/^permanent: .* has no topic/);
    await java.ask('create', { topic });
    await soon(outcome).toMatch(/^permanent: .* was deleted and made again/);
  });
});
