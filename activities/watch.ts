import { Context } from '@temporalio/activity';
import type { Observation, Progress } from '../core/progress.ts';

export type Stall = Omit<Progress, 'aggregates'> & { stalledSince: string };

const LOOKS = 10;
const LONGEST_GAP_MS = 60_000;
/** A download that brings less in the whole time is dripping. */
const LEAST_BYTES = 1024 * 1024;

/** Gives the run that it is asked for, or else this one. */
type Look = (workflowId?: string) => Promise<Observation>;

/** What changes as a run gets on. Undefined if all is well without that, as while a stream waits for records. */
function markOf(progress: Progress, { pulse, isBusy }: Observation): string | undefined {
  const { phase, continuous, retrying, caughtUp, read, bytes } = progress;
  if (isBusy || (continuous && caughtUp && !retrying)) return undefined;
  // Each try at a stream's round is an activity.
  if (continuous) return `${phase} ${read}`;
  return phase === 'fetch' || phase === 'unzip' ? `${phase} ${Math.floor(bytes.done / LEAST_BYTES)}` : pulse;
}

/** A run that waits for its turn gets on as long as the one before it does, if that will ever end. */
async function markBehind(holder: string, look: Look): Promise<string | undefined> {
  const seen = await look(holder).catch(() => undefined);
  return seen?.progress && !seen.progress.paused && !seen.progress.continuous ? markOf(seen.progress, seen) : holder;
}

/** Resolves once the run has stalled, or if it `isStalled`, once it gets on again. It adds nothing to the history meanwhile. */
export async function watch(
  look: Look,
  { stalledAfter, isStalled }: { stalledAfter: number; isStalled: boolean },
): Promise<Stall | undefined> {
  const context = Context.current();
  const gap = Math.min(stalledAfter / LOOKS, LONGEST_GAP_MS);
  let last = context.info.heartbeatDetails as { mark: string | undefined; since: number } | undefined;
  for (let looks = 0; ; looks++) {
    const seen = await look();
    if (seen.progress) {
      const { aggregates: _, ...progress } = seen.progress;
      const { paused, waitsFor } = progress;
      const mark = paused ? undefined : waitsFor ? await markBehind(waitsFor, look) : markOf(seen.progress, seen);
      const hasMoved = mark === undefined || (last !== undefined && mark !== last.mark);
      if (isStalled && hasMoved) return undefined;
      if (last === undefined || hasMoved) last = { mark, since: Date.now() };
      // A worker that takes the run up gets a moment to bring it on.
      if (!isStalled && looks > 0 && Date.now() - last.since >= stalledAfter)
        return { ...progress, stalledSince: new Date(last.since).toISOString() };
    }
    context.heartbeat(last);
    await context.sleep(gap);
  }
}
