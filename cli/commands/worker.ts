import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { pino } from 'pino';
import { registry } from '../../connectors/registry.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { listPipelines } from '../../engine/pipeline/catalog.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { localServicesOf } from '../../engine/pipeline/services.ts';
import { serveHealth } from '../../workers/health.ts';
import { sdkLogger } from '../../workers/logger.ts';
import { Pool } from '../../workers/pool.ts';
import { installRuntime, startWorker } from '../../workers/worker.ts';
import { readyTemporal, startLocal } from '../local.ts';
import { answer, type Options } from '../output.ts';

interface WorkerOptions extends Options {
  taskQueue: string;
  threads?: number;
  metrics?: string;
  health?: string;
}

export default async function worker(dir: string, options: WorkerOptions): Promise<void> {
  const { taskQueue, threads, metrics, health, json = false } = options;
  const catalog = { root: resolve(dir) };
  if (!statSync(catalog.root, { throwIfNoEntry: false })?.isDirectory())
    throw new Fault('pipeline', `${dir} is not a folder.`);
  const log = pino({ level: process.env.PENSTOCK_DEBUG ? 'debug' : 'info', base: undefined }, process.stderr);
  const pool = new Pool({ catalog, quietStdout: json }, threads);
  const found = await listPipelines(catalog);
  const needed = found.map(async ({ pipeline, file }) => {
    try {
      return localServicesOf(await define(file, {}, registry));
    } catch (error) {
      log.warn({ pipeline, error: messageOf(error) }, 'A run of this pipeline would fail');
      return [];
    }
  });
  const [temporal] = await Promise.all([readyTemporal(), startLocal((await Promise.all(needed)).flat())]);

  installRuntime(
    sdkLogger((level, message, fields) => log[level](fields, message)),
    metrics,
  );
  const running = await startWorker({ temporal, taskQueue, pool });
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void running.stop());
  if (health) await serveHealth(health, running.isHealthy);
  const pipelines = found.map(({ pipeline }) => pipeline);
  await answer(
    options,
    { taskQueue, pipelines, temporal: temporal.connection.address },
    () =>
      `Serving ${pipelines.join(', ') || 'no pipeline yet'} on the task queue ${taskQueue} at ${temporal.connection.address}`,
  );
  await running.stopped;
}
