import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { asFault } from '../../core/faults.ts';
import type { Batch } from '../../core/records.ts';
import type { Unit } from './unit.ts';

interface Pace {
  /** The time between checkpoints. */
  intervalMs: number;
  /** The source may keep the loop waiting, so the loop must look at the clock by itself. */
  waits: boolean;
  /** Whether to end before the source does. `activeSince` is when the first rows came. */
  isOver(activeSince: number | undefined): boolean;
  /** Told at each turn whether the source has no more for now. */
  onTurn?(caughtUp: boolean): void;
}

const TICK_MS = 100;
const TURN_MS = 4;
// Not every source says that it has no more.
const SILENT_MS = 3000;
// Saving a large state, such as a million groups, may take up no more than one part in so many of the time.
const WORK_PER_SAVE = 8;

/**
 * The delivery loop: reads, hands the rows to the unit, and commits now and then. Resolves after a last commit, with
 * whether the source has ended. The source is told to stop only after that, since a commit may call back into it.
 */
export async function deliver(
  read: (signal: AbortSignal, onLastCall: (hurry: () => void) => void) => AsyncIterable<Batch>,
  unit: Pick<Unit, 'accept' | 'commit' | 'hasManyRejects'>,
  pace: Pace,
): Promise<boolean> {
  const reading = new AbortController();
  let lastCall: (() => void) | undefined;
  const source = read(reading.signal, (hurry) => {
    lastCall = hurry;
  })[Symbol.asyncIterator]();
  let next: Promise<IteratorResult<Batch>> | undefined;
  let activeSince: number | undefined;
  let [uncommitted, held, caughtUp, ended] = [false, false, false, false];
  let [due, turn, heardAt] = [Date.now() + (pace.waits ? 0 : pace.intervalMs), Date.now(), Date.now()];
  // What was read before the input failed has been partly sent, and should be in the figures.
  async function commitFirst(error: unknown): Promise<never> {
    if (uncommitted && asFault(error).kind !== 'transient') await unit.commit('end').catch(() => {});
    throw error;
  }
  try {
    while (!ended && !pace.isOver(activeSince)) {
      next ??= source.next();
      const result = await (pace.waits ? orTick(next) : next.catch(commitFirst));
      if (result) next = undefined;
      if (result?.done) ended = true;
      else if (result) {
        if (await unit.accept(result.value)) [uncommitted, held] = [true, true];
        if (uncommitted) activeSince ??= Date.now();
        caughtUp = result.value.caughtUp ?? false;
      }
      const now = Date.now();
      if (result) heardAt = now;
      pace.onTurn?.(caughtUp || now - heardAt > SILENT_MS);
      const isDue = now >= due || unit.hasManyRejects;
      if (!ended && isDue && (uncommitted || (held && caughtUp))) {
        const took = await unit.commit(caughtUp ? 'idle' : 'busy');
        [uncommitted, held] = [false, !caughtUp];
        due = Date.now() + Math.max(pace.intervalMs, Math.min(took * WORK_PER_SAVE, 10 * pace.intervalMs));
      } else if (now - turn >= TURN_MS) {
        // Files are read without waiting, so replies and other units get a turn only when they are given one.
        await nextTurn();
        turn = Date.now();
      }
    }
    if (next && lastCall) {
      lastCall();
      const last = await next;
      if (!last.done) await unit.accept(last.value);
    }
    await unit.commit('end');
    return ended;
  } finally {
    reading.abort();
    await Promise.race([Promise.allSettled([next, source.return?.()]), sleep(5000, undefined, { ref: false })]);
  }
}

async function orTick<T>(next: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const tick = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), TICK_MS);
  });
  return Promise.race([next, tick]).finally(() => clearTimeout(timer));
}
