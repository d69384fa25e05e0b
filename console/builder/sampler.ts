import { SHARE_ENV } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { Fault, messageOf } from '../../core/faults.ts';
import { inPackage } from '../../engine/installation.ts';
import type { Samples } from './api.ts';
import type { Edited } from './draft.ts';
import { redactorOf } from './secrets/masks.ts';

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

  async sample({ result, secrets, draft }: Edited, reading: string | undefined): Promise<Samples> {
    if (draft.mistakes[0]) throw new Fault('pipeline', draft.mistakes[0].text);
    const redact = redactorOf(secrets);
    const signal = AbortSignal.timeout(PATIENCE_MS);
    return this.pool.run({ file: result.file, secrets, reading }, { signal }).catch((error: unknown) => {
      const late = `No sample came within ${PATIENCE_MS / 1000} seconds. The source is slow, or an expression never ends.`;
      throw new Fault('pipeline', signal.aborted ? late : redact(messageOf(error)));
    });
  }
}
