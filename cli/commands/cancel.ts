import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowHandle } from '@temporalio/client';
import { temporalAddress } from '../../control/address.ts';
import { endingOf } from '../../control/runs.ts';
import { steer } from '../open-runs.ts';
import type { Options } from '../output.ts';

// How long the run's own worker gets, if it is still there.
const OWN_WORKER_MS = 3000;

export default function cancel(argument: string, options: Options): Promise<void> {
  return steer(argument, options, 'cancel', async (handle) => {
    const { memo, taskQueue } = await handle.describe();
    await handle.cancel();
    if (typeof memo?.file === 'string' && existsSync(memo.file)) await clearUp(handle, memo.file, taskQueue);
  });
}

/** A run of `penstock run` that was interrupted has no worker to clear up after it, so this process lends it one. */
async function clearUp(handle: WorkflowHandle, file: string, taskQueue: string): Promise<void> {
  const ending = endingOf(handle);
  if (await Promise.race([ending, sleep(OWN_WORKER_MS)])) return;
  const [{ poolFor }, { startOwnWorker }] = await Promise.all([
    import('../../api/own-pool.ts'),
    import('../../api/own-worker.ts'),
  ]);
  await startOwnWorker({ temporal: await temporalAddress(), taskQueue, pool: poolFor(file, true) });
  await ending;
}
