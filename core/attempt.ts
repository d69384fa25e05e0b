import type { Json } from './json.ts';

export const LOST_TOUCH = 'The worker lost touch with Temporal.';

/** What is being done right now, for the progress display. */
export interface Status {
  bytes?: number;
  totalBytes?: number;
  /** What is being retried, and why. */
  retrying?: string | undefined;
  /** The workflow whose lock it waits for. */
  waitsFor?: string;
  /** A stream has read all that its source has. */
  caughtUp?: boolean;
}

/** One try at a piece of work. It may be killed at any moment, and may still be running when the next one starts. */
export interface Attempt<Saved = Json> {
  /** Unique to this attempt, and fit for a file's name. */
  readonly token: string;
  /** The last checkpoint of an earlier attempt that Temporal accepted. */
  readonly resume: Saved | undefined;
  /** Fires when the attempt should end: on a pause, a cancellation or a worker's shutdown. */
  readonly signal: AbortSignal;
  /** It has a process to itself, since workers died at its work. There is room for only a few such. */
  readonly isolated?: boolean;
  /** Reaches Temporal within about a second. Keep it small, and free of records and secrets. */
  checkpoint(saved: Saved): void;
  /** Resolves once Temporal has the latest checkpoint. */
  persist(): Promise<void>;
  report(status: Status): void;
  /** Throws if Temporal may have handed the work to another attempt. Call it just before a write. */
  assertLive(): void;
}

export interface Heartbeat<Saved = Json> {
  saved: Saved | undefined;
  status: Status;
  /** Set for a unit that counts in the ledger: the checkpoint that the workflow gave it, or null. */
  from?: Json;
}
