import type { Account } from '../core/account.ts';
import type { Report } from '../core/report.ts';
import type { History } from '../engine/history.ts';
import { lastRound } from '../engine/trail.ts';

/** In milliseconds, and 0 for never. */
export interface Freshness {
  /** When a run last completed, or a stream last published. */
  lastSuccess: number;
  /** The destinations have all that the source had at this time. */
  currentAt: number;
}

const timeOf = (text: string | undefined): number => (text ? Date.parse(text) : 0);

function ofRounds({ publishedAt, caughtUpAt }: Pick<Report, 'publishedAt' | 'caughtUpAt'> = {}): Freshness {
  return { lastSuccess: timeOf(publishedAt), currentAt: timeOf(caughtUpAt) };
}

function ofReport(report: Report): Freshness {
  if (report.status !== 'completed' || report.replays) return ofRounds(report);
  return { lastSuccess: timeOf(report.finishedAt), currentAt: timeOf(report.startedAt) };
}

/** Follows one pipeline, and reads the report of a run only once. */
export class FreshnessWatch {
  private read = new Set<string>();
  private known: Freshness = { lastSuccess: 0, currentAt: 0 };
  private firstStart = Number.POSITIVE_INFINITY;

  /** `runs` has its open runs. A pipeline that has never been current is behind since its first run began. */
  async measure(history: History, runs: Account[]): Promise<Freshness> {
    const ids = await history.ids();
    this.read = this.read.intersection(new Set(ids));
    for (const id of ids.filter((one) => !this.read.has(one))) {
      const [past, report] = await Promise.all([history.find(id), history.report(id)]);
      if (!past || !report) continue;
      this.read.add(id);
      if (await history.includes(past.run)) this.note(ofReport(report), report.startedAt);
    }
    for (const { run, progress, startedAt } of runs) {
      const rounds = ofRounds(run === undefined ? undefined : (await lastRound(history.store, run))?.tally);
      const isCurrent = progress?.caughtUp && !progress.retrying && !progress.paused;
      this.note(isCurrent ? { ...rounds, currentAt: Date.now() } : rounds, startedAt);
    }
    const { lastSuccess, currentAt } = this.known;
    return { lastSuccess, currentAt: currentAt || (Number.isFinite(this.firstStart) ? this.firstStart : 0) };
  }

  private note({ lastSuccess, currentAt }: Freshness, startedAt: string): void {
    const { known } = this;
    this.known = {
      lastSuccess: Math.max(known.lastSuccess, lastSuccess),
      currentAt: Math.max(known.currentAt, currentAt),
    };
    this.firstStart = Math.min(this.firstStart, timeOf(startedAt));
  }
}
