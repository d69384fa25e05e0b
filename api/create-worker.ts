import { addAbortListener } from 'node:events';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { registry } from '../connectors/registry.ts';
import { Accounts } from '../control/accounts.ts';
import { Fault, messageOf } from '../core/faults.ts';
import { DEFAULT_TASK_QUEUE } from '../core/protocol.ts';
import { storeLocation } from '../engine/home.ts';
import { listPipelines } from '../engine/pipeline/catalog.ts';
import { inspect } from '../engine/pipeline/inspect.ts';
import { keepGauges } from '../workers/gauges.ts';
import { serveHealth } from '../workers/health.ts';
import { Pool } from '../workers/pool.ts';
import { unlessAborted } from './abort.ts';
import { assertCounts, listeningAddress } from './arguments.ts';
import type { Command } from './command.ts';
import { readyTemporal, startLocal } from './local.ts';
import { startOwnWorker } from './own-worker.ts';
import type { Worker, WorkerOptions } from './types.ts';

export async function createWorker(dir: string, options: WorkerOptions = {}, command?: Command): Promise<Worker> {
  const { taskQueue = DEFAULT_TASK_QUEUE, threads, signal, onLog, onMessage } = options;
  assertCounts({ threads });
  const metrics = listeningAddress('metrics', options.metrics);
  const health = listeningAddress('health', options.health);
  signal?.throwIfAborted();
  const catalog = { root: resolve(dir) };
  if (!statSync(catalog.root, { throwIfNoEntry: false })?.isDirectory())
    throw new Fault('pipeline', `${dir} is not a folder.`);
  await using starting = new AsyncDisposableStack();
  const pool = new Pool({ catalog, quietStdout: Boolean(command?.json) }, threads);
  starting.defer(() => pool.close());
  const found = await listPipelines(catalog);
  const needed = found.map(async ({ pipeline, file }) => {
    const { problem, services } = await inspect(file, registry);
    if (problem) onLog?.('warn', 'A run of this pipeline would fail', { pipeline, error: problem });
    return services;
  });
  const local = Promise.all(needed).then((names) => startLocal(names.flat(), onMessage));
  const [temporal] = await unlessAborted(Promise.all([readyTemporal(options), local]), signal);

  const worker = starting.use(await startOwnWorker({ temporal, taskQueue, pool, metrics, onLog }));
  if (metrics) {
    const store = await registry.storage(storeLocation());
    const { signal } = starting.adopt(new AbortController(), (measuring) => measuring.abort());
    void keepGauges({ catalog, store, accounts: new Accounts(store, temporal, worker.client) }, signal, (error) =>
      onLog?.('warn', "The pipelines' gauges could not be measured", { error: messageOf(error) }),
    );
  }
  if (health) starting.use(await serveHealth(health, worker.isHealthy));
  if (signal) starting.use(addAbortListener(signal, () => void worker.stop()));
  const held = starting.move();
  const stopped = worker.stopped.finally(() => held.disposeAsync());
  async function stop(): Promise<void> {
    await worker.stop();
    await stopped.catch(() => {});
  }
  return {
    taskQueue,
    pipelines: found.map(({ pipeline }) => pipeline),
    temporal: String(temporal.connection.address),
    stopped,
    isHealthy: worker.isHealthy,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
