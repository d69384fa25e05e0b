// What the package's entry loads at the first call of `run`, `preview` or `createWorker`.
import { inPackage } from '../engine/installation.ts';
import { runCached } from '../workers/code-cache.ts';
import type { Parts } from './parts.ts';

export const { exports: program, keep } = runCached<{ parts: Parts }>(inPackage('dist/program.cjs'));
