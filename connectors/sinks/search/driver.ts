// The calls that a search engine supplies. Types, ids, modes, guards and checks are the search sink's own.
// An index is what Solr calls a collection. Documents are counted and listed by parents alone.
import type { Attempt } from '../../../core/attempt.ts';
import type { Context } from '../../../core/connector.ts';
import type { Fields } from '../../../core/records.ts';
import type { Run, RunScope } from '../../../core/run.ts';
import type { Channel } from './fence/channel.ts';
import type { Plan } from './plan.ts';
import type { NewField, Schema } from './schema/schema.ts';
import type { SearchSettings } from './settings.ts';

export interface Engine {
  /** `Solr`. */
  title: string;
  /** See `Sink.destination`. */
  destination: string;
  /** What a run's aliases take: `SolrCloud and the … permissions`. */
  fenceNeeds: string;
  /** The schema of an index that has no fields yet. */
  blank: Schema;
  /** `settings` are the sink's, with `fields` named as the schema names them. */
  connect(settings: SearchSettings, context: Context): Promise<Driver>;
}

/** What a name stands for, behind any alias. */
export interface Located {
  name: string;
  /** The server has no aliases, or hides them from this user. */
  unaliased?: boolean;
}

/** An index that a rebuild made. */
export interface Generation {
  name: string;
  alias: string;
  pipeline: string;
  tag: string | undefined;
  /** The index that it replaced, if that is still there. */
  previous: string | undefined;
}

export interface Traits extends Pick<Plan, 'ours' | 'ascii' | 'ignores' | 'routed' | 'cloud'> {
  schema: Schema;
  /** See `Plan`. True by default. */
  coversOwnIds?: boolean;
  /** A rebuild's index has its own copy of the schema, in which `fields` may change a type. */
  copied: boolean;
}

/** Committed documents: those that meet all that is set. */
export interface Filter {
  /** `IDS_A_QUERY` at most. */
  ids?: string[];
  /** A regular expression of plain classes and repeats, which the id holds somewhere. */
  idHolds?: string;
  /** It has a value in this field. */
  has?: string;
  /** Its mark opens with one of these. */
  tags?: string[];
  /** Its mark is one of these. */
  marks?: string[];
  /** Its version is above this. */
  after?: string;
}

export const IDS_A_QUERY = 500;

export interface Stored {
  id: string;
  /** Higher for a document that was written later in its series: see `isUpTo`. Undefined if the engine cannot say. */
  version: bigint | undefined;
  /** Under the names that they are sent by, with lists of children, and numbers with all their digits. */
  fields: Fields;
}

export interface Current extends Stored {
  /** Changes with every write of this document. */
  revision: string;
}

/** A write of one document, with its children. */
export type Change = {
  id: string;
  /** It is made only if the document has this revision; or, for null, only if there is none. */
  revision?: string | null | undefined;
} & (
  | {
      kind?: undefined;
      /** A comma, then the whole document's JSON. Bytes cost less to hold and to join than text built from pieces. */
      bytes: Buffer;
    }
  | {
      kind: 'update';
      /** Null removes one. Those of Penstock's own fields that are to stay are among them. */
      fields: Fields;
    }
  /** It succeeds if there is no such document. */
  | { kind: 'delete' }
);

export interface Outcome {
  /** With the reason for a reject. */
  refused: Map<Change, string>;
  /** They met another revision, or are not known to be made because another did. They will be worked out again. */
  conflicts: Change[];
  /** Those in whose place the engine kept its own document, equal or not, with that one's version. */
  declined: Map<Change, bigint>;
}

/** A run's way to its index. The writers of one thread share it. */
export interface Connection {
  /** Changes with the same shard are best sent together. */
  shardOf(id: string): string | undefined;
  /**
   * Makes the changes in order, in a request through `channel`. An id comes twice only among plain replacements.
   * Throws a transient Fault, and refuses nothing, for what is no document's fault.
   */
  write(changes: Change[], to: { shard: string | undefined; channel: Channel; schema: Schema }): Promise<Outcome>;
  /** Sees what is not yet committed. It gives these fields, hidden or not, and with `whole` all the visible ones too. */
  get(ids: string[], wanted: { fields: string[]; whole?: boolean; schema: Schema }): Promise<Current[]>;
  /** A call has failed, so what is known of the cluster may be out of date. */
  forget(): void;
}

export interface Aliases {
  /** With the indexes behind each, joined by commas. */
  list(): Promise<Map<string, string>>;
  /** Creates it, or moves it in one step. */
  set(alias: string, index: string): Promise<void>;
  /** From then on, a write to that name is refused with a `ReplyError` that `isAbsence`. It may be gone already. */
  remove(alias: string): Promise<void>;
  /** Whether writes get through it, as they may not by a proxy. */
  takesWrites(alias: string, index: string): Promise<boolean>;
}

