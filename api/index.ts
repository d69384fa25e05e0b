// Scripts import 'penstock' too, and are bundled. So nothing here loads the program before it is called.
import type { Report } from '../core/report.ts';
import type { Parts } from './parts.ts';
import type { Preview, PreviewOptions, RunOptions, Worker, WorkerOptions } from './types.ts';

type Launch = typeof import('./launch.ts');

async function call<T>(work: string, act: (parts: Parts) => Promise<T>): Promise<T> {
  const { program, keep }: Launch = await import(import.meta.resolve('penstock/launch.js'));
  const result = await act(program.parts);
  keep(work);
  return result;
}

/**
 * Runs a pipeline file on a worker in this process, or resumes its interrupted run, as `penstock run` does.
 * Throws a `RunError` if the run fails or is cancelled.
 */
export function run(file: string, options?: RunOptions): Promise<Report> {
  return call('run()', async (parts) => (await parts.run())(file, options));
}

/** What a pipeline file would deliver. It writes nothing, and needs no Temporal. */
export function preview(file: string, options?: PreviewOptions): Promise<Preview> {
  return call('preview()', async (parts) => (await parts.preview())(file, options));
}

/** Serves a folder's pipelines by name, as `penstock worker` does. Resolves once the worker polls. */
export function createWorker(dir: string, options?: WorkerOptions): Promise<Worker> {
  return call('createWorker()', async (parts) => (await parts.createWorker())(dir, options));
}
