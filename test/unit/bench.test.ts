import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { hold } from '../../bench/contest.ts';
import { Digest } from '../../bench/destinations/destination.ts';
import { launch } from '../../bench/process.ts';
import { faster, judge } from '../../bench/targets.ts';
import { activityEvent } from '../../examples/activity-log/generate.ts';
import { acceptedLoan, rejectedLoan } from '../../examples/loans/generate.ts';
import { product } from '../../examples/movies/generate.ts';

function digestOf(records, place?) {
  const digest = new Digest();
  for (const record of records) digest.add(record, place);
  return String(digest);
}

/** A contest in which each contender in turn leaves the next of these outputs. */
function contestOf(...outputs) {
  const read = async (digest) => {
    for (const record of outputs.shift()) digest.add(record);
  };
  const workload = {
    input: async () => 'nothing',
    run: async () => ({ seconds: 1 }),
    destination: async () => ({ env: {}, clear() {}, remove() {}, read }),
  };
  const contenders = ['penstock', 'camel-tuned'];
  return hold({ workload, size: { count: 2 }, contenders, rounds: 1, env: {}, signal: new AbortController().signal });
}

test.each([
  [product, 168],
  [acceptedLoan, 55],
  [rejectedLoan, 9],
  [activityEvent, 8],
])('%o gives the same record for the same seed, with %i fields', (generate, fields) => {
  expect(Object.keys(generate(7))).toHaveLength(fields);
  expect(generate(7, 3)).toEqual(generate(7, 3));
  expect(generate(7, 3)).not.toEqual(generate(7, 4));
});

test('a digest ignores the order of records and keys, and sees types, nested values, repeats and places', () => {
  const digest = digestOf([{ a: 1, b: ['x'] }, { a: 2 }]);
  expect(digestOf([{ a: 2 }, { b: ['x'], a: 1 }])).toBe(digest);
  expect(digestOf([{ a: '1', b: ['x'] }, { a: 2 }])).not.toBe(digest);
  expect(digestOf([{ a: { b: 1 } }])).not.toBe(digestOf([{ a: { b: 2 } }]));
  expect(digestOf([{ a: 2 }, { a: 2 }])).not.toBe(digestOf([{ a: 3 }, { a: 3 }]));
  expect(digestOf([{ a: 1, b: ['x'] }, { a: 2 }], 'elsewhere')).not.toBe(digest);
});

test('a contest counts only if every output is whole and the same', async () => {
  const right = [{ n: 1 }, { n: 2 }];
  const targets = [faster('camel-tuned', 2)];
  expect(judge(targets, await contestOf(right, right), [])).toMatchObject([{ measured: '1.00×', met: false }]);
  expect((await contestOf([{ n: 1 }], right)).problem).toMatch(/^penstock: .* 1 records, where 2 were due/);
  const differing = await contestOf(right, [{ n: 1 }, { n: 3 }]);
  expect(differing.problem).toMatch(/^camel-tuned: .* differs from that of penstock/);
  expect(judge(targets, differing, [])).toEqual([]);
});

test.runIf(process.platform === 'linux')("a contender's memory includes the processes that it starts", async () => {
  const child = 'const held = Buffer.alloc(200e6, 1); setTimeout(() => held, 500)';
  const parent = `require('node:child_process').execFileSync(process.execPath, ['-e', '${child}'])`;
  const { peakBytes, cpuSeconds } = await launch([process.execPath, '-e', parent], tmpdir(), process.env).ended;
  expect(peakBytes).toBeGreaterThan(200e6);
  expect(cpuSeconds).toBeGreaterThan(0);
});
