import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const LEAST_BYTES = 24 * 1024 * 1024;

let collect: (() => void) | undefined;
/** The least that this thread has held since its last collection. */
let alive = Number.POSITIVE_INFINITY;

function held(): number {
  const { external_memory, used_heap_size } = getHeapStatistics();
  return external_memory + used_heap_size;
}

/**
 * Rows that have waited for a socket or a disk are freed only by a full garbage collection, and V8 lets some 60 MB of them
 * pile up in each thread first. This collects sooner, but less often the more is alive, which is what a collection costs.
 */
export function collectIfPiledUp(): void {
  const now = held();
  alive = Math.min(alive, now);
  if (now - alive < Math.max(LEAST_BYTES, alive / 3)) return;
  if (!collect) {
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc') as () => void;
    // V8 refuses bytecode that was cached under other flags.
    setFlagsFromString('--no-expose-gc');
  }
  collect();
  alive = held();
}
