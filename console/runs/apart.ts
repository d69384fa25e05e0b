import { mkdtempSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Piscina } from 'piscina';
import { Fault, messageOf } from '../../core/faults.ts';
import { inPackage } from '../../engine/installation.ts';
import { environmentSecrets } from '../../engine/pipeline/environment.ts';
import { redactor } from '../../engine/pipeline/redact.ts';
import type * as Thread from '../../workers/thread.ts';
import type { ThreadSetup } from '../../workers/thread-messages.ts';

/**
 * Does a task on a thread of its own, since users' code may never end. The signal ends the thread, which then cannot
 * clear up, so it is lent a temporary folder.
 */
export async function apart<Name extends 'diff' | 'trySchedule'>(
  name: Name,
  task: Parameters<(typeof Thread)[Name]>[0],
  { root, signal }: { root: string; signal: AbortSignal },
): Promise<Awaited<ReturnType<(typeof Thread)[Name]>>> {
  const folder = mkdtempSync(join(tmpdir(), 'penstock-console-'));
  const whole = { recursive: true, force: true, maxRetries: 3 };
  const clearUp = (): void => rmSync(folder, whole);
  process.once('exit', clearUp);
  const pool = new Piscina({
    ...{ filename: inPackage('dist/workers/launch.cjs'), name, minThreads: 0, maxThreads: 1 },
    atomics: 'disabled',
    env: { ...process.env, TMPDIR: folder },
    workerData: { catalog: { root }, quietStdout: true } satisfies ThreadSetup,
  });
  try {
    // Piscina's types take this list for the options of `postMessage`.
    return await pool.run(task, { signal, transferList: ('port' in task ? [task.port] : []) as never });
  } catch (error) {
    // What a script throws outside any record has not been redacted.
    throw new Fault('pipeline', redactor(environmentSecrets())(messageOf(error)));
  } finally {
    await pool.destroy();
    await rm(folder, whole);
    process.off('exit', clearUp);
  }
}
