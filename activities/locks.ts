import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { Fault, messageOf } from '../core/faults.ts';
import type { LockHolder } from '../core/protocol.ts';
import type { Supervised } from './attempt.ts';

const POLL_MS = 500;

/** Resolves once the lock is free. One whose holder was terminated, or is this run before a reset, is removed. */
export async function waitForLock(id: string, attempt: Supervised): Promise<void> {
  const { client, info } = Context.current();
  const { workflow } = client;
  const unlessGone = (error: Error): undefined => {
    if (error.name !== 'WorkflowNotFoundError')
      throw new Fault('transient', `Temporal did not answer: ${messageOf(error)}`);
  };
  for (;;) {
    const lock = await workflow.getHandle(id).describe().catch(unlessGone);
    if (lock?.status.name !== 'RUNNING') return;
    const holder = lock.memo?.holder as LockHolder;
    const run = await workflow.getHandle(holder.workflowId).describe().catch(unlessGone);
    const isHeld = run?.status.name === 'RUNNING' && run.raw.workflowExecutionInfo?.firstRunId === holder.firstRunId;
    if (!isHeld || holder.workflowId === info.workflowExecution?.workflowId) {
      await workflow.getHandle(id, lock.runId).terminate('The run that held it has ended.').catch(unlessGone);
      return;
    }
    attempt.report({
      waitsFor: holder.workflowId,
      retrying: `${holder.workflowId} is writing to the same destination. Wait for it, or cancel it.`,
    });
    await sleep(POLL_MS, undefined, { signal: attempt.signal });
  }
}
