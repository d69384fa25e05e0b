import { pino } from 'pino';
import { createWorker } from '../../api/create-worker.ts';
import type { Log, WorkerOptions } from '../../api/types.ts';
import { interruption } from '../interruption.ts';
import { answer, type Options, say } from '../output.ts';

export default async function worker(dir: string, { json = false, ...flags }: WorkerOptions & Options): Promise<void> {
  const log = pino({ level: process.env.PENSTOCK_DEBUG ? 'debug' : 'info', base: undefined }, process.stderr);
  const onLog: Log = (level, message, fields) => log[level](fields, message);
  const running = await createWorker(dir, { ...flags, onLog, onMessage: say }, { json });
  interruption().onabort = running.stop;
  const { taskQueue, pipelines, temporal } = running;
  await answer(
    { json },
    { taskQueue, pipelines, temporal },
    () => `Serving ${pipelines.join(', ') || 'no pipeline yet'} on the task queue ${taskQueue} at ${temporal}`,
  );
  await running.stopped;
}
