import type { Report } from '../core/report.ts';
import type { Preview, PreviewOptions, RunOptions, Worker, WorkerOptions } from './types.ts';

/** What `program.ts` exports. It is spelt out so that the package's types do not reach into the whole program. */
export interface Parts {
  cli(): Promise<unknown>;
  run(): Promise<(file: string, options?: RunOptions) => Promise<Report>>;
  preview(): Promise<(file: string, options?: PreviewOptions) => Promise<Preview>>;
  createWorker(): Promise<(dir: string, options?: WorkerOptions) => Promise<Worker>>;
}
