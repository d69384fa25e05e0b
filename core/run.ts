import type { Storage } from './storage.ts';

/** Names a run in every call between the workflow and its activities. */
export interface Run {
  /** Unique, in order of time, and fit for a name: `20270102T173453-9f3c2a1b`. */
  id: string;
  workflowId: string;
  /** Temporal's id for the workflow's first history. Absent from the runs of 0.1.0. */
  runId?: string | undefined;
  pipeline: string;
  /** Tells the pipeline from others of its name, and outlasts a move or a new name. */
  pipelineId?: string | undefined;
  /** The pipeline's first name, under which the store keeps its runs. Absent, it is `pipeline`. */
  folder?: string | undefined;
  /** A hash for whose output this is. Absent, it is made of `pipeline` and the parameters. */
  owner?: string | undefined;
  /** The hash under which the store holds the pipeline as it was when the run began. */
  pin: string;
  /** Tells whether a file still has the source, steps and sinks that the run counted. Absent from the runs of 0.1.0. */
  graph?: string | undefined;
  /** Those that the run was started with. */
  params: Record<string, string>;
  startedAt: string;
  /** The run whose rejects this one replays. A replay only adds: it deletes, replaces and swaps nothing. */
  replays?: string | undefined;
  /** Lifts the guards: against shrinking, against repeats, and against a replay that may replace newer records. */
  force?: boolean | undefined;
  /** Forgets where the last run ended. */
  fresh?: boolean | undefined;
}

/** For a source that keeps its position outside the store, under the pipeline's name. */
export interface Reader {
  /** To be saved with the position. */
  note: string;
  /** Set this reader's position apart, where the one under the plain name is another's. A new one takes the first. */
  suffixes: string[];
  /** Whether the position with this note is this run's to go on from. Undefined if that cannot be told. */
  owns(note: string): boolean | undefined;
}

/** A run, as a source or sink sees it. */
export interface RunScope {
  run: Run;
  /** The source is a stream, so no pass can be made twice. */
  stream: boolean;
  /** The source is a stream, or reads only what is new. A sink must not replace or delete what earlier runs wrote. */
  partial: boolean;
  /** The source may leave out rows that have not changed: see `PublishContext.keptRows`. */
  incremental: boolean;
  /** 16 hexadecimal digits that stand for the run's owner and this sink. A sink marks its output with ten or more. */
  tag: string;
  /** Of a sink that takes `rejects`, or an aggregate's results, in place of the records. */
  from?: string | undefined;
  reader: Reader;
  /** Whether any run of this pipeline has marked output with the tag. */
  wrote(tag: string): Promise<boolean>;
  store: Storage;
  /** This connector's folder in the store for this run. It is removed when the run ends, unless a stream remembers. */
  scratch: string;
  /** This connector's folder in the store for all of the owner's runs. It keeps that tidy itself. */
  cache: string;
  /** This connector's folder in the history of one of the pipeline's runs. It stays as long as that run's rejects. */
  keptBy(runId: string): string;
}
