import type { Json } from './json.ts';

/** A record. Its keys are data: `__proto__` is a key like any other (see `put`). */
export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return isNested(value) && !Array.isArray(value) && !(value instanceof Date);
}

/** An object or an array. A number that keeps its digits is neither, though JavaScript calls it an object. */
export function isNested(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !(value instanceof Number);
}

/** A deep copy of a record's value. `structuredClone` would round the numbers that keep their digits. */
export function copyOf<T>(value: T): T {
  if (!isNested(value)) return value;
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (Object.getPrototypeOf(value) !== Object.prototype) return structuredClone(value);
  const copy: Fields = {};
  for (const name of Object.keys(value)) put(copy, name, copyOf((value as Fields)[name]));
  return copy as T;
}

/** V8 keeps a long substring as a view of its parent, here a whole chunk of input. Joining makes it a copy. */
export function detached<T>(value: T): T {
  return typeof value === 'string' && value.length > 12 ? ([value[0], value.slice(1)].join('') as T) : value;
}

/** Sets a field whose name came from the input. */
export function put(record: Fields, name: string, value: unknown): void {
  if (name !== '__proto__') record[name] = value;
  else Object.defineProperty(record, name, { value, enumerable: true, writable: true, configurable: true });
}

/** A field's name as the key of an object literal, in code that we compile. */
export function keySource(name: string): string {
  return name === '__proto__' ? '["__proto__"]' : JSON.stringify(name);
}

/** `Row.key`, of a key's values as text: several have bars between them. */
export function rowKey(values: string[]): string {
  return values.length === 1 ? (values[0] as string) : values.map((one) => one.replace(/[\\|]/g, '\\$&')).join('|');
}

/** The file or message that rows came from. */
export interface Origin {
  /** What users see: `meta.file`, and the place of a reject. Never a secret or an absolute path. */
  file: string;
  /** With a row's index and text, this makes `meta.recordId`. The same whenever this input is read again. */
  key: string;
  /** The format's name. */
  format: string;
  /** The row's record with all its fields, as it was before any step. */
  original(row: Row): Fields;
  /** Set where `original` lacks fields that have yet to be read. */
  fetchOriginal?: ((row: Row) => Promise<Fields>) | undefined;
  /** The dotted paths whose type allows a fraction, whatever today's values are. */
  fractional?: readonly string[];
  /** Set where rows have no bytes of their own. */
  text?(row: Row): string;
}

/** Where a row stood in the run that read it from the source. */
export interface Place {
  unit: number;
  /** Rises from row to row within the unit. */
  turn: number;
}

/** One record as it was read, or one stretch of input that should have been a record. */
export interface Row {
  origin: Origin;
  /** Undefined when `problem` says why there is none. Steps may change it. */
  record: Fields | undefined;
  problem: string | undefined;
  /** `bytes[start..end)` is the row's own text, in UTF-8. */
  bytes: Buffer;
  start: number;
  end: number;
  /** The line on which it starts, from 1. */
  line: number;
  /** How many rows of its origin come before it. */
  index: number;
  /** Its place in its lane: see `Batch.lane`. */
  seq: number;
  /** Its place in its unit, where `seq` is not that because the source has lanes. */
  turn?: number;
  /** Whatever the parser needs to read the row again. */
  aside: unknown;
  /** What tells it from the source's other rows in every run, if the source has a `key`. */
  key?: string | undefined;
  /** The key of its message, where messages have keys. */
  messageKey?: Buffer | undefined;
  /** It holds no record, and says that the one with its message's key is gone. */
  tombstone?: boolean;
  /** Its part of `meta.recordId`, once that has been asked for. */
  id?: string | undefined;
  replay?: {
    /** The parts of the row that were rejected, each with the sinks that lack it (all, if undefined). */
    parts: ReadonlyMap<string, string[] | undefined>;
    /** The parts that those came from, each with the sinks that lack any of them. */
    above: ReadonlyMap<string, string[] | undefined>;
    /** For a sink that must not let it replace a later record. */
    place: Place | 'unknown';
  };
}

