import { type Logger, NativeConnection, Runtime, Worker, type WorkerOptions } from '@temporalio/worker';
import { createActivities } from '../activities/index.ts';
import { type TemporalAddress, unreachable, workflowLink } from '../control/address.ts';
import { Observer } from '../control/observe.ts';
import { asFault } from '../core/faults.ts';
import { unitQueue } from '../core/protocol.ts';
import { inPackage } from '../engine/installation.ts';
import type { Pool } from './pool.ts';

export interface WorkerSetup {
  temporal: TemporalAddress;
  taskQueue: string;
  pool: Pool;
  /** Runs workflows on the main thread, with no deadlock detection. That saves 0.4 s, and suits a worker for one run. */
  quickStart?: boolean;
}

export interface RunningWorker {
  connection: NativeConnection;
  /** Rejects if the worker breaks down. */
  stopped: Promise<void>;
  /** Polling, and in touch with Temporal. */
  isHealthy(): Promise<boolean>;
  /** Ends each activity at a checkpoint, from which another worker goes on. */
  stop(): Promise<void>;
}

const PING_MS = 3000;
const STOP_MS = 25_000;

/** Before a process's first worker, and again once its last has closed. `metrics` is the address at which Prometheus may scrape. */
export function installRuntime(logger: Logger, metrics?: string): void {
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} },
      ...(metrics && { metrics: { prometheus: { bindAddress: metrics } } }),
    },
  });
}

/** The SDK asks too, but then leaves its workflow thread running, which keeps the process from ending. */
async function assertNamespace({ workflowService }: NativeConnection, namespace: string): Promise<void> {
  await workflowService.describeNamespace({ namespace }).catch((error: unknown) => {
    throw asFault(error, `Cannot use Temporal's namespace ${namespace}`);
  });
}

export async function startWorker({
  temporal,
  taskQueue,
  pool,
  quickStart = false,
}: WorkerSetup): Promise<RunningWorker> {
  const connection = await NativeConnection.connect(temporal.connection).catch((error: unknown) => {
    throw unreachable(temporal, error);
  });
  await using starting = new AsyncDisposableStack();
  starting.defer(() => connection.close());
  await assertNamespace(connection, temporal.namespace);
  const { load, ...others } = createActivities({
    perform: pool.perform.bind(pool),
    observer(client, workflowId) {
      const observer = new Observer(client, workflowId);
      return () => observer.look();
    },
    link: (workflowId, runId) => workflowLink(temporal, workflowId, runId),
  });
  const shared: Partial<WorkerOptions> = {
    connection,
    namespace: temporal.namespace,
    // The activities pace their heartbeats themselves, and one that the SDK held back could undo a later checkpoint.
    maxHeartbeatThrottleInterval: '1ms',
    shutdownForceTime: STOP_MS,
  };
  const workers = await Promise.all([
    Worker.create({
      ...shared,
      taskQueue,
      activities: others,
      workflowBundle: { codePath: inPackage('dist/workflows.js') },
      debugMode: quickStart,
      maxCachedWorkflows: 200,
      maxConcurrentActivityTaskExecutions: 500,
      stickyQueueScheduleToStartTimeout: '2s',
    }),
    // One more than the threads, so that none idles while a unit waits for its sink or for Temporal.
    Worker.create({
      ...shared,
      taskQueue: unitQueue(taskQueue),
      activities: { load },
      maxConcurrentActivityTaskExecutions: pool.threads + 1,
    }),
  ]);
  starting.move();
  const runs = workers.map((worker) => worker.run());
  const stopped = Promise.all(runs).then(() => {});
  const polling = (): Worker[] => workers.filter((worker) => worker.getState() === 'RUNNING');
  return {
    connection,
    stopped,
    isHealthy: () =>
      connection
        .withDeadline(Date.now() + PING_MS, () => connection.workflowService.getSystemInfo({}))
        .then(
          () => polling().length === workers.length,
          () => false,
        ),
    async stop() {
      for (const worker of polling()) worker.shutdown();
      await Promise.allSettled([stopped, ...runs]);
    },
  };
}
