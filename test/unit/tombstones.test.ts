import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { rowsOf } from '../../connectors/sources/kafka/rows.ts';
import { Delivery } from '../../engine/delivery/delivery.ts';
import { Outlet } from '../../engine/delivery/outlet.ts';
import { openFile } from '../../engine/pipeline/open.ts';
import { folder } from '../support/cli.ts';

const search = { solr: { collection: 'c' } };
const asText = (value) => (typeof value === 'string' || Buffer.isBuffer(value) ? value : JSON.stringify(value));
const bytes = (value) => (value === undefined ? undefined : Buffer.from(asText(value)));

/** Delivers a topic's `[key, value]` messages from the offset `from`, in rounds of `size`. */
async function deliver(settings, messages, { from = 0, size = 1000, tombstones = undefined, files = {} } = {}) {
  const text = JSON.stringify({ source: { kafka: { topic: 't', tombstones } }, sinks: { search }, ...settings });
  const pipeline = await openFile({ name: 'test.yaml', text, directory: folder(files) }, {}, registry);
  const batchOf = (reading, start, end) => ({
    lane: '0',
    position: end,
    rows: messages
      .slice(start, end)
      .flatMap(([key, value], at) =>
        rowsOf({ offset: start + at, key: bytes(key), value: bytes(value) }, `t/0@${start + at}`, reading),
      ),
  });
  pipeline.source.peek = async function* (reading) {
    yield batchOf(reading, 0, messages.length);
  };
  const flow = await pipeline.flow();
  const sent = Object.fromEntries([...pipeline.sinks.keys()].map((name) => [name, []]));
  const writerOf = (name) => ({
    limits: { records: 1, bytes: 1, concurrency: 1 },
    encode: ({ id, row }) => void sent[name].push(row.tombstone ? `-${id}` : id),
  });
  const context = { signal: new AbortController().signal, retry: (work) => work() };
  const rejects = [];
  let [memory, before] = [];
  for (let at = from; at < messages.length; at += size) {
    const outlets = new Map(Object.keys(sent).map((name) => [name, new Outlet(writerOf(name), (write) => write())]));
    const delivery = new Delivery({ flow, outlets, redact: (same) => same, context, memory, before });
    await delivery.accept(batchOf(pipeline.reading(flow.need), at, at + size));
    rejects.push(...(await delivery.settle()).map(({ reject }) => reject));
    [memory, before] = [JSON.parse(JSON.stringify(delivery.memory)), { counts: delivery.counts, steps: [] }];
  }
  return { ...sent, rejects, counts: before.counts };
}

const connect = (payload) => ({ schema: { type: 'struct' }, payload });

describe('a tombstone deletes the id that its key’s records got', () => {
  it.each([
    ['the key itself', {}, (n) => [`${n}`, { id: n }], '7'],
    ['a JSON string', {}, (n) => [`"a${n}"`, { id: `a${n}` }], 'a7'],
    ['the id applied to the key', { id: "'p-' + r.sku" }, (n) => [`${n}`, { sku: n }], 'p-7'],
    ['a key that is the id already', { id: "'p-' + r.sku" }, (n) => [`p-${n}`, { sku: n }], 'p-7'],
    ['a method of the field', { id: 'r.sku.toUpperCase()' }, (n) => [`a${n}`, { sku: `a${n}` }], 'A7'],
    ['an object', { id: 'r.after?.id ?? r.before.id' }, (n) => [{ id: n }, { after: { id: n } }], '7'],
    ['an envelope', { id: 'r.payload.after.id' }, (n) => [connect({ id: n }), connect({ after: { id: n } })], '7'],
    [
      'two members',
      { id: "r.shop + '/' + r.n" },
      (n) => [
        { n, shop: 'eu' },
        { shop: 'eu', n },
      ],
      'eu/7',
    ],
    [
      'a field that a step moves',
      { steps: [{ map: { id: 'r.after.no' } }] },
      (n) => [{ no: n }, { after: { no: n } }],
      '7',
    ],
    ['long digits', {}, (n) => [`{"id":900719925474099${n}0}`, `{"id":900719925474099${n}0}`], '90071992547409970'],
  ])('%s', async (_, settings, message, id) => {
    const messages = [message(1), message(2), [message(7)[0]]];
    const whole = await deliver(settings, messages);
    expect([whole.search.at(-1), whole.rejects]).toEqual([`-${id}`, []]);
    expect(whole.counts).toEqual({ read: 3, expanded: 0, delivered: 3, filtered: 0, rejected: 0 });
    // A run that begins at the tombstone.
    expect((await deliver(settings, messages, { from: 2 })).search).toEqual([`-${id}`]);
  });

  it('in a topic with no record left, if the key can mean nothing else', async () => {
    expect((await deliver({}, [['7'], [{ id: 8 }]])).search).toEqual(['-7', '-8']);
    expect((await deliver({ id: "'p-' + r.sku" }, [[{ sku: 7 }]])).search).toEqual(['-p-7']);
  });

  it('or the one that `tombstones.id` gives', async () => {
    const steps = [{ set: { id: "'p-' + r.sku" } }];
    const tombstones = { id: "'p-' + r.key.sku" };
    expect((await deliver({ steps }, [[{ sku: 1 }, { sku: 1 }], [{ sku: 1 }]], { tombstones })).search).toEqual([
      'p-1',
      '-p-1',
    ]);
  });
});

