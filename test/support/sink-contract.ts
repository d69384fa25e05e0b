// What every sink promises. Each scenario is one real run that writes to all of them, and to a log.
import { expect, test } from 'vitest';
import { fromJson, toJson } from '../../core/json.ts';
import { jsonLines, launch, penstock, project, until } from './cli.ts';
import { checkpoints, openRun } from './temporal.ts';

export const linesOf = (text) => text.split('\n').filter((line) => /^\[?\{"id"/.test(line));

const log = (grouping) => ({ settings: { ...grouping }, read: ({ stderr }) => linesOf(stderr), repeats: true });

function scenarioFor(destinations, input, { steps = [], grouping = {} } = {}) {
  const made = Object.entries({ ...destinations, log }).map(([kind, make]) => ({ kind, ...make(grouping) }));
  const all = Object.fromEntries(made.map(({ kind, sink = kind, settings }) => [kind, { [sink]: settings }]));
  const pipeline = project({ source: { file: { path: 'in.jsonl' } }, steps, sinks: all }, { 'in.jsonl': input });

  /** Runs to the end, checks that every sink holds just these records, and gives the report and the messages. */
  async function expectToHold(records, killed?) {
    const { status, stdout, stderr } = await penstock(['run', pipeline.file, '--json']);
    expect(status, stderr.slice(-2000)).toBe(0);
    const report = JSON.parse(stdout);
    const messages = {};
    for (const { kind, read, repeats } of made) {
      const before = killed?.stderr.slice(0, killed.stderr.lastIndexOf('\n') + 1) ?? '';
      messages[kind] = (await read({ ...pipeline, stderr: before + stderr })).map(fromJson);
      const held = messages[kind].flat().map(({ id, text, n }) => toJson({ id, text, n }));
      const distinct = killed && repeats ? [...new Set(held)] : held;
      expect.soft(distinct.sort(), kind).toEqual(records.map(toJson).sort());
      expect.soft(report.sinks[kind].written, kind).toBe(records.length);
    }
    return { report, messages };
  }
  return { ...pipeline, expectToHold };
}

/** For each kind, a function gives its settings for a new destination, and reads the JSON texts that it then holds. */
export function sinkContract(destinations) {
  const scenario = (input, options?) => scenarioFor(destinations, input, options);

  test('every sink holds each value unchanged, and nothing that was filtered or rejected', async () => {
    const records = [
      { id: '007', text: '02134', n: 9007199254740993n },
      { id: 'é/😀 ?', text: 'Amélie said "a,b"\n\tc\\ <&> {{n}} =1+1', n: 9007199254740992n },
      { id: 'long', text: 'word '.repeat(20_000).trim(), n: -1 },
    ];
    const input = [...records.map(toJson), '{"id":"filtered"}', '{"id": broken', ''].join('\n');
    const { report } = await scenario(input, { steps: [{ filter: 'r.text' }] }).expectToHold(records);
    expect(report).toMatchObject({ read: 5, delivered: 3, filtered: 1, rejected: 1 });
  });

  test('every sink takes a run with no records', async () => {
    const { report } = await scenario('').expectToHold([]);
    expect(report).toMatchObject({ status: 'completed', read: 0 });
  });

  test('after SIGKILL every sink has each record, once where it promises that, and groups are still full', async () => {
    const records = Array.from({ length: 7 * 1500 }, (_, n) => ({
      id: `r${n}`,
      text: 'some words '.repeat(9).trim(),
      n,
    }));
    // The first worker dawdles, so that it is killed in the middle of its unit.
    const dawdle =
      '!process.env.DAWDLE || r.n % 10 || Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15)';
    const run = scenario(jsonLines(records), { steps: [{ filter: dawdle }], grouping: { recordsPerMessage: 7 } });
    const first = launch(['run', run.file, '--json'], { env: { DAWDLE: '1' } });
    const handle = await openRun(run.name);
    const { counts } = await until(async () => (await checkpoints(handle)).find((saved) => saved.sinks.log > 0));
    const killed = await first.kill();
    expect(counts.read).toBeLessThan(records.length);

    const { report, messages } = await run.expectToHold(records, killed);
    expect(report).toMatchObject({ read: records.length, delivered: records.length, rejected: 0 });
    for (const kind of ['kafka', 'amqp', 'log'].filter((one) => one in messages)) {
      expect.soft(new Set(messages[kind].map((group) => group.length)), kind).toEqual(new Set([7]));
    }
  });
}
