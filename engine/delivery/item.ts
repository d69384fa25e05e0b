import { hash } from 'node:crypto';
import type { Fields, Item, Row } from '../../core/records.ts';
import type { Reach } from './reach.ts';

/** An item, with what the ledger needs to know of it. */
export class Tracked implements Item {
  record: Fields;
  readonly row: Row;
  readonly lane: string;
  readonly part: string;
  readonly id: string | undefined;
  /** The record that the ledger counts, where this is one sink's copy or part of it. */
  readonly whole: Tracked | undefined;
  /** Of such a record: a sink took it, or refused it. */
  reached = false;
  /** Set where routes may overlap. */
  reach: Reach | undefined;

  constructor(record: Fields, row: Row, lane: string, part: string, id?: string, whole?: Tracked) {
    this.record = record;
    this.row = row;
    this.lane = lane;
    this.part = part;
    this.id = id;
    this.whole = whole;
  }

  get recordId(): string {
    const { row } = this;
    const { origin, index, bytes, start, end } = row;
    row.id ??= hash(
      'sha256',
      `${origin.key}\n${row.key ?? index}\n${origin.text?.(row) ?? bytes.toString('latin1', start, end)}`,
    ).slice(0, 24);
    return row.id + this.part;
  }
}

/** The order of the source. */
export function bySource(a: Item, b: Item): number {
  return a.row.seq - b.row.seq || a.row.index - b.row.index || byPart(a.part, b.part);
}

function byPart(a: string, b: string): number {
  const [left, right] = [a.split('.'), b.split('.')];
  const at = left.findIndex((number, level) => number !== right[level]);
  return at < 0 || at === right.length ? left.length - right.length : Number(left[at]) - Number(right[at]);
}
