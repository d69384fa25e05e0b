import type { Attempt } from './attempt.ts';
import type { Code } from './code.ts';
import type { Need } from './expression.ts';
import type { Json } from './json.ts';
import type { Item } from './records.ts';
import type { Run, RunScope } from './run.ts';
import type { Share } from './settings.ts';

/** A record in the form in which a sink sends it. */
export interface Entry {
  /** About how many bytes it takes. */
  size: number;
  /** Only entries with the same route are sent together: a shard, say. */
  route?: string;
}

export interface Refusal {
  /** Into the entries of that `send`. */
  index: number;
  reason: string;
}

/** Thrown by `encode` when the sink must see all of the run's records before it can take this one. */
export class SurveyNeeded extends Error {}

/** Writes one unit for one attempt. The delivery loop owns batching, back-pressure, retries and counting. */
export interface Writer {
  /** Whether its calls may be repeated after a transient Fault. If not, it is opened anew at the last checkpoint. */
  readonly repeatable: boolean;
  /** For one that gathers records by itself: called between batches, to save them if they are too many to hold. */
  spill?(): Promise<void>;
  /**
   * Called with no other call under way. Makes all that it was given outlast this process, and returns the state with
   * which a later attempt goes on from here. Unless `flush` is set it may hold records back, saved in the store.
   * A unit's last state is its output. It may enter Temporal: no records, secrets or settings.
   */
  seal(flush: boolean): Promise<Json>;
  /** Lets go of connections and files. What was not sealed is forfeit. */
  close(): Promise<void>;
}

/** A writer that is given its entries in batches. */
export interface BatchWriter<E extends Entry = Entry> extends Writer {
  /** The largest `send`, and how many may be under way. With a concurrency of 1, entries keep their order. */
  readonly limits: { records: number; bytes: number; concurrency: number };
  /**
   * Called in source order. A throw rejects the record, unless it is a Fault or SurveyNeeded. Undefined means that
   * there is nothing to send, and the record counts as delivered. It must not keep or change `item.record`.
   */
  encode(item: Item): E | undefined;
  /** Resolves once the destination has every entry but those it refused. */
  send(entries: E[]): Promise<Refusal[]>;
}

export interface WriterContext {
  scope: RunScope;
  /** What `prepare` or `adapt` returned. */
  plan: Json;
  /** Units are numbered in source order. A stream is a series of them, each begun when the last is published. */
  unit: number;
  /** The same for all attempts that may be given the same `lane` and `seq`, and for no others. Fit for a name. */
  sequence: string;
  /** From the `seal` of the checkpoint that this attempt resumes. */
  state: Json;
  /**
   * - `load`: the usual.
   * - `survey`: write nothing; the output says what was seen, and goes to `adapt`.
   * - `resend`: send only what `review` asked for. Nothing is counted.
   */
  pass: 'load' | 'survey' | 'resend';
  attempt: Pick<Attempt, 'token' | 'signal' | 'assertLive'>;
}

/** The outputs that Temporal accepted, in unit order. Whatever else attempts left behind is to be ignored. */
export type Outputs = { unit: number; state: Json }[];

/** What the engine has found out before a run writes. */
export interface Preparation {
  /** Other tags in the destination whose output is this run's to replace. */
  inherited: string[];
  /** The feed has so few records, or such other fields than the last, that it may be an error message. */
  suspect: boolean;
  /** A folder in the store that the runs which go on from one position share. They give a row one `lane` and `seq`. */
  lasting?: string | undefined;
}

export interface SurveyContext extends Pick<PublishContext, 'scope' | 'plan' | 'outputs' | 'attempt'> {
  /** Records that the survey rejected. */
  rejected: number;
}

export interface PublishContext {
  scope: RunScope;
  plan: Json;
  outputs: Outputs;
  /** Records that the sink took and did not refuse, those with nothing to send included. */
  accepted: number;
  /** The size of the whole feed, whichever sinks it went to, and of the one that the sink's output was made from. */
  feed: { records: number; before: number | undefined };
  /** The source may have missed records, so one that the feed lacks has not surely left it. */
  hasGaps?: boolean;
  /** The ids, a batch at a time, of the rejects that this sink lacks; undefined for one whose id is not known. */
  rejectedIds(): AsyncIterable<(string | undefined)[]>;
  /**
   * Of an incremental run: the rows whose records are to stay, though the run has not brought them. Those are the
   * unchanged ones, as runs of notes of their keys; and by their keys, the rejected ones whose ids are not known.
   */
  keptRows?(): Promise<{ unchanged: string[]; rejected: AsyncIterable<string[]> }>;
  /** The source has ended and the run is healthy. False for each unit of a stream that goes on. */
  final: boolean;
  attempt: Attempt;
}

export interface SinkFigures {
  written: number;
  unchanged: number;
  deleted: number;
  duplicates: number;
}

export interface Published extends Partial<SinkFigures> {
  notices?: string[];
  /** Where to look at the result. */
  link?: string;
  /** After an incremental run: the least that `Sink.holds` should give. Without it, the next run reads every row. */
  holds?: number | undefined;
}

