// An incremental run brings only some rows' documents. Of the others, those stay whose rows are still there.
import type { RunScope } from '../../../../core/run.ts';
import type { PublishContext } from '../../../../core/sink.ts';
import { idHash, mergeRuns, RunWriter, saveRun } from '../../../notes/runs.ts';
import { openSnapshot, type SnapshotHandle } from '../../../notes/snapshot.ts';
import type { NewField } from '../schema/schema.ts';
import { REJECTED } from './fates.ts';
import { hexOf } from './marks.ts';

/** Of a document whose id is not its row's key: the tag and hash that open its mark, and the key's hash, at a mark's length. */
export const ROW = '_penstock_row_';

export const ROW_FIELD: NewField = { name: ROW, type: 'string', list: false, hidden: true };

/** The run of notes that has those values, as the index held them when the run began. */
export const rowsKey = (scope: RunScope): string => `${scope.scratch}/rows`;

/** To follow a document's other fields. */
export function rowMember(tag: string, id: string, key: string): string {
  return `,"${ROW}":"${tag}${hexOf(idHash(id, 0), idHash(id, 1), idHash(key, 0), idHash(key, 1), 0)}"`;
}

/** For looking up keys by their hashes. Undefined unless the run is incremental. */
export async function openKeptRows(
  { keptRows, scope }: PublishContext,
  folder: string,
): Promise<SnapshotHandle | undefined> {
  if (!keptRows) return undefined;
  const { store } = scope;
  const { unchanged, rejected } = await keptRows();
  const notes = new RunWriter(store, `${folder}/rejected-rows`);
  for await (const keys of rejected) {
    for (const key of keys) notes.note(key, REJECTED);
    await notes.saveIfFull();
  }
  await notes.save();
  const run = `${folder}/kept-rows`;
  await saveRun(store, run, mergeRuns(store, [...unchanged, ...notes.keys], `${run}-merged`));
  return openSnapshot(store, run, 0);
}
