import { hash } from 'node:crypto';
import type { Session } from './driver.ts';
import { nullKey } from './keys.ts';
import type { Layout } from './layout.ts';
import type { Horizons, Queries } from './queries.ts';
import { allRows, rowEnd } from './rows.ts';

/** What a run reads. */
export type Plan = {
  layout: Layout;
  /** About how many bytes a parent's row takes. */
  rowBytes: number;
  /** Set if the run notes its rows for the next. */
  tracking?: {
    /** This run's folder of notes. */
    folder: string;
    horizons: Horizons;
    /** The run of notes that rows are compared with, and the horizons of their fingerprints. */
    known?: { run: string; horizons: Horizons } | undefined;
  };
};

/** What a published run leaves to the next. */
export type Remembered = {
  run: string;
  /** A hash of the database, the queries and their columns. */
  reads: string;
  horizons: Horizons;
  /** The runs whose notes its own make needless. */
  supersedes: string[];
};

const SAMPLE_ROWS = 20;
const DAY_SECONDS = 86_400;

export const hashOf = (value: unknown): string => hash('sha256', JSON.stringify(value)).slice(0, 32);

export async function refuseNullKeys(session: Session, queries: Queries): Promise<void> {
  for (const column of queries.layout.key)
    if ((await allRows(session.rows(queries.nullKey(column)))).length > 0) throw nullKey(column);
}

export async function rowBytes(session: Session, queries: Queries): Promise<number> {
  let [bytes, rows] = [0, 0];
  for await (const chunk of session.rows(queries.sample(SAMPLE_ROWS))) {
    bytes += chunk.length;
    for (let row = 0; row < chunk.length; row = rowEnd(chunk, row)) rows++;
  }
  return Math.ceil(bytes / rows) || 1;
}

/**
 * A row can change again and keep its `changed`, if both writes fall in one tick of that clock and the second commits
 * later. So rows from a day or two before the latest are compared by all their values. A number counts as seconds.
 */
export async function horizonsOf(session: Session, queries: Queries): Promise<Horizons> {
  const { parent, children } = queries.layout;
  const horizons: Horizons = [];
  for (const [at, { changed }] of [parent, ...children].entries()) {
    const isClock = changed?.kind === 'time' || changed?.kind === 'number';
    const latest = isClock ? (await allRows(session.rows(queries.latest(at, changed))))[0]?.[0] : null;
    const isTime = changed?.kind === 'time';
    const seconds = isTime ? Math.min(Date.parse(`${latest?.slice(0, 10)}`), Date.now()) / 1000 : Number(latest);
    const horizon = (Math.floor(seconds / DAY_SECONDS) - 1) * DAY_SECONDS;
    if (!(horizon > 0 && Number.isSafeInteger(horizon))) horizons.push(null);
    else horizons.push(isTime ? new Date(horizon * 1000).toISOString().slice(0, 10) : String(horizon));
  }
  return horizons;
}
