import {
  CancellationScope,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { LockHolder } from '../core/protocol.ts';
import { call } from './profiles.ts';
import { setPhase } from './progress.ts';
import type { Planned, State } from './state.ts';

const release = defineSignal('release');

// For the locks that this history has taken: settles once one is free, or the run need not wait for that.
const freed = new Map<string, Promise<void>>();

/** Temporal allows one open workflow with an id, so being open is holding the lock of that name. */
export async function hold(): Promise<void> {
  let released = false;
  setHandler(release, () => {
    released = true;
  });
  await condition(() => released);
}

/** Every run takes its locks in the same order, so no two can wait for each other. */
export async function takeLocks(state: Planned): Promise<void> {
  const { workflowId, firstExecutionRunId } = workflowInfo();
  const scope = CancellationScope.current();
  const holder: LockHolder = { workflowId, firstRunId: firstExecutionRunId };
  for (let id = state.plan.locks[state.locks.length]; id !== undefined; id = state.plan.locks[state.locks.length]) {
    if (scope.consideredCancelled) await scope.cancelRequested;
    try {
      // A start that is cancelled half-way never settles.
      const handle = await CancellationScope.nonCancellable(() =>
        startChild(hold, {
          workflowId: id,
          memo: { holder },
          staticSummary: `Keeps other runs of ${state.plan.run.pipeline} from writing to one destination`,
          // It must outlive a continue-as-new. If the run is terminated, the next to wait removes it.
          parentClosePolicy: ParentClosePolicy.ABANDON,
        }),
      );
      freed.set(
        id,
        Promise.race([handle.result(), scope.cancelRequested]).catch(() => {}),
      );
      state.locks.push({ id, runId: handle.firstExecutionRunId });
    } catch (error) {
      if ((error as Error).name !== 'WorkflowExecutionAlreadyStartedError') throw error;
      setPhase(state, 'wait');
      await call('waitForLock', { id }, 'Another run is writing to the same destination');
    }
  }
}

export async function releaseLocks(state: State): Promise<void> {
  const released = state.locks.splice(0).map(async ({ id, runId }) => {
    await getExternalWorkflowHandle(id, runId).signal(release);
    await freed.get(id);
  });
  await Promise.allSettled(released);
}
