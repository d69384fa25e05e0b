import type { BatchWriter } from '../../../core/sink.ts';

const FULL = { records: 2000, bytes: 512 * 1024, concurrency: 2 };
const LOWEST = 5;
const SUCCESSES_TO_RISE = 10;

/** How hard to press the engine: half as hard after each 429 or 503, and twice as hard again after a run of successes. */
export class Pressure {
  limits: BatchWriter['limits'] = FULL;
  private level = 0;
  private successes = 0;

  ease(): void {
    this.set(Math.min(this.level + 1, LOWEST));
  }

  succeeded(): void {
    if (this.level > 0 && ++this.successes >= SUCCESSES_TO_RISE) this.set(this.level - 1);
  }

  private set(level: number): void {
    this.level = level;
    this.successes = 0;
    const concurrency = Math.max(FULL.concurrency >> level, 1);
    this.limits = { records: FULL.records >> level, bytes: FULL.bytes >> level, concurrency };
  }
}
