import { findDocument, saveDocument } from '../../../../core/documents.ts';
import type { PublishContext } from '../../../../core/sink.ts';
import { fateOf, RunWriter } from '../../../notes/runs.ts';
import { existedKey } from '../deletes.ts';
import type { Plan, Progress } from '../plan.ts';
import { REJECTED } from './fates.ts';
import { openKeptRows, rowsKey } from './kept-rows.ts';
import { snapshotKey } from './marks.ts';
import { type Content, eachId, type IdSummary } from './summaries.ts';

/** What a finite load's ids come to. */
export interface Verdict {
  /** Records that a later one with the same id replaces. */
  duplicates: number;
  /** Documents that were there when the run began, and whose last record deletes them. */
  deleted?: number;
  /** In `sync`: the documents that were ours when the run began, those that left the feed, and runs that list these. */
  held: number;
  vanished: number;
  vanishedRuns: string[];
  /** How many documents should be ours in the end, and runs that list the old marks of those that changed. */
  expected: number;
  changedRuns?: string[];
  /** Rejects with no id, any of which may be a document that seems to have left. */
  nameless: number;
  /** In an incremental run: the documents that stay for their rows' sake, and those of such rows that another has replaced. */
  kept?: number;
  displaced?: number;
  /** Those that name no row, as they are older than `changed`, and that stay because they may be a rejected row's. */
  untraced?: number;
}

/** The runs in which a finite load's writers noted their records. */
export function notesOf({ scope, outputs }: PublishContext): string[] {
  return outputs.flatMap(
    ({ state }) => (state as Progress | undefined)?.runs.map((name) => `${scope.scratch}/${name}`) ?? [],
  );
}

/** Worked out once and saved, so that it is the same after a crash, whatever has been deleted by then. */
export async function verdictOf(context: PublishContext): Promise<Verdict> {
  const { store, scratch } = context.scope;
  const saved = await findDocument<Verdict>(store, `${scratch}/verdict`);
  if (saved) return saved;
  const verdict = await reconcile(context);
  await saveDocument(store, `${scratch}/verdict`, verdict);
  return verdict;
}

async function reconcile(context: PublishContext): Promise<Verdict> {
  const { scope, plan, rejectedIds, attempt } = context;
  const { store, scratch } = scope;
  const folder = `${scratch}/review/${attempt.token}`;
  const verdict: Verdict = { duplicates: 0, held: 0, vanished: 0, vanishedRuns: [], expected: 0, nameless: 0 };
  const runs = notesOf(context);
  if ((plan as Plan).deletes && (plan as Plan).surveyed) runs.push(existedKey(scope));
  let hasNameless = false;
  if ((plan as Plan).mode === 'sync') {
    const rejected = new RunWriter(store, `${folder}/rejected`);
    for await (const ids of rejectedIds()) {
      for (const id of ids) {
        if (id !== undefined) rejected.note(id, REJECTED);
        else if (context.keptRows) hasNameless = true;
        else verdict.nameless++;
      }
      await rejected.saveIfFull();
    }
    await rejected.save();
    runs.push(snapshotKey(scope), ...rejected.keys, ...(context.keptRows ? [rowsKey(scope)] : []));
  } else if ((plan as Plan).mode === 'rebuild') {
    for await (const ids of rejectedIds()) verdict.nameless += ids.filter((id) => id === undefined).length;
  }

  const vanished = new RunWriter(store, `${folder}/vanished`);
  const changed = new RunWriter(store, `${folder}/changed`);
  const keptRows = (plan as Plan).mode === 'sync' ? await openKeptRows(context, folder) : undefined;
  const idsDiffer = context.outputs.some(({ state }) => (state as Progress | undefined)?.idsDiffer);
  let [kept, displaced, untraced, deleted] = [0, 0, 0, 0];
  const visit = (summary: IdSummary, neighbours: IdSummary[]): void => {
    const { held, records, rejected, madeFrom } = summary;
    if (records > 1) verdict.duplicates += records - 1;
    if (summary.lastDeleted) deleted += Number(summary.existed);
    else if (records > 0 && !rejected) verdict.expected++;
    else if (held && rejected) verdict.expected++;
    if (!held) return;
    verdict.held += held.length;
    const [row] = keptRows?.snapshot.find(madeFrom?.[0] ?? summary.high, madeFrom?.[1] ?? summary.low) ?? [];
    if (row && records === 0 && !rejected) {
      kept++;
      verdict.expected++;
      return;
    }
    if (row && records > 0 && fateOf(row, 0) !== REJECTED) displaced++;
    if (idsDiffer && !madeFrom && (rejected || (hasNameless && records === 0))) {
      untraced++;
      return;
    }
    if (held.length === 1 && (records > 0 || rejected)) {
      if (summary.written > 0 && !rejected && !summary.unchecked) changed.repeat(summary, 0, ...(held[0] as Content));
      return;
    }
    const claimants = neighbours.filter((other) => other.low === summary.low && (other.records > 0 || other.rejected));
    if (claimants.some((other) => other.rejected || other.unchecked)) return;
    verdict.vanished += Math.max(held.length - claimants.length, 0);
    for (const content of unclaimed(held, claimants)) vanished.repeat(summary, 0, ...content);
  };
  await eachId({ store, runs, folder, attempt, savers: [vanished, changed] }, visit).finally(keptRows?.release);
  return { ...verdict, deleted, kept, displaced, untraced, vanishedRuns: vanished.keys, changedRuns: changed.keys };
}

/**
 * Several marks share an id's hash by chance, or because the id is in several shards. A mark that no record has as it
 * is can go: if its document was written again, deleting by the old mark finds nothing.
 */
function unclaimed(held: Content[], claimants: IdSummary[]): Content[] {
  const kept = claimants.flatMap((summary) => summary.kept ?? []).map(String);
  return held.filter((content) => !kept.includes(String(content)));
}
