import assert from 'node:assert/strict';
import type { Connector } from '../core/connector.ts';
import { toJson } from '../core/json.ts';
import type { Fields } from '../core/records.ts';
import type { Report } from '../core/report.ts';
import type { Sink } from '../core/sink.ts';
import { addCase, assertSequence, numbers, type Rig, type Test } from './rig.ts';
import { runInto } from './sink-run.ts';

/** An empty destination that a test can look into. */
export interface Destination {
  /** The sink's settings for it, as in a pipeline file. */
  settings: unknown;
  /** The records that it holds, in the order of their arrival. Their `id`, `text` and `n` are looked at. */
  read(): Fields[] | Promise<Fields[]>;
  close?(): unknown;
}

export interface SinkOptions {
  /** After a crash the destination may have a record twice, as a queue may. */
  repeats?: boolean;
  /** The destination keeps no order, as a search index does not. */
  unordered?: boolean;
  /** Enough records for several batches. */
  size?: number;
}

const FILTERED = toJson({ id: 'filtered' });
const UNREADABLE = toJson(['it is no record', '{"id": broken']);

/** What the engine counts on from a sink. Each case is a whole run, in this process. */
export function sinkContract(
  test: Test,
  connector: Connector<Sink>,
  newDestination: (folder: string) => Destination | Promise<Destination>,
  { repeats = false, unordered = false, size = 3000 }: SinkOptions = {},
): void {
  async function holding(
    rig: Rig,
    records: Fields[],
    { others = [] as string[], crashes = false } = {},
  ): Promise<Report> {
    const destination = await newDestination(rig.folder);
    rig.cleanUp.defer(async () => void (await destination.close?.()));
    const wanted = records.map(toJson);
    const report = await runInto(connector, destination.settings, rig.folder, [...wanted, ...others], crashes);
    let held = (await destination.read()).map(({ id, text, n }) => toJson({ id, text, n }));
    if (crashes && repeats) held = [...new Set(held)];
    if (unordered) for (const list of [held, wanted]) list.sort();
    assertSequence(held, wanted, crashes ? 'After a pause and a crash' : 'After a run');
    assert.equal(report.sinks.tested?.written, records.length, 'The sink reports another number as written');
    assert.equal(report.delivered, records.length);
    return report;
  }

  addCase(test, 'the sink holds each value unchanged, and nothing that was filtered or rejected', async (rig) => {
    const records = [
      { id: '007', text: '02134', n: 9007199254740993n },
      { id: 'é/😀 ?', text: 'Amélie said "a,b"\n\tc\\ <&> {{n}} =1+1', n: 9007199254740992n },
      { id: 'long', text: 'word '.repeat(20_000).trim(), n: -1 },
    ];
    const { read, filtered, rejected } = await holding(rig, records, { others: [FILTERED, UNREADABLE] });
    assert.deepEqual({ read, filtered, rejected }, { read: 5, filtered: 1, rejected: 1 });
  });

  addCase(test, 'the sink takes a run with no records', async (rig) => {
    assert.equal((await holding(rig, [])).status, 'completed');
  });

  addCase(test, 'the sink has each record after a pause, a crash and calls that are repeated', async (rig) => {
    const records = numbers(0, size).map((n) => ({ id: `r${n}`, text: 'some words', n }));
    await holding(rig, records, { crashes: true });
  });
}
