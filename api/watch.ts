// Waiting for a run on a worker in this process.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { Observer } from '../control/observe.ts';
import { type Ending, endingOf } from '../control/runs.ts';
import { messageOf } from '../core/faults.ts';
import { unlessAborted } from './abort.ts';
import type { RunOptions } from './types.ts';

const NOTIFY_MS = 30_000;

/** Tells of the progress until the run ends, or the worker breaks down. A Temporal that goes away is waited for. */
export async function watch(
  client: Client,
  handle: WorkflowHandle,
  stopped: Promise<void>,
  { onProgress, progressMs = 1000, onMessage, signal }: RunOptions,
): Promise<Ending> {
  const observer = new Observer(client, handle.workflowId);
  const watching = new AbortController();
  const wait = (ms: number): Promise<void> => sleep(ms, undefined, { signal: watching.signal });
  async function refresh(): Promise<never> {
    for (await wait(progressMs / 2); ; await wait(progressMs)) {
      const progress = (await observer.look().catch(() => undefined))?.progress;
      if (progress && !watching.signal.aborted) await onProgress?.(progress);
    }
  }
  async function result(): Promise<Ending> {
    for (let told = false; ; told = true) {
      const ending = await endingOf(handle).catch(() => undefined);
      if (ending) return ending;
      watching.signal.throwIfAborted();
      if (!told) onMessage?.('Temporal does not answer. Waiting for it.');
      await wait(1000);
    }
  }
  try {
    // Nothing stops the worker meanwhile, so `stopped` can only reject.
    return await unlessAborted(
      Promise.race([result(), stopped as Promise<never>, ...(onProgress ? [refresh()] : [])]),
      signal,
    );
  } finally {
    watching.abort();
  }
}

/** The worker goes with this call, so the notifications of a run that has ended get some time to be sent. */
export async function awaitNotifications(
  client: Client,
  { workflowId }: WorkflowHandle,
  options: RunOptions,
): Promise<void> {
  const { onMessage, signal } = options;
  const { pendingChildren } = (await client.workflow.getHandle(workflowId).describe()).raw;
  for (const child of pendingChildren?.filter(({ workflowTypeName }) => workflowTypeName === 'notify') ?? []) {
    const failure = client.workflow.result(String(child.workflowId)).then(
      () => undefined,
      (error: Error) => messageOf((error.cause as Error | undefined)?.cause ?? error),
    );
    const late = sleep(NOTIFY_MS, 'It is tried again while the same command runs, for up to a day.', { ref: false });
    const why = await unlessAborted(Promise.race([failure, late]), signal);
    if (why) onMessage?.(`A notification has not been sent. ${why}`);
  }
}
