import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { temporalAddress } from '../../control/address.ts';
import { cancelRun, workerCommand } from '../../control/cancel.ts';
import { Observer } from '../../control/observe.ts';
import { endingOf } from '../../control/runs.ts';
import { OWN_QUEUE_PREFIX } from '../../core/protocol.ts';
import { steer } from '../open-runs.ts';
import { type Options, say } from '../output.ts';
import { isFile } from '../target.ts';

// How long the run's own worker gets, if it is still there.
const OWN_WORKER_MS = 3000;

export default function cancel(argument: string, options: Options): Promise<void> {
  return steer(argument, options, 'cancel', async (handle, client) => {
    await cancelRun(handle);
    const ending = endingOf(handle);
    const description = await handle.describe();
    const { memo = {}, taskQueue, workflowId } = description;
    const file = taskQueue.startsWith(OWN_QUEUE_PREFIX) && (memo.file ?? memo.path);
    // A run that `then` started was pinned as seen from the first pipeline's folder.
    if (typeof file === 'string' && existsSync(file))
      return clearUp(ending, join(String(memo.root ?? dirname(file)), basename(file)), taskQueue);
    // A worker of this process would take up the other runs of a shared task queue too, perhaps without their secrets.
    const look = new Observer(client, workflowId).look();
    if (await Promise.race([ending, look.then(({ progress }) => progress)])) return;
    const command = workerCommand(description, {}, isFile(argument) ? dirname(resolve(argument)) : undefined);
    say(`No worker answers for ${workflowId}. It ends once one has cleared up after it: ${command}`);
  });
}

/** A run of `penstock run` that was interrupted has no worker to clear up after it, so this process lends it one. */
async function clearUp(ending: Promise<unknown>, file: string, taskQueue: string): Promise<void> {
  if (await Promise.race([ending, sleep(OWN_WORKER_MS)])) return;
  const [{ poolFor }, { startOwnWorker }] = await Promise.all([
    import('../../api/own-pool.ts'),
    import('../../api/own-worker.ts'),
  ]);
  await startOwnWorker({ temporal: await temporalAddress(), taskQueue, pool: poolFor(file, true) });
  await ending;
}
