// What the package's entry loads at the first call of `run`, `preview` or `createWorker`.
import { inPackage } from '../engine/installation.ts';
import type * as Program from '../program.ts';
import { runCached } from '../workers/code-cache.ts';

export const { exports: program, keep } = runCached<typeof Program>(inPackage('dist/program.cjs'));
