import type { MessagePort } from 'node:worker_threads';
import type { Status } from '../core/attempt.ts';
import type { FaultKind } from '../core/faults.ts';
import type { Json } from '../core/json.ts';
import type { Tasks } from '../core/protocol.ts';
import type { DiffOptions } from '../engine/diff/diff.ts';
import type { Catalog } from '../engine/pipeline/catalog.ts';
import type { Circumstances } from '../engine/tasks/crashes.ts';

export interface ThreadSetup {
  catalog: Catalog;
  /** Standard output is kept for a result, so what threads print goes to standard error. */
  quietStdout: boolean;
  /** The threads see variables that are set after they have started. Reading one is then slower. */
  sharesEnvironment?: boolean;
  /** In a process that does one task: the descriptor to which its thread writes a line for each thing that it begins. */
  trail?: number;
}

export interface Order extends Circumstances {
  name: keyof Tasks;
  args: unknown;
  token: string;
  resume: Json;
}

export interface Assignment extends Order {
  lease: BigInt64Array;
  port: MessagePort;
}

/** An error loses its class on the way between threads, so a fault travels as a value. */
export type Outcome =
  | { result: unknown }
  | { fault: { kind: FaultKind; message: string; retryAfterMs: number | undefined; trace: string | undefined } }
  /** It was not begun, since workers keep dying at it. */
  | { suspect: true }
  /** Its thread or process ended. The reason may hold secrets. */
  | { died: string }
  /** Its thread stood still for longer than these milliseconds, and was ended. */
  | { stalled: number };

export type FromTask = { checkpoint: Json } | { status: Status } | { persist: true };
export type ToTask = { abort: true } | { persisted: true; failure?: string };

export type FromThread = FromTask | { thread: number; pulse: Float64Array };
export type FromProcess = FromTask | { outcome: Outcome };
export type ToProcess = ToTask | { lease: bigint } | { setup: ThreadSetup; order: Order };

export type DiffOrder = Omit<DiffOptions, 'signal' | 'report'> & { port: MessagePort };
