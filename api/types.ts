// What `run`, `preview` and `createWorker` take and give. These name no library, so that they compile in any project.
import type { Counts } from '../core/counts.ts';
import type { Progress } from '../core/progress.ts';
import type { IngestInput } from '../core/protocol.ts';
import type { Fields, Reject } from '../core/records.ts';
import type { Report } from '../core/report.ts';

/** A Temporal server, in place of the one that the environment names. */
export interface TemporalServer {
  address: string;
  namespace?: string | undefined;
  apiKey?: string | undefined;
  tls?:
    | boolean
    | {
        serverNameOverride?: string;
        serverRootCACertificate?: Uint8Array;
        clientCertPair?: { crt: Uint8Array; key: Uint8Array };
      }
    | undefined;
}

export type Log = (level: 'trace' | 'debug' | 'info' | 'warn' | 'error', message: string, fields: object) => void;

interface Serving {
  temporal?: TemporalServer | undefined;
  /** Threads that read and transform. By default, one a core. */
  threads?: number | undefined;
  /** Gets what a person would want to be told, such as that a local server is being started. */
  onMessage?: ((message: string) => void) | undefined;
  /** Gets the worker's log. */
  onLog?: Log | undefined;
}

export interface StartedRun {
  pipeline: string;
  workflowId: string;
  /** To its history in Temporal's web UI, where that is known. */
  link: string | undefined;
  /** A `log` sink of it writes to standard output. */
  prints: boolean;
}

export interface RunOptions extends Serving, Omit<IngestInput, 'pipeline'> {
  /** Abandon an interrupted run, and start again. */
  restart?: boolean | undefined;
  /** Stops at a checkpoint, and then rejects with the signal's reason. The same call resumes the run. */
  signal?: AbortSignal | undefined;
  /** Called for this run, and for each that `then` starts. So are the next two. */
  onStart?: ((run: StartedRun) => void | Promise<void>) | undefined;
  onComplete?: ((report: Report) => void | Promise<void>) | undefined;
  onProgress?: ((progress: Progress) => void | Promise<void>) | undefined;
  /** The time between two calls of `onProgress`. By default, a second. */
  progressMs?: number | undefined;
}

export interface WorkerOptions extends Serving {
  /** By default, `penstock`. */
  taskQueue?: string | undefined;
  /** The port on loopback, or the `host:port`, at which to serve Prometheus metrics. */
  metrics?: number | string | undefined;
  /** The port on loopback, or the `host:port`, at which to serve a health check. */
  health?: number | string | undefined;
  /** Stops the worker, as `stop` does. */
  signal?: AbortSignal | undefined;
}

export interface Worker extends AsyncDisposable {
  taskQueue: string;
  /** The names that the folder held at the start. A file added later is served too. */
  pipelines: string[];
  /** Temporal's address. */
  temporal: string;
  /** Resolves once the worker has stopped, and rejects if it breaks down. */
  stopped: Promise<void>;
  /** Polling, and in touch with Temporal. */
  isHealthy(): Promise<boolean>;
  /** Ends each activity at a checkpoint, from which another worker goes on. */
  stop(): Promise<void>;
}

/** A record as a sink would get it, or a reject. */
export type Previewed =
  | {
      sink: string;
      record: Fields;
      /** The pipeline's `id`. */
      id: string | undefined;
      recordId: string;
      /** It says that the record with this id is gone. */
      tombstone: boolean;
    }
  | { rejected: Reject };

export interface PreviewOptions extends Pick<IngestInput, 'params'> {
  /** Stop after this many records: 10 by default, and `Infinity` for all. */
  limit?: number | undefined;
  signal?: AbortSignal | undefined;
  /** Gets the records and rejects as they come, in the source's order. The result then holds none of them. */
  onBatch?: ((batch: Previewed[]) => void | Promise<void>) | undefined;
}

export interface Preview extends Counts {
  /** By sink, the records that it would get. */
  sinks: Record<string, Fields[]>;
  rejects: Reject[];
  aggregates: Record<string, Fields[]>;
  notices: string[];
  /** The limit was reached. */
  cut: boolean;
}
