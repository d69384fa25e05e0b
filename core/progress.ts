import { type Counts, minus, plus, plusByName, plusEach } from './counts.ts';
import type { Checkpoint } from './protocol.ts';
import type { Fields } from './records.ts';

export type Phase = 'plan' | 'wait' | 'fetch' | 'unzip' | 'prepare' | 'survey' | 'load' | 'finish' | 'done';

/** The answer to the `progress` query. It covers the units that have ended or stopped; heartbeats hold the rest. */
export interface Progress extends Counts {
  pipeline: string;
  run: string | undefined;
  phase: Phase;
  paused: boolean;
  continuous: boolean;
  retrying?: string | undefined;
  /** Since when it has made no progress, once that has been too long. */
  stalledSince?: string | undefined;
  /** The workflow whose lock it waits for. */
  waitsFor?: string | undefined;
  /** A stream has read all that its source has. */
  caughtUp?: boolean | undefined;
  files: number;
  /** Of the current pass. `total` grows while the input is being split. */
  units: { done: number; total: number };
  bytes: { done: number; total: number };
  /** When the load would have begun, in milliseconds, had it never been paused. */
  loadingSince?: number | undefined;
  /** Records a second since then. */
  rate: number;
  /** Records that have come out of each top-level step. */
  steps: number[];
  /** Records that each sink has taken. */
  sinks: Record<string, number>;
  /** How many of those are yet to be published, for each sink that shows nothing until then. */
  staged?: Record<string, number>;
  /** The groups so far, while they are few enough for workflow state. */
  aggregates: Record<string, Fields[]>;
  notices: string[];
}

export interface Observation {
  /** Absent while no worker answers. */
  progress: Progress | undefined;
  /** Changes whenever an activity ends, or a unit makes a checkpoint. */
  pulse: string;
  /** It is at a stage that has no measure, and has met no fault there. A request that hangs would become one. */
  isBusy: boolean;
}

/** What a unit adds to a run's progress. */
export type Advance = Pick<Checkpoint, 'counts' | 'steps' | 'bytes' | 'sinks'>;

/** Adds what a unit has done up to a checkpoint, from an earlier one that the progress covers already. */
export function advanced<T extends Omit<Progress, 'aggregates'>>(progress: T, to: Advance, from?: Advance): T {
  const { read, expanded, delivered, filtered, rejected, bytes, staged = {} } = progress;
  const taken = minus(to.sinks, from?.sinks);
  return {
    ...progress,
    ...plus({ read, expanded, delivered, filtered, rejected }, minus(to.counts, from?.counts)),
    steps: plusEach(
      progress.steps,
      to.steps.map((count, at) => count - (from?.steps[at] ?? 0)),
    ),
    sinks: plusByName(progress.sinks, taken),
    staged: plus(staged, taken),
    bytes: { ...bytes, done: bytes.done + to.bytes - (from?.bytes ?? 0) },
  };
}

export function rateOf({ read, paused, loadingSince }: Pick<Progress, 'read' | 'paused' | 'loadingSince'>): number {
  const seconds = paused || loadingSince === undefined ? 0 : (Date.now() - loadingSince) / 1000;
  return seconds > 0 ? Math.round(read / seconds) : 0;
}

const DOING: Record<Phase, string> = {
  plan: 'Planning',
  wait: 'Waiting for another run',
  fetch: 'Fetching',
  unzip: 'Opening the files',
  prepare: 'Preparing the destinations',
  survey: 'Finding the types of new fields',
  load: 'Loading',
  finish: 'Publishing',
  done: 'Done',
};

/** For people. Only an archive that is being extracted has bytes to show in `unzip`. */
export function doing({ phase, bytes }: Pick<Progress, 'phase' | 'bytes'>): string {
  return phase === 'unzip' && bytes.done > 0 ? 'Unzipping' : DOING[phase];
}
