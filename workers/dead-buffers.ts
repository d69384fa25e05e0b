import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const LOOK_MS = 500;
const LEAST_BYTES = 12 * 1024 * 1024;

/**
 * A buffer that has waited for a socket or a disk is freed only by a full garbage collection, and V8 lets some 64 MB of
 * them pile up in each thread first. This collects sooner, but less often the larger the heap, which is what it costs.
 */
export function collectDeadBuffers(): void {
  let collect: (() => void) | undefined;
  let least = Number.POSITIVE_INFINITY;
  setInterval(() => {
    const { external_memory: buffers, used_heap_size: heap } = getHeapStatistics();
    least = Math.min(least, buffers);
    if (buffers - least < Math.max(LEAST_BYTES, heap / 2)) return;
    collect ??= collector();
    collect();
    least = Number.POSITIVE_INFINITY;
  }, LOOK_MS).unref();
}

/** The flag is put back, since V8 refuses bytecode that was cached under other flags. */
function collector(): () => void {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  setFlagsFromString('--no-expose-gc');
  return collect;
}
