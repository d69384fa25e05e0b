import { Client } from '@temporalio/client';
import { asFault, Fault } from '../core/faults.ts';
import { unitQueue } from '../core/protocol.ts';
import { sdkLogger } from '../workers/logger.ts';
import { installRuntime, type RunningWorker, startWorker, type WorkerSetup } from '../workers/worker.ts';
import type { WorkerOptions } from './types.ts';

type Setup = WorkerSetup & Pick<WorkerOptions, 'onLog'> & { metrics?: string | undefined };

export interface OwnWorker extends RunningWorker, AsyncDisposable {
  /** On the worker's connection. */
  client: Client;
}

/**
 * The workers of this process. They share the runtime of our bundled copy of the SDK, which closes with the last of
 * them. A user's own workers have another copy, and so another runtime.
 */
const sharing = new Set<Setup>();

const logger = sdkLogger((level, message, fields) => {
  const about = (fields as { taskQueue?: string }).taskQueue;
  for (const { taskQueue, onLog } of sharing) {
    if ([undefined, taskQueue, unitQueue(taskQueue)].includes(about)) onLog?.(level, message, fields);
  }
});

function install(metrics: string | undefined): void {
  try {
    installRuntime(logger, metrics);
  } catch (error) {
    throw asFault(error, metrics && `Cannot serve metrics at ${metrics}`);
  }
}

/** A worker in this process. Disposing of it stops it and closes its connection. */
export async function startOwnWorker(setup: Setup): Promise<OwnWorker> {
  if (sharing.size === 0) install(setup.metrics);
  else if (setup.metrics)
    throw new Fault(
      'pipeline',
      'Only the first worker of a process can take metrics. They cover its other workers too.',
    );
  await using starting = new AsyncDisposableStack();
  starting.adopt(sharing.add(setup), () => void sharing.delete(setup));
  const worker = await startWorker(setup);
  starting.defer(() => worker.stop().then(() => worker.connection.close()));
  const client = new Client({ connection: worker.connection, namespace: setup.temporal.namespace });
  const held = starting.move();
  return { ...worker, client, [Symbol.asyncDispose]: () => held.disposeAsync() };
}
