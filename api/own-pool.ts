import { basename, dirname, resolve } from 'node:path';
import { Pool } from '../workers/pool.ts';

/** Threads that serve one pipeline file. */
export function poolFor(path: string, json: boolean | undefined, threads?: number): Pool {
  const catalog = { root: dirname(resolve(path)), only: basename(path) };
  return new Pool({ catalog, quietStdout: Boolean(json) }, threads);
}