/** A value that is absent is undefined, and a long one is shortened. */
export type FieldChange = { name: string; old: unknown; new: unknown };
export type DocumentChange = { id: string; fields: FieldChange[] };

/** The documents that a run would leave otherwise than it found them. */
export interface Changes {
  added: number;
  changed: number;
  removed: number;
  samples: Record<'added' | 'changed' | 'removed', DocumentChange[]>;
}

/** For one run of `penstock diff`, in one thread. */
export interface DryRun {
  /** It does and counts all that the real one would, and changes nothing but the store. */
  sink: Sink;
  /** Of what it leaves out. */
  notices: string[];
  /** Once that has published. It gives so many samples of each kind, whose texts have been through `redact`. */
  changes(samples: number, redact: (text: string) => string, signal: AbortSignal): Promise<Changes>;
}

export interface SinkFiles {
  /** A path or a URL. */
  folder: string;
  extension: string;
}

/** A destination. Any call may be repeated after a crash, on another worker, and must then give the same result. */
export interface Sink {
  /** Its host and name, with no credentials. Runs of a pipeline that share a destination take turns. */
  readonly destination: string;
  /** Set if it writes files. */
  readonly files?: SinkFiles | undefined;
  /** It deletes what a run does not bring, and so refuses one that is only a part of the feed. */
  readonly needsWholeFeed?: boolean;
  /** It keeps one record an id. A record with no `id` is rejected, where other sinks fall back on `recordId`. */
  readonly needsId?: boolean;
  /** It deletes the `id` of an item whose row is a `tombstone`, which has an empty record. For other sinks that is a reject. */
  readonly takesTombstones?: boolean;
  /** Fields that its settings name. */
  readonly reads?: Need;
  /** If its output is not seen until `publish`: how many milliseconds a stream's records may wait for that. */
  readonly roll?: number;
  /** Whether nothing that it takes in this run is seen until `publish`. */
  stages?(run: Run): boolean;
  /** Otherwise: what a writer with this state has done. The default is to have written all that it accepted. */
  figures?(state: Json, accepted: number): Partial<SinkFigures>;
  /** Set if a run replaces or deletes what an earlier one wrote. */
  readonly replaces?: {
    /** How much of it may go. */
    maxDelete: Share;
    /** The destination has room for one owner's output only. */
    exclusive: boolean;
    /** It goes by `keptRows`, and so can take an incremental run. */
    byRow?: boolean;
    /** The tags of the output that is there now. */
    tags(): Promise<string[]>;
  };
  /** Tries the connection and says what a run would do, judging by `sample`. Changes nothing. */
  check(sample: Item[]): Promise<string[]>;
  /**
   * Further names for the destination, which do not depend on how its address is spelt. Runs that share one take turns,
   * so no other destination may have it. Changes nothing.
   */
  identify?(): Promise<string[]>;
  /** Whether the destination keeps the last of a key's records to arrive, so that units must load one at a time. */
  needsOrder?(): Promise<boolean>;
  /** A number that falls if the destination loses what was published, which an incremental run would not bring again. */
  holds?(scope: RunScope): Promise<number>;
  /** Readies the destination, once this run has it to itself. The plan may enter Temporal. */
  prepare(scope: RunScope, attempt: Attempt, preparation: Preparation): Promise<Json>;
  open(context: WriterContext): Promise<Writer>;
  /**
   * Adds the code that gives a record to the writer in the variable `writer`. It returns JavaScript for the item to
   * pass to `encode`, unless that code has done all there is to do. Without it, `encode` gets the whole record.
   */
  compile?(code: Code, writer: string): string | undefined;
  /** Fits the destination to what a survey saw, and returns the plan from here on. No writer may ask for another. */
  adapt?(context: SurveyContext): Promise<Json>;
  /**
   * After a load of files, before `publish`: the units to read once more, in a `resend` pass. It is asked again after
   * each such pass, with their number so far, until no sink wants any.
   */
  review?(context: PublishContext, resent: number): Promise<number[]>;
  /** Throws if `publish` would refuse. Every sink is asked before any publishes. */
  approve?(context: PublishContext): Promise<void>;
  /** Makes the outputs visible and durable. `written` defaults to `accepted`. */
  publish(context: PublishContext): Promise<Published>;
  /** Once every sink has published, and the source has ended: a throw fails the run, and undoes nothing. */
  verify?(context: PublishContext): Promise<void>;
  /** The run failed or was cancelled: ends a `publish` that was cut short, where that left the output torn. */
  recover?(scope: RunScope, attempt: Attempt): Promise<string[]>;
  /** For one that `stages`: whether `publish` had got so far that `recover` ends it. */
  hasBegun?(context: PublishContext): Promise<boolean>;
  /** After that: clears away what was never published. */
  abandon?(scope: RunScope, plan: Json): Promise<void>;
  dryRun?(): DryRun;
  /** Goes back to what was published before, and says what it did. */
  rollback?(): Promise<string>;
}
