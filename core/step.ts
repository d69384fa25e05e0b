import type { Code } from './code.ts';
import type { Need } from './expression.ts';
import type { Fields, Item } from './records.ts';

/** How long users' code may take over one call, or to load, unless its step says otherwise. */
export const SCRIPT_TIMEOUT_MS = 300_000;

/** A record goes on; an array's elements replace it; undefined, or an empty array, filters it out. */
export type StepResult = Fields | Fields[] | undefined;

/** A text is the reason for a reject. */
export type Outcome = StepResult | string;

interface AnyStep {
  /** The fields that it names, to tell users of those that no record had. */
  reads: Need;
  /** What it needs of a record so that what follows gets `after`. Too little gives wrong results. */
  needs(after: Need): Need;
  /**
   * The field of the record before the step whose value this field certainly has after it, if there is one.
   * It lets a record that is rejected half way keep its id.
   */
  sourceOf?(field: string): string | undefined;
}

/** A step that waits, or can make several records of one. It cuts the pipeline's function in two. */
export interface BatchStep extends AnyStep {
  /** The most records in one call, and the most calls under way. Both are 1 by default. */
  batch?: number | undefined;
  concurrency?: number | undefined;
  /** The milliseconds after which a call that has not ended fails the run. Set it if a call may be slow. */
  timeout?: number;
  /**
   * Gives an outcome for each item. A throw, unless it is a Fault, rejects a lone record; several are tried again in
   * halves, so they must be left as they were. It may be called more than once for a record.
   */
  apply(items: Item[], context: StepContext): Outcome[] | Promise<Outcome[]>;
}

export interface StepContext {
  /** Fires once the results are no longer wanted. */
  signal: AbortSignal;
  /** Runs `work`, and again after a while for as long as it throws a transient Fault. */
  retry<T>(work: () => Promise<T>): Promise<T>;
}

/** Any other step adds its code to the pipeline's function. */
export type Step = BatchStep | (AnyStep & { compile(code: Code): void });
