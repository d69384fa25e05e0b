// Timings that take more than one command.
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { install } from '../../services/conda.ts';
import { temporal } from '../../services/temporal.ts';
import { uniqueName } from '../destinations/destination.ts';
import { outputFiles } from '../destinations/files.ts';
import { topic } from '../destinations/kafka.ts';
import type { Running } from '../process.ts';
import { PENSTOCK, type Trial } from '../trial.ts';
import type { Measurement } from '../workload.ts';

/** Polls for as long as a process that does not end by itself is running. */
async function until(running: Running, holds: () => Promise<boolean>): Promise<void> {
  const ended = running.ended.then(() => 'ended');
  while (!(await holds())) {
    if (await Promise.race([ended, sleep(250)])) throw new Error('It ended before its work was done.');
  }
}

/** The time is that of Temporal's CLI, once a worker is polling. CPU time and memory are the worker's. */
export async function fromTemporal(trial: Trial): Promise<Measurement> {
  const address = String(trial.setting.addresses.temporal);
  const input = JSON.stringify({ pipeline: basename(await trial.pipeline(), '.yaml') });
  const name = uniqueName();
  const worker = trial.start([...PENSTOCK, 'worker', trial.setting.folder, '--task-queue', name]);
  const connection = await Connection.connect({ address });
  await until(worker, async () => {
    const { pollers } = await connection.workflowService.describeTaskQueue({
      namespace: 'default',
      taskQueue: { name },
    });
    return pollers.length > 0;
  }).finally(() => connection.close());
  const cli = join(await install(temporal.packages), 'bin', 'temporal');
  const options = ['--address', address, '--task-queue', name, '--type', 'ingest', '--input', input];
  const { seconds } = await trial.run([cli, 'workflow', 'execute', ...options]);
  worker.kill('SIGTERM');
  return { ...(await worker.ended), seconds };
}

/** Fills a topic off the clock, and times the job that reads it. */
export async function fromKafka(trial: Trial): Promise<Measurement> {
  const source = await topic(trial.setting.addresses);
  try {
    await source.clear();
    await trial.run(await trial.command('penstock', 'kafka'), source.env);
    return await trial.run(undefined, source.env);
  } finally {
    await source.remove();
  }
}

/** Fills a queue and empties it into files. The time of emptying is up to a second late, since files roll. */
export async function throughQueue(trial: Trial): Promise<Record<'filling' | 'emptying', Measurement>> {
  const { folder, size } = trial.setting;
  const env = { BENCH_QUEUE: uniqueName() };
  const filling = await trial.run(await trial.command('penstock', 'to-queue'), env);
  const began = performance.now();
  const reader = trial.start(await trial.command('penstock', 'from-queue'), env);
  const seen = new Set<string>();
  let lines = 0;
  await until(reader, async () => {
    for (const name of (await outputFiles(folder)).filter((file) => !seen.has(file))) {
      seen.add(name);
      lines += (await readFile(join(folder, name), 'latin1')).split('\n').length - 1;
    }
    return lines >= size.count;
  });
  const seconds = (performance.now() - began) / 1000;
  // The stream has no end, so it is cancelled: an interrupted run would stay open in Temporal.
  reader.excuse();
  await trial.run([...PENSTOCK, 'cancel', await trial.pipeline('from-queue')], env);
  return { filling, emptying: { ...(await reader.ended), seconds } };
}
