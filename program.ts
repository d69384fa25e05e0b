// The one bundle behind the command and the library. Each part is loaded only when it is asked for.
import type { Parts } from './api/parts.ts';

export const parts: Parts = {
  cli: () => import('./cli/main.ts'),
  run: async () => (await import('./api/run.ts')).run,
  preview: async () => (await import('./api/preview.ts')).preview,
  createWorker: async () => (await import('./api/create-worker.ts')).createWorker,
};
