import { Piscina } from 'piscina';
import { Fault } from '../../core/faults.ts';
import { inPackage } from '../../engine/installation.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import type { Params } from '../runs/api.ts';

const PATIENCE_MS = 60_000;
const KEPT = 100;

/** Embeds queries on a thread, since the first thread to embed also serves the runs of this process. */
export class QueryVectors {
  private pool: Piscina | undefined;
  private readonly recent = new Map<string, Promise<number[]>>();

  of(file: PipelineFile, given: Params, text: string): Promise<number[]> {
    const key = JSON.stringify([file.directory, file.text, given, text]);
    if (this.recent.size > KEPT) this.recent.delete(this.recent.keys().next().value as string);
    return this.recent.getOrInsertComputed(key, async () => {
      this.pool ??= new Piscina({
        filename: inPackage('dist/console/explore/embed-thread.cjs'),
        minThreads: 1,
        maxThreads: 1,
        atomics: 'disabled',
      });
      const signal = AbortSignal.timeout(PATIENCE_MS);
      return this.pool.run({ file, given, text }, { signal }).catch((error: unknown) => {
        this.recent.delete(key);
        throw signal.aborted ? new Fault('transient', `No vector came within ${PATIENCE_MS / 1000} seconds.`) : error;
      });
    });
  }
}
