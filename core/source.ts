import type { Attempt } from './attempt.ts';
import type { Expression, Need } from './expression.ts';
import { Fault } from './faults.ts';
import type { Cursor, Format } from './format.ts';
import type { Json } from './json.ts';
import type { Batch, Row } from './records.ts';
import type { RunScope } from './run.ts';
import type { Storage } from './storage.ts';

/** What picks an input's format and names its records. */
export interface Label {
  /** Becomes `Origin.file`. Its extension picks the format. */
  name: string;
  contentType?: string | undefined;
  /** Becomes `Origin.key`. The default is `name`. */
  origin?: string | undefined;
  /** Its number from 1, if it is a page of an API. */
  page?: number | undefined;
}

/** Bytes that stay put for the run. */
export interface SourceFile extends Label {
  /** On `disk` the key is an absolute path. A `remote` file lies in the source's `storage`. */
  in: 'store' | 'disk' | 'remote';
  key: string;
  size: number;
  /** If set, the bytes lie in `<key>/0`, `<key>/1` and so on, each of this size but the last. */
  pieceSize?: number | undefined;
  /** If set, reading fails once the file's time of change or size is another. */
  modified?: number | undefined;
  /** Stands for the content, in a storage that can hold a read to it. It counts only with `modified`. */
  etag?: string | undefined;
  /** Of its content when it was listed, for a source that looks again before it lets go of the file. */
  hash?: string | undefined;
  /** Why it cannot be read. That counts only if it was meant to be. */
  problem?: string | undefined;
  /** The user asked for this very file, so it is never passed over. */
  named?: boolean | undefined;
  /** It is the whole feed, and no file of a folder or a glob. The default is true for what was fetched into the store. */
  alone?: boolean | undefined;
}

export interface FormatHint {
  /** The input's first bytes. If they show that it is no feed, such as an HTML page, that is a Fault. */
  head?: Buffer;
  /** The format that was picked for it earlier. */
  name?: string | undefined;
}

/** The pipeline's formats, offered to a source that reads by itself. */
export interface Reading {
  /** A file or archive, in order. Each batch's `position` may come back as `from`. */
  file(file: SourceFile, from?: Json): AsyncIterable<Batch>;
  /** A file or archive as it arrives, from its start. */
  download(label: Label, bytes: AsyncIterable<Buffer>): AsyncIterable<Batch>;
  /** UTF-8 that starts at `from`, with `Cursor`s as positions. A record left unfinished by an `open` end is not read. */
  text(
    label: Label,
    bytes: AsyncIterable<Buffer>,
    options?: { from?: Cursor; open?: boolean; format?: string },
  ): AsyncIterable<Batch>;
  /**
   * The rows of one message, JSON unless the pipeline or the content type says otherwise. What cannot be read is a row
   * with a problem. A string has been decoded already, whatever encoding it or the pipeline declares.
   */
  message(label: Label, body: Buffer | string): Row[];
  /** Text with its gzip and its encoding undone. Read the bytes, or close. They are `seekable` if they are the input's own. */
  decode(
    label: Label,
    bytes: AsyncIterable<Buffer>,
  ): Promise<{ format: string; bytes: AsyncIterable<Buffer>; seekable: boolean; close(): Promise<unknown> }>;
  /** The format that reads this input, and the pipeline's `encoding`. */
  format(label: Label, hint?: FormatHint): { name: string; format: Format; encoding: string | undefined };
}

/** The source has more records than its settings reach. Each of `offers` is a `pages` setting that may reach them. */
export class Unpaged extends Fault {
  readonly offers: Json[];
  readonly read: number;
  /** A flag or a count says so, and not just a cursor, which a last page may have too. */
  readonly isCertain: boolean;

  constructor(message: string, found: Pick<Unpaged, 'offers' | 'read' | 'isCertain'>) {
    super('permanent', message);
    this.offers = found.offers;
    this.read = found.read;
    this.isCertain = found.isCertain;
  }
}

interface AnySource {
  /** A glob for the entries of archives. */
  entries?: string | undefined;
  /** Where its `remote` files lie. Each worker opens it for itself, so no credential is stored. */
  storage?: Storage;
  /**
   * Set if a run goes on where the owner's last one published. It names the feed: a run of another starts over. Such a
   * run is never the whole feed, so its sinks only add; but see `SplitSource.changes`.
   */
  remembers?: string | undefined;
  /** Its times are a database's timestamps, whose digits below a millisecond nobody chose. */
  timestamps?: boolean;
  /** Tries the connection, and says what it found. */
  check(): Promise<string[]>;
  /** Reads what is there now and ends, for `preview`. It changes nothing and uses no store. */
  peek(reading: Reading, signal: AbortSignal): AsyncIterable<Batch>;
}

/** A lookup's table is fetched too, before there is a run. */
export type FetchScope = Pick<RunScope, 'store' | 'scratch' | 'cache' | 'wrote'>;

export interface FetchedFiles {
  files: SourceFile[];
  remember?: Json;
  /** A notice of why the files may lack some of the feed's records. What they lack is then not deleted. */
  doubt?: string | undefined;
}

