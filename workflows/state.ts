import { patched, workflowInfo } from '@temporalio/workflow';
import type { Phase } from '../core/progress.ts';
import type { Checkpoint, IngestInput, Merged, Plan, Plans, Receipt, Receipts, UnitRef } from '../core/protocol.ts';
import { type Ledger, newLedger } from '../core/report.ts';

/** One pass over a list of units. */
export interface Pass {
  /** The next page of units to ask for, if there is one. */
  page: number | undefined;
  /** Units that have not been added to the receipts, in order. */
  open: (UnitRef & {
    resume?: Checkpoint | undefined;
    result?: { receipt: Receipt; partials: Record<string, string> };
  })[];
  receipts: Receipts;
  /** Of the finished units. */
  done: number;
  bytes: number;
  /** A sink must see all the records before the pass can go on. */
  survey: boolean;
}

/** All that a run knows. It is carried whole through continue-as-new, so nothing in it may grow with the input. */
export interface State {
  input: IngestInput;
  plan?: Plan;
  phase: Phase;
  paused: boolean;
  pausedAt?: number | undefined;
  stalledSince?: string | undefined;
  /** The run has been told to end, which no continue-as-new would carry on. */
  ending?: boolean;
  retrying?: string | undefined;
  /** The results of the stages that are done. */
  results: Record<string, unknown>;
  passes: Record<string, Pass>;
  /** How often units have been sent again. */
  resent?: number;
  /** The pass that the progress is about. */
  current?: string;
  locks: { id: string; runId: string }[];
  plans: Plans;
  /** Open workflows hold the ledger under this key. */
  tally: Ledger;
  /** Records that each sink has taken. */
  taken: Record<string, number>;
  merged: Record<string, Merged>;
  size: { files: number; bytes: number };
  loadingSince?: number;
  /** A stream's next round, where it starts, and how far an attempt at it has come. */
  stream?: { unit: number; after: Checkpoint; resume?: Checkpoint | undefined };
}

export type Planned = State & { plan: Plan };
export type Streaming = Planned & Required<Pick<State, 'stream'>>;

const MOST_EVENTS = 3000;

export function newState(input: IngestInput): State {
  const empty = { results: {}, passes: {}, locks: [], plans: {}, taken: {}, merged: {} };
  return { input, phase: 'plan', paused: false, tally: newLedger(), size: { files: 0, bytes: 0 }, ...empty };
}

/** Does a stage unless this run has done it before a continue-as-new. */
export async function once<T>(state: State, name: string, stage: () => Promise<T>): Promise<T> {
  if (!(name in state.results)) state.results[name] = (await stage()) ?? null;
  return state.results[name] as T;
}

/** A stream that is ending must emit its aggregates, and nobody would resume it. */
export function isPaused({ paused, ending }: State): boolean {
  return paused && !(ending && patched('ending-lifts-pause'));
}

export function historyIsLong({ ending }: State): boolean {
  const { continueAsNewSuggested, historyLength } = workflowInfo();
  return !ending && (continueAsNewSuggested || historyLength > MOST_EVENTS);
}

/** Thrown with no unit running. It unwinds to `ingest`, which continues as new once nothing is left to wait for. */
export class LongHistory extends Error {}
