// What users' programs, scripts and aggregate modules import from 'penstock'.
/// <reference types="node" preserve="true" />
import type { Reducer } from './core/aggregate.ts';
import type { Meta } from './core/expression.ts';
import type { ExactNumber } from './core/numbers.ts';
import type { Fields } from './core/records.ts';
import type { ScriptContext, ScriptResult } from './core/script.ts';

export { createWorker, preview, run } from './api/index.ts';
export { RunError } from './api/run-error.ts';
export type * from './api/types.ts';
export type * from './connectors/kit/index.ts';
export {
  defineFormat,
  defineSink,
  defineSource,
  defineStep,
  EVERYTHING,
  Fault,
  fromJson,
  httpFault,
  NOTHING,
  needOf,
  setting,
  toJson,
  z,
} from './connectors/kit/index.ts';
export type { Progress } from './core/progress.ts';
export type { Reject } from './core/records.ts';
export type { Report } from './core/report.ts';
export { date } from './engine/expressions/functions/date.ts';
export { hash } from './engine/expressions/functions/hash.ts';
export { list } from './engine/expressions/functions/list.ts';
export { num } from './engine/expressions/functions/num.ts';
export type { ExactNumber, Fields, Meta, ScriptContext, ScriptResult };

/**
 * The default export of a `script` step. A throw rejects the record; but if the error has `transient: true` the call is
 * repeated, after its `retryAfterMs` if it has that. It may be called again for a record after a crash.
 */
export type Script<In = Fields, Out = Fields> = (
  record: In,
  context: ScriptContext,
) => ScriptResult<Out> | Promise<ScriptResult<Out>>;

/** The same for a step with `batch`. It returns a result for each record, in order. */
export type BatchScript<In = Fields, Out = Fields> = (
  records: In[],
  context: ScriptContext<Meta[]>,
) => ScriptResult<Out>[] | Promise<ScriptResult<Out>[]>;

/** The default export of an aggregate's `script`. Its state must be plain JSON. */
export type Aggregator<State, In = Fields> = Reducer<State, In>;
