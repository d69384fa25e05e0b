import { ApplicationFailure, CancellationScope, isCancellation, sleep } from '@temporalio/workflow';
import type { Planned } from './state.ts';

export const TIMED_OUT = 'TimedOut';

/** At the pipeline's `timeout` the work is stopped as by a cancellation, and then fails. */
export async function withTimeout<T>({ plan }: Planned, work: () => Promise<T>): Promise<T> {
  const { timeoutMs, run } = plan;
  if (timeoutMs === undefined) return work();
  const [outer, scope] = [CancellationScope.current(), new CancellationScope()];
  let isLate = false;
  sleep(Math.max(Date.parse(run.startedAt) + timeoutMs - Date.now(), 1)).then(
    () => {
      isLate = !outer.consideredCancelled;
      scope.cancel();
    },
    () => {},
  );
  return scope.run(work).catch((error: unknown) => {
    if (!isLate || !isCancellation(error)) throw error;
    throw ApplicationFailure.nonRetryable(
      `The run took longer than its timeout of ${timeoutMs / 1000} seconds.`,
      TIMED_OUT,
    );
  });
}
