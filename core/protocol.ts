// What the workflow and its activities say to each other. Open workflows' histories hold all of it.
import type { Operation } from './aggregate.ts';
import type { Counts, Misses } from './counts.ts';
import type { InlineOrStored } from './documents.ts';
import type { Json } from './json.ts';
import type { Progress } from './progress.ts';
import type { Ledger, Report } from './report.ts';
import type { Run } from './run.ts';
import type { Share } from './settings.ts';
import type { WriterContext } from './sink.ts';

export const DEFAULT_TASK_QUEUE = 'penstock';

/** Units of files have a queue of their own, from which a worker takes only as many as it has cores for. */
export const unitQueue = (taskQueue: string): string => `${taskQueue}-units`;

/** Opens the name of the task queue that `penstock run` makes for one run. */
export const OWN_QUEUE_PREFIX = 'penstock-run-';

export const HEARTBEAT_TIMEOUT_MS = 6000;

/** The search attribute that holds a run's pipeline, where the namespace has it. */
export const PIPELINE_ATTRIBUTE = 'PenstockPipeline';

/** What a kind of fault is called in Temporal. */
export const FAILURE_TYPES = {
  transient: 'PassingFault',
  permanent: 'PermanentFault',
  pipeline: 'InvalidPipeline',
} as const;

/** Opens the name of a console's task queue. */
export const CONSOLE_QUEUE_PREFIX = 'penstock-console-';

/** In a lock's memo. */
export interface LockHolder {
  workflowId: string;
  firstRunId: string;
}

export interface IngestInput {
  pipeline: string;
  params?: Record<string, string | number | boolean>;
  /** Replay the oldest outstanding rejects, or those of the run with this id, in place of reading the source. */
  replay?: boolean | string;
  /** Lifts the guards against shrinking, for this run. */
  force?: boolean;
  /** Forgets where the last run ended, and reads the source from its start. */
  fresh?: boolean;
}

export interface AggregatePlan {
  by: string[];
  values: Record<string, Operation>;
  windowed: boolean;
  /** Some sink takes its results. */
  emits: boolean;
}

export interface Plan {
  run: Run;
  /** The pipeline file's path on the worker that planned the run. */
  path?: string;
  source: 'files' | 'stream';
  endless: boolean;
  captures: boolean;
  /** Workflow ids, in the order in which they are taken. */
  locks: string[];
  aggregates: Record<string, AggregatePlan>;
  parallel: number;
  maxRejects: Share | undefined;
  summary: string;
  /** The folder of the worker that planned the run. */
  root?: string;
  /** The sinks that show nothing until they publish. */
  staging?: string[];
  timeoutMs?: number | undefined;
  notify?: Notify | undefined;
  /** What to start once the run has completed. */
  next?: NextRun[];
}

export interface NextRun {
  input: IngestInput;
  /** Tells it from the runs of namesakes, and from those with other parameters. */
  key: string;
}

export const EVENTS = ['failed', 'stalled', 'completed', 'rejects'] as const;
export type RunEvent = (typeof EVENTS)[number];

/** What the workflow knows of `notify`. The webhook is a secret, which only a worker reads. */
export interface Notify {
  events: RunEvent[];
  stalledAfter?: number | undefined;
}

export const STALLED_AFTER_MS = 600_000;

/** A run that is stalled has no report yet, and gives its progress. */
export type Notification = { pipeline: string; workflowId: string; runId: string; params?: IngestInput['params'] } & (
  | { event: Exclude<RunEvent, 'stalled'>; report: Report }
  | { event: 'stalled'; report: Omit<Progress, 'aggregates'> }
);

/** How a run was begun. */
export interface Beginning {
  input: IngestInput;
  id: string;
  workflowId: string;
  runId?: string;
  startedAt: string;
  taskQueue?: string;
}

/** A list of inputs in the store. `from` is the aggregate whose results they are. */
export interface Manifest {
  key: string;
  files: number;
  bytes: number;
  from?: string | undefined;
  /** The unit of a stream after which they came. */
  round?: number | undefined;
  notices: string[];
}

export interface UnitRef {
  unit: number;
  page: number;
  label: string;
}