/** A source that is a set of files, for which the engine has a `Splitter`. */
export interface FileSource extends AnySource {
  kind: 'files';
  /**
   * Makes the files readable and lists them in source order. `remember` is saved once the run has published, and is the
   * next run's `remembered`. `reading` gives rows with no fields, for a source that has to count them.
   */
  fetch(scope: FetchScope, attempt: Attempt, remembered: Json, reading: Reading): Promise<FetchedFiles>;
  /** What to remember in place of `remember`, given the fetched files that are not passed over. */
  withRead?(remember: Json, files: SourceFile[]): Json;
  /** All of the run is published, and `withRead`'s answer remembered. It may be repeated, and may give another. */
  release?(remember: Json, scope: RunScope): Promise<{ remember?: Json; notices: string[] }>;
}

/** A finite feed in parts that workers read side by side: stretches of files, ranges of keys, pages. */
export interface Splitter<Split = Json, Position = Json> {
  /**
   * The next few splits in source order, and what to give as `after` for those that follow, if any do. The answer is
   * saved, so every pass reads the same splits. `page` counts the calls before. With `whole` there must be just one.
   */
  splits(after: Json, page: number, whole: boolean, signal: AbortSignal): Promise<{ splits: Split[]; next?: Json }>;
  /** For Temporal's web UI. */
  label(split: Split): string;
  /** From a batch's position, or else from the start. A batch lasts until the next is asked for. `leastRows` is how many a slow step would like at once. */
  read(
    split: Split,
    from: Position | undefined,
    need: Need,
    leastRows: number | undefined,
    attempt: Pick<Attempt, 'token' | 'signal'>,
  ): AsyncIterable<Batch>;
}

/** A finite source that makes its own splits. Every reading of a split in one run must give the same rows. */
export interface SplitSource extends AnySource {
  kind: 'splits';
  /** The fields of which each row's `key` is made. That is then the default for the pipeline's id. */
  key?: string[];
  /** The most splits that may be read at once. */
  parallel?: number;
  /**
   * Set, beside `remembers`, by a source that gives the whole feed unless it is lent a `lasting` folder.
   * With `tracked`, it can then leave out the rows that have not changed.
   */
  changes?: {
    tracked: boolean;
    /** Once all splits are read: runs of notes (see `connectors/notes`) of the keys of the rows that were left out. */
    unchanged(lasting: string, scope: RunScope): Promise<string[]>;
  };
  /**
   * Settles what this run reads. The plan is saved in the store; `remember` is as for `FileSource.fetch`. `lasting` is a
   * folder in the store, as the owner's earlier runs left it, published or not.
   */
  plan(scope: RunScope, attempt: Attempt, remembered?: Json, lasting?: string): Promise<SplitPlan>;
  /** `size` is the pipeline's `units.size`. */
  splitter(plan: Json, scope: RunScope, size: number | undefined): Splitter;
}

export interface SplitPlan {
  plan: Json;
  remember?: Json;
  /** Rows that are as they were in this run will be left out. */
  since?: string | undefined;
  /** Why none will be, though something was remembered. It follows "since". */
  why?: string | undefined;
}

/** What becomes of a row that is a `tombstone`. */
export interface TombstonePolicy {
  /** It deletes its key's document in each sink that `takesTombstones`. */
  deletes: boolean;
  /** That document's id, from `r.key`. Without it, the id is told from how the records' keys and ids correspond. */
  id?: Expression | undefined;
  /** What it is to every other sink. */
  others: 'reject' | 'skip';
}

/** A source that is read in order from a position. */
export interface StreamSource extends AnySource {
  kind: 'stream';
  /** False if `read` ends by itself once it has caught up. */
  endless: boolean;
  /** Set if its first read may not be in the order of time. It says why, and what to set. */
  unordered?: string | undefined;
  /** It cannot give a batch again once that is confirmed, so the run must not end before the batch is published. */
  forgets?: boolean;
  /** Set if its rows have a `messageKey`, and may be tombstones. */
  tombstones?: TombstonePolicy;
  /**
   * A run's first position. If the source `remembers`, it is given the last one that was published, and its `scratch`
   * is as the last run left it. It must leave `remembered` fit to begin from again, and name its rows' lanes.
   */
  begin(scope: RunScope, remembered?: Json): Promise<Json>;
  /** Whether a remembered position holds after the pipeline's `format` has changed. If not, the run stops. */
  suitsAnyFormat?(remembered: Json): boolean;
  /**
   * Waits for rows as long as it takes; once `signal` fires it returns soon. It is closed only after the last
   * `confirm`. A transient Fault starts it again from the last checkpoint.
   */
  read(position: Json, context: StreamContext): AsyncIterable<Batch>;
  /**
   * Runs beside `read` until its attempt is told to end, saving to the store what could vanish from the source.
   * `mayResend` says that some sink has a use for a batch that is `resent`.
   */
  capture?(scope: RunScope, attempt: Attempt, reading: Reading, mayResend: boolean): Promise<void>;
  /** No attempt will read from before this position again, and all before it is published. */
  release?(position: Json, scope: RunScope): Promise<void> | Promise<{ notices: string[] }>;
}

export interface StreamContext {
  scope: RunScope;
  reading: Reading;
  /** The attempt's token. */
  token: string;
  signal: AbortSignal;
  /**
   * A batch that is still awaited when the unit ends is dropped and read again. A source for which that has a cost
   * gives `hurry`: once that is called it yields what it has, even no rows, and that batch is delivered too.
   */
  onLastCall(hurry: () => void): void;
}

export type Source = FileSource | SplitSource | StreamSource;
