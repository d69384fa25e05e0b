import type { Counts } from './counts.ts';
import type { Progress } from './progress.ts';
import type { Report } from './report.ts';

/** One run, as the commands and the console show it, however it began and ended. */
export interface Account extends Counts, Pick<Report, 'pipeline' | 'workflowId' | 'params' | 'replays' | 'startedAt'> {
  /** Its id in the store, once it has one. */
  run: string | undefined;
  /** `unfinished`: it has no report, and Temporal cannot say why. */
  status: Report['status'] | 'running' | 'unfinished';
  /** The same, but that it says more of an open run. */
  state: Account['status'] | 'waiting' | 'paused' | 'stalled' | 'cancelling' | 'no worker';
  error?: string | undefined;
  /** To its own history in Temporal's web UI. */
  link: string | undefined;
  /** By sink, how many of its records the destination has. */
  published: Record<string, number>;
  /** Its rejects that no replay or later run has taken care of. */
  outstandingRejects: number;
  /** The command that would give it a worker, while none answers. */
  needs?: string | undefined;
  report?: Report | undefined;
  progress?: Progress | undefined;
}

export interface Listing {
  /** The latest first; and past the limit, those that are open. */
  runs: Account[];
  /** All runs that have outstanding rejects, however old. */
  outstanding: { run: string; rejects: number }[];
}

export const totalOf = (outstanding: Listing['outstanding']): number =>
  outstanding.reduce((sum, { rejects }) => sum + rejects, 0);

/** The open runs, of which the one that is writing comes first; or with none, the latest. */
export function current(runs: Account[]): Account[] {
  const isIdle = ({ progress }: Account): number => Number(progress === undefined || progress.phase === 'wait');
  const open = runs.filter(({ status }) => status === 'running');
  return open.length > 0 ? open.sort((a, b) => isIdle(a) - isIdle(b)) : runs.slice(0, 1);
}

export interface ScheduleState {
  /** The file and Temporal differ in this way. */
  drift: 'not applied' | 'changed' | 'removed' | undefined;
  next?: string | undefined;
  paused?: boolean;
  taskQueue?: string;
}