/** How far a unit has come. Every sink has confirmed all that lies before it. */
export interface Checkpoint {
  counts: Counts;
  /** Records that have come out of each top-level step. */
  steps: number[];
  misses?: Misses;
  bytes: number;
  /** Records that each sink has taken. */
  sinks: Record<string, number>;
  /** The position and the sinks' states. */
  state: InlineOrStored<Json>;
}

export interface Receipt {
  unit: number;
  checkpoint: Checkpoint;
}

/** The receipts of a pass, in unit order: some pages in the store, then these. */
export interface Receipts {
  name: string;
  pages: number;
  latest: Receipt[];
}

/** Each sink's plan. */
export type Plans = Record<string, Json>;

/** What the workflow has merged of an aggregate: the units before `through`. */
export interface Merged {
  groups: string;
  through: number;
}

export interface LoadResult {
  /** `stopped`: told to end early. `survey`: a sink must see all the records first. `ended`: a stream has no more. */
  outcome: 'done' | 'stopped' | 'survey' | 'ended';
  checkpoint: Checkpoint | undefined;
  /** Aggregates' groups, where they are small. */
  partials: Record<string, string>;
  /** A window has closed. */
  emits?: boolean;
  /** When a stream last had no more to give. */
  caughtUpAt?: number | undefined;
}

export interface Publication {
  run: Run;
  plans: Plans;
  tally: Ledger;
  /** Those of the source's records first, then those of aggregates' results. */
  receipts: Receipts[];
}

export interface Resend {
  /** The store's list of the units that sinks want again. */
  resend: string;
  /** The aggregates whose results are among them. */
  from?: string[];
}

/** Every activity that does the engine's work. Each may be repeated. */
export interface Tasks {
  plan(args: Beginning): Plan;
  /** Reports a run that ended before it had a plan. */
  refuse(args: Beginning & Pick<Report, 'status' | 'error'>): { report: Report; notify: Notify | undefined };
  /** Calls the pipeline's webhook, if it asks for the event. */
  send(args: Notification & { link?: string | undefined; key: string }): undefined;
  fetch(args: { run: Run }): { key: string; label: string; changesOnly?: boolean };
  unzip(args: { run: Run; key: string }): Manifest;
  prepare(args: { run: Run; manifest?: Manifest }): {
    plans: Plans;
    start?: Checkpoint | undefined;
    notices?: string[];
  };
  /** With `only`, just the units listed under that key. */
  split(args: { run: Run; manifest: Manifest; page: number; only?: string | undefined }): {
    units: UnitRef[];
    last: boolean;
  };
  load(args: {
    run: Run;
    plans: Plans;
    manifest: Manifest;
    unit: Omit<UnitRef, 'label'>;
    pass: WriterContext['pass'];
    only?: string | undefined;
    resume?: Checkpoint | undefined;
  }): LoadResult;
  /** Reads a stream for a while, from where the unit before ended. With `drain` it reads nothing more. */
  follow(args: {
    run: Run;
    plans: Plans;
    unit: number;
    after: Checkpoint;
    resume?: Checkpoint | undefined;
    drain?: boolean;
  }): LoadResult;
  capture(args: { run: Run }): undefined;
  archive(args: { run: Run; name: string; page: number; receipts: Receipt[] }): undefined;
  adapt(args: { run: Run; plans: Plans; receipts: Receipts; from: string | undefined }): Plans;
  aggregate(args: { run: Run; receipts: Receipts; merged: Record<string, Merged>; final: boolean }): {
    results: Report['aggregates'];
    manifests: Manifest[];
  };
  /** Publishes one unit of a stream. */
  publish(args: Publication & Pick<LoadResult, 'caughtUpAt'>): Ledger;
  /** Publishes and reports, unless some units must be sent again first. `resent` counts the times that they were. */
  finish(args: Publication & { resent: number }): { report: Report } | Resend;
  abandon(
    args: Publication & {
      status: 'failed' | 'cancelled';
      error?: string | undefined;
      blamesRejects: boolean;
      /** It was stopped by its `timeout`, and not by a fault. */
      timedOut?: boolean;
      /** A stream's round that was under way. */
      round?: number | undefined;
      hadTurn: boolean;
    },
  ): Report;
}
