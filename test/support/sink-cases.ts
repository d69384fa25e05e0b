// Each sink passes the exported contract. Then one real run, which is killed, writes to all of them and to a log.
import { describe, expect, test } from 'vitest';
import { sinks } from '../../connectors/sinks/index.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { sinkContract } from '../../testing/index.ts';
import { jsonLines, launch, penstock, project, until } from './cli.ts';
import { checkpoints, openRun } from './temporal.ts';

export const linesOf = (text) => text.split('\n').filter((line) => /^\[?\{"id"/.test(line));

const log = { repeats: true, make: (grouping) => ({ settings: grouping, read: ({ stderr }) => linesOf(stderr) }) };

/** For each kind, `make` gives its settings for a new destination, and reads the JSON texts that it then holds. */
export function sinkCases(destinations) {
  for (const [kind, { sink = kind, make, ...options }] of Object.entries(destinations)) {
    function newDestination(dir) {
      const { settings, read } = make({});
      return { settings, read: async () => (await read({ dir })).map(fromJson) };
    }
    describe(kind, () => sinkContract(test, sinks[sink], newDestination, { size: 900, ...options }));
  }

  test('after SIGKILL every sink has each record, once where it promises that, and groups are still full', async () => {
    const records = Array.from({ length: 7 * 1500 }, (_, n) => ({
      id: `r${n}`,
      text: 'some words '.repeat(9).trim(),
      n,
    }));
    // The first worker dawdles, so that it is killed in the middle of its unit.
    const dawdle =
      '!process.env.DAWDLE || r.n % 10 || Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15)';
    const made = Object.entries({ ...destinations, log }).map(([kind, { sink = kind, make, repeats }]) => ({
      ...{ kind, sink, repeats },
      ...make({ recordsPerMessage: 7 }),
    }));
    const all = Object.fromEntries(made.map(({ kind, sink, settings }) => [kind, { [sink]: settings }]));
    const pipeline = { source: { file: { path: 'in.jsonl' } }, steps: [{ filter: dawdle }], sinks: all };
    const run = project(pipeline, { 'in.jsonl': jsonLines(records) });
    const first = launch(['run', run.file, '--json'], { env: { DAWDLE: '1' } });
    const handle = await openRun(run.name);
    const { counts } = await until(async () => (await checkpoints(handle)).find((saved) => saved.sinks.log > 0));
    const killed = await first.kill();
    expect(counts.read).toBeLessThan(records.length);

    const { status, stdout, stderr } = await penstock(['run', run.file, '--json']);
    expect(status, stderr.slice(-2000)).toBe(0);
    const report = JSON.parse(stdout);
    expect(report).toMatchObject({ read: records.length, delivered: records.length, rejected: 0 });
    const before = killed.stderr.slice(0, killed.stderr.lastIndexOf('\n') + 1);
    for (const { kind, read, repeats } of made) {
      const messages = (await read({ ...run, stderr: before + stderr })).map(fromJson);
      const held = messages.flat().map(({ id, text, n }) => toJson({ id, text, n }));
      expect.soft((repeats ? [...new Set(held)] : held).sort(), kind).toEqual(records.map(toJson).sort());
      expect.soft(report.sinks[kind].written, kind).toBe(records.length);
      if (['kafka', 'amqp', 'log'].includes(kind))
        expect.soft(new Set(messages.map((group) => group.length)), kind).toEqual(new Set([7]));
    }
  });
}
