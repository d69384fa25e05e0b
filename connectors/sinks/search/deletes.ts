// A finite run whose records may delete is surveyed first, so that `maxDelete` can refuse it before any document goes.
import type { Expression } from '../../../core/expression.ts';
import type { Item } from '../../../core/records.ts';
import type { RunScope } from '../../../core/run.ts';
import type { SurveyContext, WriterContext } from '../../../core/sink.ts';
import { idHash, mergeRuns, RunWriter, saveRun } from '../../notes/runs.ts';
import { openSnapshot } from '../../notes/snapshot.ts';
import { guardDeletes } from './guard.ts';
import { EXISTED } from './ids/fates.ts';
import { eachId } from './ids/summaries.ts';
import { CONVERTERS } from './schema/values.ts';
import type { Placed } from './senders.ts';
import type { SearchSettings } from './settings.ts';
import type { Target } from './target.ts';

/** Whether a record deletes its document. */
export type Deleting = (item: Item) => boolean;

/** A file spells a flag as text, and "false", "0" and "N" must not delete. */
export function deletingBy(condition: Expression | undefined): Deleting {
  return (item) => {
    if (item.row.tombstone) return true;
    const value = condition?.evaluate(item);
    return typeof value === 'string' ? value.trim() !== '' && CONVERTERS.boolean(value) !== 'false' : Boolean(value);
  };
}

/** The run that notes the ids which some record deletes, and which the index had when the run began. */
export const existedKey = ({ scratch }: RunScope): string => `${scratch}/existed`;

/**
 * Of updates that found no document, those that come before its first delete. An earlier try has made both, so they
 * count as they did then. Where updates create nothing, the survey notes only deletes.
 */
export async function deletedSince({ scope, unit }: WriterContext, updates: Placed[]): Promise<Placed[]> {
  const { snapshot, release } = await openSnapshot(scope.store, existedKey(scope));
  const isEarlier = ({ id, seq }: Placed): boolean =>
    snapshot
      .find(idHash(id, 0), idHash(id, 1))
      .some((note) => (unit - (note[3] as number) || seq - (note[4] as number)) < 0);
  try {
    return updates.filter(isEarlier);
  } finally {
    release();
  }
}

/** `runs` are the survey's notes. */
export async function judgeDeletes(
  { driver, plan }: Target,
  settings: SearchSettings,
  { scope, attempt }: SurveyContext,
  runs: string[],
): Promise<void> {
  const { store } = scope;
  const folder = `${scope.scratch}/survey/deletes-${attempt.token}`;
  const existed = new RunWriter(store, `${folder}/existed`);
  let lost = 0;
  await eachId({ store, runs, folder, attempt, everyPlace: true, savers: [existed] }, (summary) => {
    if (!summary.existed) return;
    const [[unit, seq] = [0, 0]] = summary.places?.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]) ?? [];
    existed.repeat(summary, EXISTED, unit, seq, 0);
    if (summary.lastDeleted) lost++;
  });
  if (lost > 0) guardDeletes(settings, scope.run, { held: await driver.count(plan.collection), lost }, 'delete');
  await saveRun(store, existedKey(scope), mergeRuns(store, existed.keys, `${folder}/merged-existed`));
}
