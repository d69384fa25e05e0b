import type { Account } from '../core/account.ts';
import type { History } from '../engine/history.ts';
import { lastRound } from '../engine/trail.ts';

export interface Freshness {
  /** When a run last completed, or a stream last published. In milliseconds, like the next. */
  lastSuccess: number | undefined;
  /** The destinations have all that the source had at this time. */
  currentAt: number | undefined;
}

const latest = (times: (number | undefined)[]): number | undefined =>
  times.some(Boolean) ? Math.max(...times.map((time) => time ?? 0)) : undefined;

/** `runs` has the pipeline's open runs. */
export async function freshnessOf(history: History, runs: Account[]): Promise<Freshness> {
  const found: Freshness[] = [];
  for await (const { run, report } of history.runs()) {
    const isGood = report?.status === 'completed' || (report?.continuous && report.delivered > 0);
    if (!isGood || run.replays) continue;
    found.push({ lastSuccess: Date.parse(report.finishedAt), currentAt: Date.parse(report.startedAt) });
    break;
  }
  for (const { run, progress } of runs) {
    const round = run === undefined ? undefined : await lastRound(history.store, run);
    const isCurrent = progress?.caughtUp && !progress.retrying && !progress.paused;
    found.push({ lastSuccess: round?.publishedAt, currentAt: isCurrent ? Date.now() : round?.caughtUpAt });
  }
  return {
    lastSuccess: latest(found.map((one) => one.lastSuccess)),
    currentAt: latest(found.map((one) => one.currentAt)),
  };
}
