import type { Fields, Item, Reject, Row } from '../../core/records.ts';
import { bySource } from './item.ts';
import { keyText } from './key-rules.ts';

/** Each reject of a row up to this size has the row's record. Of a larger row, only the first has. */
const REPEATED_BYTES = 8 * 1024;
const MOST = { rejects: 5000, bytes: 32 * 1024 * 1024 };

export type Rejected = { item: Item; reject: Reject };

/** The rejects since the last checkpoint. A sink may still add to one until its outlet is drained. */
export class Rejects {
  private rows = new Map<Row, Map<string, Rejected>>();
  private count = 0;
  private bytes = 0;

  /** They should be saved before more is read. */
  get areMany(): boolean {
    return this.count > MOST.rejects || this.bytes > MOST.bytes;
  }

  find({ row, part }: Item): Reject | undefined {
    return this.rows.get(row)?.get(part)?.reject;
  }

  add(item: Item, stage: string, reason: string, sinks: string[] | undefined): void {
    const { row, part, id, recordId } = item;
    const { origin, line, index } = row;
    const reject: Reject = { reason, stage, file: origin.file, line, index, format: origin.format, recordId, part, id };
    if (row.key !== undefined) reject.key = row.key;
    if (row.tombstone) reject.tombstone = keyText(row);
    if (sinks) reject.sinks = sinks;
    if (!this.rows.has(row)) this.bytes += row.end - row.start;
    this.rows.set(row, (this.rows.get(row) ?? new Map()).set(part, { item, reject }));
    this.count++;
  }

  /** Gives them up, in source order and with their rows' records. */
  async take(): Promise<Rejected[]> {
    const rows = [...this.rows].sort(([a], [b]) => a.seq - b.seq);
    [this.rows, this.count, this.bytes] = [new Map(), 0, 0];
    const fetched = new Map<Row, Fields>();
    for (const [row] of rows) if (row.origin.fetchOriginal) fetched.set(row, await row.origin.fetchOriginal(row));
    const all = rows.flatMap(([row, parts]) => {
      const own = [...parts.values()].sort((a, b) => bySource(a.item, b.item));
      const repeats = row.end - row.start <= REPEATED_BYTES;
      for (const { reject } of repeats ? own : own.slice(0, 1))
        Object.assign(reject, originalOf(row, fetched.get(row)));
      const rejects = own.map(({ reject }) => reject);
      for (const group of repeats ? rejects.map((reject) => [reject]) : [rejects]) {
        const [first] = group as [Reject];
        if (group.length > 1 || row.replay?.above.has(first.part))
          first.parts = group.flatMap((one) => lacking(row, one));
      }
      return own;
    });
    return all.sort((a, b) => bySource(a.item, b.item));
  }
}

/** A replayed row that fails before it is split still lacks only the parts that it lacked. */
function lacking({ replay }: Row, { part, sinks }: Reject): NonNullable<Reject['parts']> {
  if (!replay?.above.has(part)) return [{ part, sinks }];
  return [...replay.parts].flatMap(([own, before]) => {
    const still = sinks?.filter((sink) => before?.includes(sink) ?? true) ?? before;
    return own.startsWith(`${part}.`) && still?.length !== 0 ? [{ part: own, sinks: still }] : [];
  });
}

function originalOf(row: Row, fetched: Fields | undefined): { record: Fields } | { text: string } {
  if (row.problem === undefined) return { record: fetched ?? row.origin.original(row) };
  return { text: row.origin.text?.(row) ?? row.bytes.toString('utf8', row.start, row.end) };
}
