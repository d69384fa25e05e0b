// Which rejects still wait for someone: those that no replay, and no later load of the feed, has taken care of.
import pMap from 'p-map';
import { findDocument, saveDocument } from '../core/documents.ts';
import type { Report } from '../core/report.ts';
import type { History, PastRun } from './history.ts';
import { outstandingKey } from './store-layout.ts';
import { lastRound } from './trail.ts';

/** Its report may have only the status, the end and the count of rejects. */
export type Outstanding = PastRun & { rejects: number };

/** Spares reading every run again: of those up to `through`, only `runs` may have outstanding rejects or be open. */
interface Shortlist {
  through: string;
  runs: string[];
  /** Those of them that have completed, and so never change. */
  completed: PastRun[];
}

/** Why the rejects of the earlier run need no more attention, if the later one is the reason. */
export function settledBy(later: PastRun, earlier: PastRun): string | undefined {
  const { run, owner, inherited, continuous, partial, report } = later;
  if (run.id <= earlier.run.id || report?.status !== 'completed') return undefined;
  if (run.replays === earlier.run.id) return `run ${run.id} has replayed them.`;
  // The earlier run may have waited for its turn.
  if (report.finishedAt < (earlier.report?.finishedAt ?? '')) return undefined;
  if (run.replays !== undefined || (owner !== earlier.owner && !inherited?.includes(earlier.owner))) return undefined;
  if (!continuous && !partial) return `the later run ${run.id} has loaded the whole feed.`;
  const isReadAgain = !earlier.continuous && earlier.report !== undefined && earlier.report.status !== 'completed';
  return isReadAgain ? `the later run ${run.id} has read their records again.` : undefined;
}

/** The rejects that a run's history holds. Those of a replay that did not complete are still its original's. */
async function keptRejects({ store }: History, { run, continuous, report }: PastRun): Promise<number> {
  if (run.replays !== undefined && report?.status !== 'completed') return 0;
  if (report && report.status !== 'terminated') return report.rejected;
  if (!continuous) return 0;
  return report?.rejected ?? (await lastRound(store, run.id))?.tally.counts.rejected ?? 0;
}

async function review(history: History, ending?: string): Promise<{ found: Outstanding[]; shortlist: Shortlist }> {
  const saved = await findDocument<Shortlist>(history.store, outstandingKey(history.pipeline)).catch(() => undefined);
  const all = await history.ids();
  const listed = new Set([...(saved?.runs ?? []), ending]);
  const known = new Map(saved?.completed?.map((past) => [past.run.id, past]));
  const read = async (id: string): Promise<PastRun | undefined> => {
    if (known.has(id)) return known.get(id);
    const past = await history.find(id);
    return past && { ...past, report: await history.report(id) };
  };
  const ids = all.filter((id) => id > (saved?.through ?? '') || listed.has(id));
  const runs = (await pMap(ids, read, { concurrency: 16 })).filter((past) => past !== undefined);
  // Only these can settle a run that has completed.
  const wholeOrReplays = runs.filter(({ run, continuous, partial }) => run.replays || !(continuous || partial));
  const found: Outstanding[] = [];
  for (const past of runs) {
    const others = past.report?.status === 'completed' ? wholeOrReplays : runs;
    const rejects = await keptRejects(history, past);
    if (rejects > 0 && !others.some((later) => settledBy(later, past))) found.push({ ...past, rejects });
  }
  const open = runs.filter(({ report }) => !report);
  const completed = found.flatMap(({ report, ...past }) => {
    const { status, finishedAt, rejected } = report ?? {};
    return status === 'completed' ? [{ ...past, report: { status, finishedAt, rejected } as Report }] : [];
  });
  return { found, shortlist: { through: all[0] ?? '', runs: [...found, ...open].map(({ run }) => run.id), completed } };
}

/** The runs with outstanding rejects, the latest first. */
export async function outstanding(history: History): Promise<Outstanding[]> {
  const own: Outstanding[] = [];
  for (const past of (await review(history)).found) if (await history.includes(past.run)) own.push(past);
  return own;
}

/** For a run that is about to save this report. Gives the other runs whose rejects will then be outstanding. */
export async function noteOutstanding(history: History, report: Report): Promise<Outstanding[]> {
  const { found, shortlist } = await review(history, report.run);
  await saveDocument(history.store, outstandingKey(history.pipeline), shortlist, { scratch: true });
  const own = { ...((await history.find(report.run)) as PastRun), report };
  return found.filter((past) => past.run.id !== report.run && !settledBy(own, past));
}
