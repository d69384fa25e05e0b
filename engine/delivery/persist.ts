import { setTimeout as sleep } from 'node:timers/promises';
import type { Attempt } from '../../core/attempt.ts';
import { backoffMs } from '../../core/backoff.ts';
import { asFault } from '../../core/faults.ts';
import type { StepContext } from '../../core/step.ts';
import { isOurs } from './batch-step.ts';
import type { Persist } from './outlet.ts';

/** Retries for as long as faults are transient and the attempt is wanted, and shows why. `ended` cuts any wait short. */
export function persistent(attempt: Pick<Attempt, 'signal' | 'assertLive' | 'report'>, ended: AbortSignal): Persist {
  let waiting = 0;
  return async (write, repeatable) => {
    let failures = 0;
    try {
      for (;;) {
        attempt.assertLive();
        try {
          return await write();
        } catch (error) {
          const fault = asFault(error);
          if (fault.kind !== 'transient' || !repeatable || attempt.signal.aborted || ended.aborted) throw fault;
          if (failures++ === 0) waiting++;
          attempt.report({ retrying: fault.message });
          await sleep(backoffMs(failures, fault), undefined, { signal: AbortSignal.any([attempt.signal, ended]) });
        }
      }
    } finally {
      if (failures > 0 && --waiting === 0) attempt.report({ retrying: undefined });
    }
  };
}

/** What a step throws is the record's fault, even a network error, unless the step made a Fault of it. */
export function stepContext(persist: Persist, signal: AbortSignal): StepContext {
  async function retry<T>(work: () => Promise<T>): Promise<T> {
    const settled = await persist(async () => {
      const [result] = await Promise.allSettled([work()]);
      if (result.status === 'rejected' && isOurs(result.reason)) throw result.reason;
      return result;
    }, true);
    if (settled.status === 'rejected') throw settled.reason;
    return settled.value;
  }
  return { signal, retry };
}

/** Outside a run someone waits for an answer, so a fault is retried for some seconds, or longer if the server asks. */
export function previewContext(): StepContext {
  const persist: Persist = async (work) => {
    for (let failures = 1; ; failures++) {
      try {
        return await work();
      } catch (error) {
        const fault = asFault(error);
        if (fault.kind !== 'transient' || failures > (fault.retryAfterMs ? 20 : 5)) throw error;
        await sleep(backoffMs(failures, fault));
      }
    }
  };
  return stepContext(persist, new AbortController().signal);
}