export interface Generations {
  /** Of the index that this run's rebuild makes. */
  nameFor(run: Run): string;
  list(): Promise<Generation[]>;
  /** Before a swap: records what it replaces. Throws a transient Fault while it could not yet serve all its documents. */
  succeed(generation: string, previous: string): Promise<void>;
  /** It may be gone already. */
  drop(generation: string): Promise<void>;
}

/** What the proof of a run asks for, where the engine may have lost writes. */
export interface Listing extends Pick<RunScope, 'store'> {
  plan: Plan;
  channel: Channel;
  attempt: Attempt;
  version: string;
  /** The runs that note what has been sent. */
  sent: string[];
  /** For working files. */
  folder: string;
}

/** Any call may be repeated. An error in a reply is a `ReplyError`. */
export interface Driver {
  readonly title: string;
  /** With no credentials. */
  readonly url: string;
  readonly aliases: Aliases;
  readonly generations: Generations;
  /** Where to look at the sink's index. */
  link(): string;
  /** See `Sink.identify`. */
  identify(): Promise<string[]>;
  /** The error to throw in place of this one. An index that was `made`, and is gone, is a permanent Fault. */
  explain(error: unknown, index: string, made: boolean): Promise<unknown>;

  /** The sink's index, or undefined if there is none. Refuses a mode that this server cannot serve. */
  locate(): Promise<Located | undefined>;
  inspect(located: Located): Promise<Traits>;
  /** Set if adding fields is slow: the schema that a missing index would get, which then waits for a survey. */
  template?(): Promise<Schema | undefined>;
  /**
   * The index for the run to write to, made if need be: for a rebuild, the run's generation, in the live one's shape.
   * It may make it with the declared fields and these. Those that it leaves out are added afterwards.
   */
  provide(scope: RunScope, live: Located | undefined, fields: NewField[]): Promise<Located>;
  /** Clears away what `provide` left, if the run ended before its deferred index was made. */
  clearUp?(scope: RunScope): Promise<void>;
  schema(index: string): Promise<Schema>;
  /** Adds those that are missing. Where another writer is first with a field, its choice stands. */
  addFields(plan: Plan, known: Schema, fields: NewField[]): Promise<Schema>;
  /** In an empty generation that is `copied`. A vector is removed, to be added anew.
   * Not needed if `provide` leaves the declared fields out of the copy. */
  retypeFields?(plan: Plan, known: Schema, fields: NewField[]): Promise<Schema>;

  open(plan: Plan, scope: RunScope): Promise<Connection>;
  /** Deletes the documents that still have one of these marks, with their children. */
  deleteMarked(plan: Plan, marks: string[], channel: Channel): Promise<void>;
  /** Once it resolves, all writes are on disk and, unless `quietly`, seen by searches. */
  commit(plan: Plan, quietly?: boolean): Promise<void>;
  /** Names the replicas that are not serving. */
  behind(plan: Plan): Promise<string[]>;
  /** Stays the same for as long as the engine cannot have lost a write that it acknowledged. Undefined if not known. */
  epoch(plan: Plan): Promise<string | undefined>;
  /** The highest committed version of each series, joined by commas: `0` for an empty index. Undefined if documents have none. */
  latestVersion(index: string): Promise<string | undefined>;
  /** Runs that note as `FOUND` the ids written since `version`. Without it, a new epoch has everything sent again. */
  listWritten?(listing: Listing): Promise<string[]>;

  /** Zero if the filter names a field that the schema lacks. */
  count(index: string, filter?: Filter): Promise<number>;
  /** A page at a time. */
  ids(index: string, filter?: Filter): AsyncIterable<string[]>;
  /** All the values of a hidden field that open with one of the tags, a page at a time. */
  values(plan: Plan, field: string, tags: string[], signal: AbortSignal): AsyncIterable<string[]>;
  /** The lowest mark from this text on. Undefined if there is none, or no such field or index. */
  firstMark(index: string, from: string): Promise<string | undefined>;
  /** Committed documents, as they would be sent again, and with the `hidden` fields. `IDS_A_QUERY` ids at most. */
  find(index: string, ids: string[], hidden?: string[]): Promise<Stored[]>;
  /** Why `find` may not give all that these documents hold, if so. */
  whyIncomplete(index: string, ids: string[]): Promise<string | undefined>;
  /** A user's query, as the index would answer it: how many parents match, and the ids of the first. */
  search(index: string, query: string, rows: number): Promise<{ count: number; ids: string[] }>;
}
