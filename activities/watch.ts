import { Context } from '@temporalio/activity';
import type { Progress } from '../core/progress.ts';

export interface Observation {
  /** Absent while no worker answers. */
  progress: Progress | undefined;
  /** Changes whenever an activity ends, or a unit makes a checkpoint. */
  pulse: string;
}

export type Stall = Omit<Progress, 'aggregates'> & { stalledSince: string };

const LOOKS = 10;
const LONGEST_GAP_MS = 60_000;
/** A download that brings less in the whole time is dripping. */
const LEAST_BYTES = 1024 * 1024;

/** What changes as the run gets on. Undefined if nothing is expected of it: it is paused, or waits for records. */
export function markOf({ progress, pulse }: Observation): string | undefined {
  if (progress === undefined) return pulse;
  const { phase, paused, continuous, retrying, caughtUp, read, bytes } = progress;
  if (paused || (continuous && caughtUp && !retrying)) return undefined;
  // Each try at a stream's round is an activity.
  if (continuous) return `${phase} ${read}`;
  return phase === 'fetch' || phase === 'unzip' ? `${phase} ${Math.floor(bytes.done / LEAST_BYTES)}` : pulse;
}

/** Resolves once the run has stalled, or if it `isStalled`, once it gets on again. It adds nothing to the history meanwhile. */
export async function watch(
  look: () => Promise<Observation>,
  { stalledAfter, isStalled }: { stalledAfter: number; isStalled: boolean },
): Promise<Stall | undefined> {
  const context = Context.current();
  const gap = Math.min(stalledAfter / LOOKS, LONGEST_GAP_MS);
  let last = context.info.heartbeatDetails as { mark: string | undefined; since: number } | undefined;
  for (let looks = 0; ; looks++) {
    const observation = await look();
    const mark = markOf(observation);
    const hasMoved = mark === undefined || (last !== undefined && mark !== last.mark);
    if (isStalled && hasMoved) return undefined;
    if (last === undefined || hasMoved) last = { mark, since: Date.now() };
    // A worker that takes the run up gets a moment to bring it on.
    if (!isStalled && looks > 0 && observation.progress && Date.now() - last.since >= stalledAfter) {
      const { aggregates: _, ...progress } = observation.progress;
      return { ...progress, stalledSince: new Date(last.since).toISOString() };
    }
    context.heartbeat(last);
    await context.sleep(gap);
  }
}
