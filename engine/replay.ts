import { EVERYTHING, type Need } from '../core/expression.ts';
import { fromJson, type Json, toJson } from '../core/json.ts';
import { type Fields, type Place, type Reject, type Row, rejectedPart } from '../core/records.ts';
import type { Splitter } from '../core/source.ts';

/** Reads files of rejects as the rows that were rejected. */
export function replaying<Split, Position>(files: Splitter<Split, Position>): Splitter<Split, Position> {
  return {
    ...files,
    async *read(split, from, need, leastRows, attempt) {
      for await (const batch of files.read(split, from, EVERYTHING, leastRows, attempt)) {
        const found = [...batch.rows].flatMap((stored, at) => rejectedRows(stored, need).map((row) => ({ row, at })));
        const positionAfter = (count: number): Json => batch.positionAfter?.(found[count]?.at as number);
        yield { ...batch, rows: found.map(({ row }) => row), positionAfter };
      }
    },
  };
}

/** Turns a row of a rejects file into the row that was rejected; or into none, if an earlier one stands for it. */
function rejectedRows(stored: Row, need: Need): Row[] {
  const reject = stored.record as unknown as Reject;
  const { file, format, line, index, record, text, reason, recordId, part } = reject;
  if (record === undefined && text === undefined) return [];
  const bytes = Buffer.from(text ?? toJson(record));
  const original = (): Fields => fromJson(bytes.toString()) as Fields;
  const parts = new Map((reject.parts ?? [reject]).map((one) => [one.part, one.sinks]));
  const above = new Map<string, string[] | undefined>();
  for (const [own, sinks] of parts) {
    for (const { index: end } of own.matchAll(/\./g)) {
      const parent = own.slice(0, end);
      const before = above.has(parent) ? above.get(parent) : [];
      above.set(parent, before && sinks && [...new Set([...before, ...sinks])]);
    }
  }
  return [
    {
      origin: { file, key: file, format, original },
      record: record && respelt(record, format, need),
      problem: record ? undefined : reason,
      ...{ bytes, start: 0, end: bytes.length, line, index, seq: 0, aside: undefined },
      key: reject.key,
      ...(reject.tombstone !== undefined && { tombstone: true, messageKey: Buffer.from(reject.tombstone) }),
      id: recordId.slice(0, recordId.length - part.length),
      replay: { parts, above, place: reject.place ?? 'unknown' },
    },
  ];
}

/** On a replay, the sinks that lack a part of a row. Undefined means all. */
export function sinksLacking({ replay }: Row, part: string): string[] | undefined {
  if (replay === undefined) return undefined;
  const rejected = rejectedPart(replay, part);
  return rejected === undefined ? replay.above.get(part) : replay.parts.get(rejected);
}

/** The place with which a reject is stored. One that is rejected again keeps its first. */
export function placeOfReject({ replay, turn, seq }: Row, unit: number): Place | undefined {
  if (replay === undefined) return { unit, turn: turn ?? seq };
  return replay.place === 'unknown' ? undefined : replay.place;
}

/** A mended pipeline may name a column in another letter case than the one that first read it. */
export function respelt(record: Fields, format: string, need: Need): Fields {
  if (format !== 'csv' && format !== 'xlsx') return record;
  const absent = [...need.fields].filter((field) => !Object.hasOwn(record, field));
  const nameOf = (key: string): string =>
    (need.fields.has(key) ? undefined : absent.find((field) => field.toLowerCase() === key.toLowerCase())) ?? key;
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [nameOf(key), value]));
}
