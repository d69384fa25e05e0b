// Connectors that are made with the kit pass the exported suites, and broken ones do not.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { log } from '../../connectors/sinks/log.ts';
import { defineSink, defineSource, fromJson, z } from '../../index.ts';
import { sinkContract, sourceContract, streamContract } from '../../testing/index.ts';

const lists = [];
const schema = z.object({ list: z.number() });

function newList() {
  const all = [];
  return { settings: { list: lists.push(all) - 1 }, add: (records) => all.push(...records), read: () => all };
}

/** The messages of the cases that fail. */
async function failures(contract, connector, options?) {
  const cases = [];
  contract((_name, _options, body) => cases.push(body), connector, newList, options);
  const results = await Promise.allSettled(cases.map((body) => body()));
  return results.flatMap(({ reason }) => reason?.message ?? []).join('\n');
}

const paged = ({ resume = (at) => at, arrange = (page) => page, next = (end, _all) => end }) =>
  defineSource({
    schema,
    *read({ list }, { position }) {
      const all = lists[list];
      for (let at = position === undefined ? 0 : resume(position); at < all.length; at += 40) {
        const page = all.slice(at, at + 40);
        yield { records: position === undefined ? page : arrange(page), position: next(at + page.length, all) };
      }
    },
  });

describe.each([
  ['a position on each page', {}],
  ['a null cursor on its last page', { next: (end, all) => (end < all.length ? end : null) }],
  ['a position on some pages', { next: (end) => (end % 80 === 0 ? end : undefined) }],
  ['no positions', { next: () => undefined }],
])('a source with %s', (_, habits) => sourceContract(test, paged(habits), newList));

test.each([
  ['loses', { resume: (at) => at + 1 }, /interruption.*1 lost \(40\)/],
  ['doubles', { resume: (at) => at - 1 }, /interruption.*1 doubled \(39\)/],
  ['starts over', { resume: () => 0 }, /interruption.*40 doubled/],
  ['reorders', { arrange: (page) => page.toReversed() }, /interruption.*out of order \(79, 78/],
])('a source that %s when it resumes fails the contract', async (_, habits, message) => {
  expect(await failures(sourceContract, paged(habits))).toMatch(message);
});

/** It reads a list in batches of ten. `resumed` has its way with the rest, when that is read from a position. */
const stream = (resumed) =>
  defineSource({
    summary: 'A list that grows.',
    schema,
    create({ list }) {
      const rows = (records) => records.map((record) => ({ record, origin: { key: 'list' }, index: record.n }));
      return {
        kind: 'stream',
        remembers: 'list',
        check: async () => ['It is there.'],
        begin: async (_, remembered = 0) => remembered,
        async *peek() {
          yield { rows: rows(lists[list]) };
        },
        async *read(from, { signal }) {
          for (let at = from; !signal.aborted; await sleep(1)) {
            const next = lists[list].slice(at, at + 10);
            const given = from > 0 && at === from && next.length > 1 ? resumed(next) : next;
            at += next.length;
            if (next.length > 0) yield { rows: rows(given), position: at, caughtUp: at === lists[list].length };
          }
        },
      };
    },
  });

test.each([
  ['is sound', (rest) => rest, /^$/],
  ['loses one and doubles another', (rest) => rest.with(0, rest[1]), /position of batch 1.*1 lost.*1 doubled/],
  ['reorders', (rest) => rest.toReversed(), /position of batch 1.*out of order/],
])('the contract tells of a stream that %s when it resumes', async (_, resumed, message) => {
  expect(await failures(streamContract, stream(resumed), { size: 40 })).toMatch(message);
});

const appending = defineSink({ schema, send: (records, { list }) => void lists[list].push(...records) });

/** It keeps a record's place when that comes again, and `mishap` has its way with a batch that has a repeat. */
const upserting = (mishap = (records) => records) =>
  defineSink({
    schema,
    batch: 700,
    send(records, { list }) {
      const all = lists[list];
      const known = new Set(all.map(({ id }) => id));
      const taken = known.has(records[0].id) ? mishap(records) : records;
      all.push(...taken.filter(({ id }) => !known.has(id)));
    },
  });

function newOutput() {
  let printed = '';
  const spy = vi.spyOn(process.stdout, 'write').mockImplementation((text, done) => {
    printed += text;
    done();
  });
  return { settings: {}, read: () => printed.split('\n').slice(0, -1).map(fromJson), close: () => spy.mockRestore() };
}

describe('log', () => sinkContract(test, log, newOutput, { repeats: true }));
describe('a sink that appends', () => sinkContract(test, appending, newList, { repeats: true }));
describe('a sink that tells repeats by their ids', () => sinkContract(test, upserting(), newList));

test.each([
  ['doubles', appending, /crash.*1000 doubled/],
  ['loses', upserting(() => []), /crash.*400 lost/],
  ['reorders', upserting((records) => records.toReversed()), /crash.*out of order/],
])('a sink that %s when it resumes fails the contract', async (_, sink, message) => {
  expect(await failures(sinkContract, sink)).toMatch(message);
});
