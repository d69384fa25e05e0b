import pMap from 'p-map';
import { Fault, messageOf } from '../../core/faults.ts';
import type { Item } from '../../core/records.ts';
import { SurveyNeeded } from '../../core/sink.ts';
import { type BatchStep, type Outcome, SCRIPT_TIMEOUT_MS, type StepContext } from '../../core/step.ts';
import { allow, mark, overdueMessage, placeOf, unlessStalled } from '../watchdog.ts';

/** The reason for a reject. What is not a record's fault is thrown on. */
export function reasonOf(error: unknown): string {
  if (isOurs(error)) throw error;
  return messageOf(error);
}

/** Even `instanceof` throws for some things that a script can throw. */
export function isOurs(error: unknown): boolean {
  try {
    return error instanceof Fault || error instanceof SurveyNeeded;
  } catch {
    return false;
  }
}

/** What a batch step makes of each item. */
export async function runBatchStep(
  name: string,
  step: BatchStep,
  items: Item[],
  given: StepContext,
): Promise<Outcome[]> {
  const { batch = 1, concurrency = 1, timeout = SCRIPT_TIMEOUT_MS } = step;
  const outcomes: Outcome[] = new Array(items.length);
  const stop = new AbortController();
  /** The first items of the calls that are under way. */
  const running = new Set<number>();
  let [progress, retrying] = [0, 0];
  const context: StepContext = {
    signal: given.signal,
    retry: (work) =>
      given.retry(async () => {
        [progress, retrying] = [progress + 1, 0];
        return work().catch((error: unknown) => {
          if (isOurs(error)) retrying = 1;
          throw error;
        });
      }),
  };

  function call(from: number, to: number): Promise<void> | undefined {
    mark(name, items[from]?.row);
    try {
      const results = step.apply(items.slice(from, to), context);
      if (!(results instanceof Promise)) return keep(from, results);
      running.add(from);
      const settled = results.finally(() => running.delete(from) && progress++);
      return settled.then(
        (late) => keep(from, late),
        (error: unknown) => failed(from, to, error),
      );
    } catch (error) {
      return failed(from, to, error);
    }
  }

  function keep(from: number, results: Outcome[]): undefined {
    for (let at = 0; at < results.length; at++) outcomes[from + at] = results[at];
  }

  /** One bad record must not take its batch with it. */
  function failed(from: number, to: number, error: unknown): Promise<void> | undefined {
    given.signal.throwIfAborted();
    outcomes[from] = reasonOf(error);
    const middle = (from + to) >> 1;
    return middle === from ? undefined : Promise.resolve(call(from, middle)).then(() => call(middle, to));
  }

  given.signal.throwIfAborted();
  allow(timeout);
  try {
    const callAt = (from: number): Promise<void> | undefined => call(from, Math.min(from + batch, items.length));
    let first: Promise<void> | undefined;
    let from = 0;
    for (; from < items.length && first === undefined; from += batch) first = callAt(from);
    if (first === undefined) return outcomes;
    // After an abort nothing else waits for it.
    first.catch(() => undefined);
    const starts = [
      -1,
      ...Array.from({ length: Math.max(Math.ceil((items.length - from) / batch), 0) }, (_, at) => from + at * batch),
    ];
    const signal = AbortSignal.any([given.signal, stop.signal]);
    const rest = pMap(starts, (start) => (signal.aborted ? undefined : start < 0 ? first : callAt(start)), {
      concurrency,
      signal,
    });
    const overdue = (): Fault =>
      new Fault('permanent', overdueMessage(placeOf(name, items[Math.min(...running)]?.row), timeout));
    // The wait before a retry is no part of a call.
    await unlessStalled(rest, () => (progress += retrying), timeout, overdue);
    return outcomes;
  } finally {
    stop.abort();
    allow();
  }
}
