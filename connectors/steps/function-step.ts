import type { Context } from '../../core/connector.ts';
import { EVERYTHING, NOTHING } from '../../core/expression.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { copyOf, type Fields, type Item } from '../../core/records.ts';
import type { BatchStep, StepResult } from '../../core/step.ts';
import { checked, resultsOf } from './script-results.ts';

export type UserFunction = (input: unknown, context: unknown) => Promise<unknown>;

interface Options extends Pick<BatchStep, 'batch' | 'concurrency' | 'timeout'> {
  /** For the messages of faults, and of rejects. */
  name: string;
  who?: string;
  /** Its calls are known to be ones that may be repeated. */
  waits: boolean;
}

/** Users' code marks an error as no record's fault by setting `transient` on it. */
export function classified(error: unknown, name: string): unknown {
  try {
    const { transient, retryAfterMs } = error as { transient?: unknown; retryAfterMs?: number };
    if (transient !== true) return error;
    return new Fault('transient', `${name}: ${messageOf(error)}`, Number(retryAfterMs) || undefined);
  } catch {
    return error;
  }
}

/** The step that calls a user's function: a script's, or a plug-in's. */
export function functionStep(run: UserFunction, options: Options, { compiler, shared }: Context): BatchStep {
  const { name, who, batch, concurrency, timeout } = options;
  const { params } = compiler;

  function listed(given: Fields[], list: unknown): StepResult[] {
    const results = resultsOf(given, list);
    if (results) return results;
    const what = Array.isArray(list) ? `a list of ${list.length}` : 'no list';
    const advice = 'With batch, return one result for each record, in order: a record, an array of them, or null.';
    throw new Fault('permanent', `${name} was given ${given.length} records and returned ${what}. ${advice}`);
  }

  function fail(error: unknown): never {
    throw classified(error, name);
  }

  function call(items: Item[], signal: AbortSignal, copies: boolean): StepResult[] | Promise<StepResult[]> {
    const records = items.map(({ record }) => (copies ? copyOf(record) : record));
    const meta = batch ? items.map(compiler.meta) : compiler.meta(items[0] as Item);
    const results = (result: unknown): StepResult[] => (batch ? listed(records, result) : [checked(result, who)]);
    try {
      const result = run(batch ? [...records] : records[0], { params, meta, signal });
      return typeof result?.then === 'function' ? Promise.resolve(result).then(results, fail) : results(result);
    } catch (error) {
      return fail(error);
    }
  }

  // A call that may be repeated gets copies. A function that never waits is spared that, and if it does fail for a
  // while, the unit is read again from its checkpoint.
  let { waits } = options;
  return {
    ...{ batch, concurrency, timeout },
    reads: NOTHING,
    needs: () => EVERYTHING,
    apply(items, { signal, retry }) {
      if (waits) return retry(async () => call(items, signal, true));
      const results = call(items, signal, shared);
      waits = results instanceof Promise;
      return results;
    },
  };
}
