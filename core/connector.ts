import type { z } from 'zod';
import type { BlobFormat } from './blob.ts';
import type { Compiler, Need } from './expression.ts';
import type { Format } from './format.ts';
import type { Fields } from './records.ts';
import type { Sink, SinkFiles } from './sink.ts';
import type { Label, Source } from './source.ts';
import type { Step } from './step.ts';
import type { Ssh, SshSettings, Storage } from './storage.ts';

/** A server that Penstock can start on this machine. */
export type ServiceName = 'solr' | 'opensearch' | 'kafka' | 'amqp';

/** What the engine lends to a source, step or sink. */
export interface Context {
  pipeline: string;
  /** A sink's name; for others, the place in the file, such as `steps[2].map`. */
  name: string;
  /** The folder of the file that holds the settings, on this machine. Relative paths start there. */
  directory: string;
  /** A folder on this machine for what can be fetched or made again. */
  localCache: string;
  /** The settings as they stand in the file, with placeholders unfilled. Messages quote these. */
  written: unknown;
  compiler: Compiler;
  /** Other sinks hold the same nested values as this step's record, so it must copy before changing those. */
  shared: boolean;
  /** Under `penstock test`: a step should reach no server, and settings that lack a secret have made-up values. */
  offline: boolean;
  /** For a sink: see `Source.timestamps`. */
  timestamps?: boolean | undefined;
  /** For a sink: the fields that the steps before it fill with vectors. */
  vectors?: string[] | undefined;
  /** The exports of an `asset('module')`. A Fault if it has not loaded within the time. */
  module(path: string, timeoutMs?: number): Promise<Record<string, unknown>>;
  /** The records of an `asset('table')`, which may be at a URL, a batch at a time. */
  table(path: string, need: Need): AsyncIterable<Fields[]>;
  /** The same for two tables only if they certainly have the same records. */
  tableId(path: string): Promise<string>;
  /** Where the pipeline writes files, by path or URL, and whether a sink `needsWholeFeed`. To be asked once it is open. */
  outputs(): { store: string | undefined; sinks: Record<string, SinkFiles>; needsWholeFeed: boolean };
  /** A folder, by path or URL. */
  storage(location: string, ssh?: SshSettings): Promise<Storage>;
  /** The address of a service for which the pipeline gives none: the environment's, else the local one's. */
  service(name: ServiceName): Promise<string>;
}

/**
 * One kind of source, format, step or sink. Its schema gives the validation, the types, the JSON Schema, the reference
 * page and the console's form, so each setting carries a `.describe()`.
 */
export interface Connector<Made, Settings = unknown> {
  summary: string;
  schema: z.ZodType<Settings>;
  /** The local service that a run with these settings needs. */
  service?(settings: Settings): ServiceName | undefined;
  /** For a source: its `key`. `penstock test` asks here, since it makes no source. */
  key?(settings: Settings): string[];
  /** Opens no connection, since `preview` makes sinks too. A large library is imported here, or later. */
  create(settings: Settings, context: Context): Made | Promise<Made>;
}

export interface FormatConnector<Settings = unknown, Made = Format> {
  summary: string;
  /** A strict object. For a text format the engine adds `encoding`. */
  schema: z.ZodType<Settings> & z.ZodObject;
  /** In lower case, with no dot. */
  extensions: readonly string[];
  contentTypes: RegExp;
  /** Where a pipeline names it, it reads even a file whose name and content are those of another text format. */
  insists?: boolean;
  /** Set for a `BlobFormat`: how its files are known, whatever they are called. */
  blob?: {
    /** Their first bytes. */
    magic?: string;
    /** They are zip archives that hold one of these files. */
    entries?: string[];
    /** One that lies beside a feed often just describes it, so it is read only if the pipeline asks for it. */
    incidental?: boolean;
  };
  create(settings: Settings): Made;
}

export interface Recognition {
  isPaperwork(name: string): boolean;
  isErrorInput(head: Buffer, format: string): boolean;
  looksLike(head: Buffer): string;
  holdsRecords(name: string, head: Buffer): boolean;
  /** What it is instead, if it is not what it was taken for. */
  impostor(label: Label, head: Buffer, format: { name: string; encoding: string | undefined }): string | undefined;
}

export interface Connectors {
  sources: Record<string, Connector<Source>>;
  formats: Record<string, FormatConnector<unknown, Format | BlobFormat>>;
  steps: Record<string, Connector<Step>>;
  sinks: Record<string, Connector<Sink>>;
}

/** The default export of a plug-in. */
export type Plugin = Partial<Connectors>;

export interface Registry extends Connectors {
  recognition: Recognition;
  /** Gives what stands in for the connectors that a plug-in adds, as this registry's own may stand in for others. */
  adopt?(added: Connectors): Connectors;
  /** Opens a folder by its absolute path, or by a URL such as `s3://bucket/prefix`. */
  storage(location: string, ssh?: Ssh): Promise<Storage>;
}
