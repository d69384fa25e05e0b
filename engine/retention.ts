import { Fault } from '../core/faults.ts';
import { duration } from '../core/settings.ts';
import type { Storage } from '../core/storage.ts';
import type { History, PastRun } from './history.ts';
import { keptSourceKey, publishingKey, runFolder } from './store-layout.ts';

export function retentionMs(): number {
  const parsed = duration().safeParse(process.env.PENSTOCK_RETENTION || '30d');
  if (parsed.success) return parsed.data;
  throw new Fault('pipeline', 'PENSTOCK_RETENTION must be a duration such as 30d.');
}

/** A run's id begins with the time at which it started. */
function idAt(time: number): string {
  return new Date(Math.max(time, 0)).toISOString().replace(/[-:]/g, '');
}

async function touchedSince(store: Storage, folder: string, time: number): Promise<boolean> {
  for await (const { modified } of store.list(folder)) if (modified >= time) return true;
  return false;
}

/** Removes a run's working files, but for those that the owner's next run needs. */
export async function clearUp(store: Storage, runId: string): Promise<void> {
  const folder = runFolder(runId);
  if (await store.stat(publishingKey(runId))) return;
  if (!(await store.stat(keptSourceKey(runId)))) return store.remove(folder);
  for (const name of await store.children(folder)) if (name !== 'source') await store.remove(`${folder}/${name}`);
}

/**
 * Removes the pipeline's runs before the one given, once nothing of them has
 * changed within the retention. That also clears the working files of runs that were terminated.
 */
export async function sweep(
  history: History,
  keep: string,
  only = (_: PastRun | undefined): boolean => true,
): Promise<void> {
  const { store } = history;
  const cutoff = Date.now() - retentionMs();
  const own = (await history.find(keep))?.run.pipelineId;
  for (const id of (await history.ids()).filter((one) => one < keep && one < idAt(cutoff))) {
    const past = await history.find(id);
    if ((past?.run.pipelineId ?? own) !== own || !only(past)) continue;
    if ((await touchedSince(store, runFolder(id), cutoff)) || (await touchedSince(store, history.folder(id), cutoff)))
      continue;
    await clearUp(store, id);
    await store.remove(history.folder(id));
  }
}
