import { SHARE_ENV } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { Fault, messageOf } from '../../core/faults.ts';
import { inPackage } from '../../engine/installation.ts';
import type { Samples } from './api.ts';
import type { Edited } from './draft.ts';

const PATIENCE_MS = 60_000;

/** Samples on a thread of its own, since half-typed code may never end. */
export class Sampler {
  private readonly pool = new Piscina({
    filename: inPackage('dist/console/builder/sample-thread.cjs'),
    minThreads: 1,
    maxThreads: 2,
    // Create puts the secrets that are typed into it there.
    env: SHARE_ENV,
    atomics: 'disabled',
  });

  async sample({ file, redact }: Edited): Promise<Samples> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    return this.pool.run(file, { signal }).catch((error: unknown) => {
      const late = `No sample came within ${PATIENCE_MS / 1000} seconds. The source is slow, or an expression never ends.`;
      throw new Fault('pipeline', signal.aborted ? late : redact(messageOf(error)));
    });
  }
}
