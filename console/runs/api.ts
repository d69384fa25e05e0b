// What the server and the page say to each other about runs.

import type { Account, Listing, ScheduleState } from '../../core/account.ts';
import type { Progress } from '../../core/progress.ts';
import type { Reject } from '../../core/records.ts';
import type { Report } from '../../core/report.ts';
import type { Diff } from '../../engine/diff/diff.ts';
import type { Tree } from '../tree.ts';

/** Those that a run is started with. The page gets a mask in place of one that may be a secret. */
export type Params = Record<string, string>;

export interface RunSummary extends Omit<Account, 'pipeline' | 'needs' | 'report' | 'progress'> {
  finishedAt: string | undefined;
}

/** Records on each edge of the graph. */
export type Flow = Pick<Progress, 'read' | 'steps' | 'sinks'>;

export interface RunDetail extends RunSummary, Pick<Account, 'needs'>, Pick<Report, 'aggregates' | 'notices'> {
  discarded: number;
  /** It read only what was new. */
  partial: boolean;
  progress:
    | Pick<Progress, 'phase' | 'paused' | 'continuous' | 'units' | 'bytes' | 'stalledSince' | 'retrying'>
    | undefined;
  /** The pipeline to draw: as the run had it, unless there is no `flow`. */
  tree: Tree;
  flow: Flow | undefined;
  /** Whether the file's source, steps or sinks have changed since. That is not known of a run of 0.1.0. */
  edited: 'no' | 'yes' | 'unknown';
}

export interface Listed {
  name: string;
  file: string;
  tree: Tree;
  /** Why it cannot run as it stands. */
  problem: string | undefined;
  /** The open runs, or else the latest. */
  current: RunSummary[];
  /** The last recent run of the feed that failed, unless one with its parameters has ended since. */
  failed: RunSummary | undefined;
  outstandingRejects: number;
}

export interface Overview extends Pick<Listing, 'outstanding'> {
  file: string;
  tree: Tree;
  /** Why it cannot run as it stands. */
  problem: string | undefined;
  /** The run that was asked for; or else the open ones, or the latest. */
  shown: RunDetail[];
  runs: RunSummary[];
  schedule: ScheduleState | undefined;
}

export const STEERINGS = ['pause', 'resume', 'cancel'] as const;
export type Steering = (typeof STEERINGS)[number];

export interface RejectGroup {
  /** It stays the same while the counts change. */
  id: string;
  stage: string;
  reason: string;
  count: number;
}

export interface RejectsPage {
  run: string | undefined;
  /** Those to choose from, the latest first. */
  runs: (Pick<RunSummary, 'startedAt' | 'params' | 'replays'> & { run: string; outstanding: boolean })[];
  total: number;
  /** How many of them are text that could not be parsed, which a replay does not parse again. */
  unparsed: number;
  /** Why they cannot be replayed. */
  barred: string | undefined;
  groups: RejectGroup[];
  /** The group and page that were asked for, or the nearest that there are. */
  group: string | undefined;
  page: number;
  rejects: Reject[];
}

/** A pipeline's latest diff. */
export interface DiffState {
  /** The file's, as it is now. */
  tree: Tree;
  status: 'idle' | 'running' | 'completed' | 'failed' | 'cancelled';
  startedAt?: string;
  params?: Params;
  retrying?: string | undefined;
  error?: string;
  result?: Diff;
  /** The file has changed since, or a run has begun or ended. */
  outdated?: boolean;
}

export const RECENT_RUNS = 10;
export const MOST_RUNS = 1000;
export const REJECTS_PER_PAGE = 25;
export const GROUPS_PER_PAGE = 100;
