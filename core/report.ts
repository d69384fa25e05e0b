import { type Counts, type Misses, noCounts, plus, plusByName, plusEach } from './counts.ts';
import type { Fields } from './records.ts';
import type { Run } from './run.ts';
import type { SinkFigures } from './sink.ts';

/** An aggregate's rows, or where they are if they are too many for Temporal. */
export type AggregateResult = Fields[] | { rows: number; bytes: number; stored: string };

/** The workflow's result, which the store keeps too. */
export interface Report extends Counts {
  pipeline: string;
  workflowId: string;
  /** The run's own id, under which the store keeps its report and rejects. */
  run: string;
  status: 'completed' | 'failed' | 'cancelled' | 'terminated';
  error?: string;
  /** Of a run that did not complete: the records that it had taken to sinks which then published nothing. */
  discarded?: number;
  continuous: boolean;
  params: Record<string, string>;
  /** The run whose rejects this one replayed. */
  replays?: string;
  startedAt: string;
  finishedAt: string;
  /** Records that came out of each top-level step. */
  steps: number[];
  /** Absent from the reports of 0.1.0. */
  misses?: Misses;
  sinks: Record<string, SinkFigures>;
  aggregates: Record<string, AggregateResult>;
  /** Where to look at each sink's result. */
  links: Record<string, string>;
  notices: string[];
  /** Of a stream: when it last published a round. */
  publishedAt?: string;
  /** It had then published all that its source had at this time. */
  caughtUpAt?: string | undefined;
  /** The runs that `then` started. The store's copy lacks them, and only `run` waits for their reports. */
  next?: { pipeline: string; workflowId: string; runId: string; report?: Report | undefined }[];
}

type Lists = 'steps' | 'notices';

/** As the workflow gives it. Temporal's CLI would print an empty list as null, so it is left out. */
export type Trimmed<T> = Omit<T, Lists> & Partial<Pick<Report, Lists>>;

export function trimmed<T extends Pick<Report, Lists>>({ steps, notices, ...rest }: T): Trimmed<T> {
  return { ...rest, ...(steps?.length > 0 && { steps }), ...(notices?.length > 0 && { notices }) };
}

export function untrimmed<T>(value: Trimmed<T>): T {
  return { steps: [], notices: [], ...value } as T;
}

/** What a run has to show so far. */
export interface Ledger extends Pick<Report, 'discarded' | 'publishedAt' | 'caughtUpAt'> {
  counts: Counts;
  steps: number[];
  misses?: Misses;
  sinks: Record<string, SinkFigures>;
  aggregates: Report['aggregates'];
  links: Report['links'];
  notices: string[];
}

export function newLedger(): Ledger {
  return { counts: noCounts(), steps: [], sinks: {}, aggregates: {}, links: {}, notices: [] };
}

/** Adds a unit of the source's records. */
export function plusUnit(
  tally: Ledger,
  { counts, steps, misses }: Pick<Ledger, 'counts' | 'steps' | 'misses'>,
): Ledger {
  return {
    ...tally,
    counts: plus(tally.counts, counts),
    steps: plusEach(tally.steps, steps),
    misses: plusByName(tally.misses, misses),
  };
}

export const NO_FIGURES: SinkFigures = { written: 0, unchanged: 0, deleted: 0, duplicates: 0 };

export function reportOf(
  run: Pick<Run, 'pipeline' | 'workflowId' | 'id' | 'params' | 'replays' | 'startedAt'>,
  tally: Ledger,
  continuous: boolean,
  ending: Pick<Report, 'status' | 'error'>,
): Report {
  const { pipeline, workflowId, id, params, replays, startedAt } = run;
  const { counts, misses = {}, ...figures } = tally;
  const finishedAt = new Date().toISOString();
  const about = { run: id, continuous, params, replays, startedAt, finishedAt };
  return { pipeline, workflowId, ...ending, ...counts, ...figures, misses, ...about };
}

const MOST_NOTICES = 50;
const MOST_ALIKE = 10;
const MORE_NOTICES = 'There were more notices like these.';

/** Notices that end alike are of one kind, and one that comes with every file must not crowd out the others. */
export function mergeNotices(...lists: (readonly string[] | undefined)[]): string[] {
  const all = [...new Set(lists.flatMap((list) => list ?? []))];
  const kinds = new Map<string, number>();
  const kept = all.filter((text) => {
    const kind = text.slice(-20);
    const earlier = kinds.get(kind) ?? 0;
    kinds.set(kind, earlier + 1);
    return earlier < MOST_ALIKE && text !== MORE_NOTICES;
  });
  const shown = kept.slice(0, MOST_NOTICES).map((text) => text.slice(0, 1000));
  return shown.length < all.length ? [...shown, MORE_NOTICES] : shown;
}
