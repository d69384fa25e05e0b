// A finite run whose records may delete is surveyed first, so that `maxDelete` can refuse it before any document goes.
import type { Expression } from '../../../core/expression.ts';
import type { Item } from '../../../core/records.ts';
import type { RunScope } from '../../../core/run.ts';
import type { SurveyContext } from '../../../core/sink.ts';
import { mergeRuns, RunWriter, saveRun } from '../../notes/runs.ts';
import { guardDeletes } from './guard.ts';
import { EXISTED } from './ids/fates.ts';
import { eachId } from './ids/summaries.ts';
import { CONVERTERS } from './schema/values.ts';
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
  await eachId({ store, runs, folder, attempt, savers: [existed] }, (summary) => {
    if (!summary.existed) return;
    existed.repeat(summary, EXISTED, 0, 0, 0);
    if (summary.lastDeleted) lost++;
  });
  if (lost > 0) guardDeletes(settings, scope.run, { held: await driver.count(plan.collection), lost }, 'delete');
  await saveRun(store, existedKey(scope), mergeRuns(store, existed.keys, `${folder}/merged-existed`));
}
