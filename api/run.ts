import type { Report } from '../core/report.ts';
import { assertCounts } from './arguments.ts';
import type { Command } from './command.ts';
import { poolFor } from './own-pool.ts';
import type { RunOptions } from './types.ts';

export async function run(path: string, options: RunOptions = {}, command?: Command): Promise<Report> {
  const { threads, progressMs, signal } = options;
  assertCounts({ threads, progressMs });
  signal?.throwIfAborted();
  // The threads load the engine while this one loads Temporal's SDK.
  const pool = poolFor(path, command?.json, threads);
  try {
    const { runWithOwnWorker } = await import('./own-run.ts');
    return await runWithOwnWorker(path, pool, options, command);
  } finally {
    if (!command) await pool.close();
  }
}
