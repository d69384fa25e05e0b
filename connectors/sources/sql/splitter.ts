import type { Attempt } from '../../../core/attempt.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Splitter } from '../../../core/source.ts';
import { compareRange } from './compare.ts';
import type { Database } from './database.ts';
import type { Session } from './driver.ts';
import { collectIfPiledUp } from './garbage.ts';
import { wholeKey } from './keys.ts';
import type { Plan } from './plan.ts';
import type { Key, Queries, Range } from './queries.ts';
import { spoolReader } from './records.ts';
import { allRows } from './rows.ts';
import { findSpool, type Spool, spoolBytes } from './spool.ts';

/** `first` rows came before it when it was cut, and it then had `rows`, unless it is the last. */
export type Cut = Range & { first: number; rows: number };

/** A range's keys are held in memory while it is read. Small ranges come first, so that a small table is shared too. */
const RANGE = { leastRows: 10_000, mostRows: 100_000, bytes: 64 * 1024 * 1024, share: 4 };
const CUTS_A_PAGE = 8;

/** Goes by counting rows, so it does not matter what the keys are or how they are spread. */
export async function cutAfter(session: Session, queries: Queries, last: Cut | undefined, rows: number): Promise<Cut> {
  const [found] = await allRows(session.rows(queries.boundary(last?.through, rows)));
  const through: Key | undefined = found && wholeKey(queries.layout.key, found);
  return { after: last?.through, through, first: last ? last.first + last.rows : 0, rows };
}

export function rangeSplitter(
  database: Database,
  queries: Queries,
  { rowBytes, tracking }: Plan,
  { store, scratch }: RunScope,
  size: number | undefined,
): Splitter<Cut[], [range: number, row: number]> {
  function rowsAfter(last: Cut | undefined): number {
    const growing = size
      ? RANGE.mostRows
      : Math.max((last ? last.first + last.rows : 0) / RANGE.share, RANGE.leastRows);
    return Math.ceil(Math.min(growing, RANGE.mostRows, (size ?? RANGE.bytes) / rowBytes));
  }

  /** The first attempt to save a range settles its rows. Its notes are in place before any of those is delivered. */
  async function spoolOf(range: Cut, { token, signal }: Pick<Attempt, 'token' | 'signal'>): Promise<Spool> {
    const key = `${scratch}/ranges/${range.first}`;
    if (!(await store.stat(key))) {
      await database.withSession(signal, async (session) => {
        const staging = { store, prefix: `${key}-${token}` };
        const comparison = tracking && (await compareRange(session, queries, range, tracking, staging));
        await store.write(key, spoolBytes(session, queries, range, comparison), { exclusive: true });
      });
    }
    const spool = (await findSpool(store, key)) as Spool;
    for (const [part, runs] of Object.entries(spool.notes ?? {}))
      for (const [nth, run] of runs.entries())
        await store.move(run, `${tracking?.folder}/${part}/${range.first}-${nth}`);
    return spool;
  }

  return {
    splits: (after, page, whole, signal) =>
      database.withSession(signal, async (session) => {
        const cuts: Cut[] = [];
        let last = after as Cut | undefined;
        do {
          last = await cutAfter(session, queries, last, rowsAfter(last));
          cuts.push(last);
        } while (last.through && (whole || cuts.length < Math.min(4 * (page + 1), CUTS_A_PAGE)));
        return { splits: whole ? [cuts] : cuts.map((cut) => [cut]), next: last.through && last };
      }),
    label(cuts) {
      const [{ first }, last] = [cuts[0] as Cut, cuts.at(-1) as Cut];
      return `${database.name}, rows ${first + 1} to ${last.through ? last.first + last.rows : 'the end'}`;
    },
    async *read(cuts, [start, row] = [0, 0], need, _, attempt) {
      const read = spoolReader(queries, need, database.name);
      for (const [nth, cut] of cuts.entries().drop(start)) {
        for await (const batch of read(await spoolOf(cut, attempt), cut.first, nth === start ? row : 0)) {
          const positionAfter = (count: number): number[] => [nth, batch.position - batch.rows.length + count];
          collectIfPiledUp();
          yield { ...batch, position: [nth, batch.position], positionAfter };
        }
      }
    },
  };
}
