import { Fault, messageOf } from '../../core/faults.ts';
import { fromJson, type Json, toJson } from '../../core/json.ts';
import { LazyRows } from '../../core/lazy-rows.ts';
import { LIMITS } from '../../core/limits.ts';
import { type Fields, isFields, type Origin, type Row, type Rows } from '../../core/records.ts';
import { checkedRecord } from '../steps/script-results.ts';
import type { Calls } from './calls.ts';

export interface Page<Position = Json> {
  /** One that is no object, or that JSON cannot hold, becomes a reject. */
  records: readonly unknown[];
  /** Reading from here gives exactly the records after these. Without it, they may have to be read again. */
  position?: Position | null | undefined;
}

/** A page whose records are JSON texts. A reject is the list of its reason and its text. */
export interface Lines {
  lines: string[];
  position: Json;
}

const EMPTY = Buffer.alloc(0);

/** Takes the pages of one call to a plug-in's `read`, which began at `from`, and checks them. */
export async function* linesOf(name: string, calls: Calls, read: () => unknown, from: Json): AsyncIterable<Lines> {
  const wrong = (problem: string): Fault => new Fault('permanent', `${name} ${problem}`);
  const pages = (await calls.make(read)) as AsyncIterator<Page> | undefined;
  if (typeof pages?.next !== 'function') throw wrong('must be a generator. Write: async *read(settings) { … }');
  let [last, still] = [toJson(from), 0];
  try {
    for (;;) {
      const { done, value: page } = await calls.make(() => pages.next());
      if (done && page !== undefined) throw wrong('returned a value, which would be lost. Yield it.');
      if (done) return;
      if (!Array.isArray(page?.records)) throw wrong('must yield { records, position }, with a list of records.');
      const position = toJson(page.position ?? undefined);
      const hasMoved = position !== undefined && position !== last;
      still = hasMoved || position === undefined ? 0 : still + 1;
      if (still > LIMITS.idlePages) throw wrong(`gave the same position for ${LIMITS.idlePages} pages in a row.`);
      if (hasMoved) last = position;
      const lines = Array.from(page.records, (record) => lineOf(record, name));
      yield { lines, position: hasMoved ? (fromJson(position) as Json) : undefined };
    }
  } finally {
    // A generator that hangs would never answer.
    if (!calls.signal.aborted) await calls.make(() => pages.return?.()).catch(() => undefined);
    calls.end();
  }
}

function lineOf(record: unknown, name: string): string {
  let line: string;
  try {
    if (!isFields(record)) throw new Error(`${name} gave something that is no record`);
    line = toJson(checkedRecord(record, name));
  } catch (error) {
    line = toJson([messageOf(error), textOf(record)]);
  }
  if (Buffer.byteLength(line) <= LIMITS.recordBytes) return line;
  throw new Fault('permanent', `${name} gave a record that is larger than ${LIMITS.recordBytes / 2 ** 20} MB.`);
}

function textOf(value: unknown): string {
  try {
    return toJson(value) ?? String(value);
  } catch {
    return '';
  }
}

/** The rows of some `Lines`, of which the first is the feed's record number `first`, from 0. */
export function rowsOf(source: string, lines: string[], first: number): Rows {
  const original = ({ aside }: Row): Fields => fromJson(aside as string) as Fields;
  const origin: Origin = { file: source, key: source, format: 'json', original, text: ({ aside }) => aside as string };
  function rowAt(at: number): Row {
    const [line, index] = [lines[at] as string, first + at];
    const value = fromJson(line) as Fields | [string, string];
    const [record, problem, aside] = Array.isArray(value) ? [undefined, ...value] : [value, undefined, line];
    return {
      origin,
      record,
      problem,
      bytes: EMPTY,
      start: 0,
      end: line.length,
      line: index + 1,
      index,
      seq: index,
      aside,
    };
  }
  return new LazyRows(rowAt, lines.length);
}