describe('a tombstone is a reject, and deletes nothing', () => {
  const filter = { steps: [{ filter: 'r.tenant === 1' }] };
  it.each([
    ['where keys are customers and ids orders', {}, [['1', { id: 1 }], ['1', { id: 2 }], ['2']], /as t\/0@1 shows/],
    ['where only a later message shows that', {}, [['1', { id: 1 }], ['1'], ['1', { id: 2 }]], /do not follow/],
    ['where a message holds several records', {}, [['1', [{ id: 1 }, { id: 2 }]], ['1']], /do not follow/],
    [
      'where steps make several',
      { steps: [{ explode: 'r.all' }] },
      [['1', { all: [{ id: 1 }, { id: 2 }] }], ['1']],
      /do not follow/,
    ],
    [
      "where a sink's steps do",
      { sinks: { search: { ...search, steps: [{ explode: 'r.all' }] } } },
      [['1', { id: 1, all: [1] }], ['1']],
      /do not follow/,
    ],
    [
      'where a step computes the id',
      { steps: [{ set: { id: 'r.id + 1' } }] },
      [['1', { id: 1 }], ['2']],
      /do not follow/,
    ],
    ['where ids are those of messages', { id: 'meta.recordId' }, [['1', { id: 1 }], ['1']], /do not follow/],
    [
      "for another tenant's key",
      filter,
      [
        [
          { tenant: 1, id: 5 },
          { tenant: 1, id: 5 },
        ],
        [{ tenant: 2, id: 5 }],
      ],
      /unlike/,
    ],
    ["for another table's key", {}, [[{ id: 5 }, { id: 5 }], [{ shelf: 5 }]], /unlike/],
    ['where nothing shows whether a key has the prefix', { id: "'p-' + r.sku" }, [['7']], /no record that shows/],
    ['where nothing shows what steps make of it', { steps: [{ explode: 'r.all' }] }, [['7']], /no record that shows/],
    ['with no key', {}, [[undefined]], /with no key/],
    ['with a binary key', {}, [[Buffer.from([0, 0, 0, 7])]], /binary/],
  ])('%s', async (_, settings, messages, reason) => {
    const { search: sent, rejects, counts } = await deliver(settings, messages);
    expect(sent.filter((id) => id.startsWith('-'))).toEqual([]);
    expect(rejects).toMatchObject([{ reason: expect.stringMatching(reason) }]);
    expect(rejects[0].reason).toContain('Set "tombstones:');
    expect(counts.rejected).toBe(1);
  });

  it('with `tombstones: reject`', async () => {
    const { search: sent, rejects } = await deliver({}, [['7']], { tombstones: 'reject' });
    expect([sent, rejects]).toMatchObject([[], [{ stage: 'read', tombstone: '7' }]]);
  });
});

it('a sink that cannot delete has a reject, unless `others` is skip', async () => {
  const sinks = { search, other: { kafka: { topic: 'u' } } };
  expect(await deliver({ sinks }, [['7']])).toMatchObject({
    search: ['-7'],
    rejects: [{ sinks: ['other'], tombstone: '7', reason: expect.stringContaining('others: skip') }],
    counts: { delivered: 0, rejected: 1 },
  });
  const skipped = await deliver({ sinks }, [['7']], { tombstones: { others: 'skip' } });
  expect(skipped).toMatchObject({ search: ['-7'], other: [], counts: { delivered: 1, rejected: 0 } });
});

it('a sink that a parameter switches off deletes nothing', async () => {
  const sinks = {
    search: { ...search, when: "params.to === 'live'" },
    trial: { solr: { collection: 'd' }, otherwise: true },
  };
  expect(await deliver({ params: { to: 'trial' }, sinks }, [['7']])).toMatchObject({ search: [], trial: ['-7'] });
  expect(await deliver({ params: { to: 'live' }, sinks }, [['7']])).toMatchObject({ search: ['-7'], trial: [] });
});

it('tombstones keep their place among records that wait for scripts, and the ledger balances', async () => {
  const files = { 'same.ts': 'export default async (records) => records;' };
  const script = { script: { module: 'same.ts', batch: 3, concurrency: 2 } };
  const steps = fc.subarray([script, { filter: 'r.keep' }, script]);
  const message = fc.record({ n: fc.integer({ min: 1, max: 4 }), gone: fc.boolean(), keep: fc.boolean() });
  await fc.assert(
    fc.asyncProperty(
      steps,
      fc.boolean(),
      fc.array(message),
      fc.integer({ min: 1, max: 9 }),
      async (own, more, made, size) => {
        const all = [{ n: 1, gone: false, keep: true }, ...made];
        const messages = all.map(({ n, gone, keep }) => [`${n}`, gone ? undefined : { id: n, keep }]);
        const sinks = { search: { ...search, steps: more ? [script] : [] } };
        const { search: sent, counts } = await deliver({ steps: own, sinks }, messages, { size, files });
        const kept = all.filter(({ gone, keep }) => gone || keep || !own.some((step) => step.filter));
        expect(sent).toEqual(kept.map(({ n, gone }) => (gone ? `-${n}` : `${n}`)));
        expect(counts).toMatchObject({ read: all.length, delivered: kept.length, filtered: all.length - kept.length });
      },
    ),
    { seed: 16, numRuns: 30 },
  );
});