/** A row for input that holds no record, and that no parser has put out. */
export function problemRow(origin: Omit<Origin, 'original'>, problem: string, bytes: Buffer): Row {
  const place = { start: 0, end: bytes.length, line: 1, index: 0, seq: 0 };
  return { origin: { ...origin, original: () => ({}) }, record: undefined, problem, bytes, ...place, aside: undefined };
}

/** An array, or a table that makes a row only when it is asked for one, and then a new one each time. */
export interface Rows extends Iterable<Row> {
  readonly length: number;
  at(index: number): Row | undefined;
  slice(start?: number, end?: number): Rows;
}

export interface Batch {
  rows: Rows;
  /** Reading from here gives exactly the rows after these. */
  position: Json;
  /** The position after so many of the rows, if there is one. With it, a slow pipeline makes checkpoints inside the batch. */
  positionAfter?(count: number): Json;
  /**
   * Within a lane, `Row.seq` never falls, and a retry gives each row the same `seq` again; rows that share a `seq`
   * share a batch. A source whose rows come again in the same order leaves this out, and the engine numbers them.
   * One that cannot promise any order names a lane that no other attempt uses.
   */
  lane?: string;
  /** Input bytes that these rows took, for the progress bar. */
  bytes?: number;
  /** Field names in the input, also those that were not wanted. */
  names?: readonly string[];
  notices?: readonly string[];
  /** Names a file that was passed over, or could not be read to its end. */
  unread?: string;
  /** The rows were delivered before in a wrong order. They go only to sinks that keep one record an id, and are not counted. */
  resent?: boolean | undefined;
  /** The source has nothing more for now, so sinks should not hold records back. */
  caughtUp?: boolean;
  /** Called once every sink has the rows and Temporal has a checkpoint past them. */
  confirm?(): void | Promise<void>;
  /** The same batch with fresh rows, so that a retry need not ask the source. One that `forgets` gives it with any rows. */
  again?(): Batch;
}

/** A record on its way through the steps to a sink. */
export interface Item {
  record: Fields;
  readonly row: Row;
  readonly lane: string;
  /** Which of the records made from the row this is: '' for the row itself, else `.0`, `.1`, `.1.0` and so on. */
  readonly part: string;
  /** The pipeline's `id`, as text, once the top-level steps have run. Undefined if the record has none. */
  readonly id: string | undefined;
  /** Computed on first use. */
  readonly recordId: string;
}

export interface Reject {
  reason: string;
  /** `read`, a step such as `steps[2].map`, `id`, or a sink such as `sinks.search`. */
  stage: string;
  file: string;
  line: number;
  index: number;
  format: string;
  recordId: string;
  part: string;
  /** The pipeline's `id`, where it is known. */
  id?: string;
  /** Its row's. */
  key?: string;
  /** Only a stored reject has one, and an old one may not. */
  place?: Place | undefined;
  /** The sinks that lack the record. Absent if it reached none. */
  sinks?: string[];
  /** The record before any step; or, if it could not be parsed, its text. Of a large row, only the first reject has it. */
  record?: Fields;
  text?: string;
  /** The key of a tombstone, which has no record. */
  tombstone?: string | undefined;
  /** What a replay of this record is to deliver, where that is not just `part` to `sinks`. */
  parts?: Pick<Reject, 'part' | 'sinks'>[];
}

/** The rejected part that `part` is, or is a part of. */
export function rejectedPart({ parts }: NonNullable<Row['replay']>, part: string): string | undefined {
  for (let end = part.length; end > 0; end = part.lastIndexOf('.', end - 1)) {
    if (parts.has(part.slice(0, end))) return part.slice(0, end);
  }
  return parts.has('') ? '' : undefined;
}
