// What runs note of their rows: each key's hash and fingerprint, in `<lasting>/<run>/read` or `unchanged`.
import type { Attempt } from '../../../core/attempt.ts';
import type { Storage, Stored } from '../../../core/storage.ts';
import { mergeRuns, saveRun, WORDS } from '../../notes/runs.ts';
import type { Remembered } from './plan.ts';

/** Followed by two words of the row's fingerprint. */
export const SEEN = 0;
/** A run that never published may have written the row, as it was at that time. */
const DOUBTFUL = 1;
/** How many times the published notes those may come to. */
const MOST_DOUBTFUL = 3;

export const notesIn = (store: Storage, folder: string): Promise<Stored[]> => Array.fromAsync(store.list(folder));

/**
 * Merges into `key` what the published run noted, and what unpublished ones may have written since. Removes what is of no
 * more use. Gives the runs whose notes it took in, or undefined if there is nothing to compare rows with.
 */
export async function gatherKnown(
  store: Storage,
  { lasting, last, own }: { lasting: string; last: Remembered | undefined; own: string },
  key: string,
  attempt: Attempt,
): Promise<string[] | undefined> {
  const published = last?.run;
  attempt.assertLive();
  for (const run of last?.supersedes ?? []) await store.remove(`${lasting}/${run}`);
  const sizeOf = (files: Stored[]): number => files.reduce((sum, { size }) => sum + size, 0);
  const both = async (run: string, parts: string[]): Promise<Stored[]> =>
    (await Promise.all(parts.map((part) => notesIn(store, `${lasting}/${run}/${part}`)))).flat();
  const others = (await store.children(lasting)).filter((run) => run !== own && run !== published);
  const seen = published === undefined ? [] : await both(published, ['read', 'unchanged']);
  const later = await Promise.all(others.map((run) => both(run, ['read'])));
  attempt.assertLive();
  // Otherwise runs that keep failing would fill the store. The published notes go first, as they are unsound alone.
  if (sizeOf(seen) === 0 || sizeOf(later.flat()) > MOST_DOUBTFUL * sizeOf(seen)) {
    for (const run of [published ?? [], others].flat()) await store.remove(`${lasting}/${run}`);
    return undefined;
  }
  for (const run of others) await store.remove(`${lasting}/${run}/unchanged`);
  const keys = (files: Stored[]): string[] => files.map((file) => file.key);
  await saveRun(store, `${key}-doubtful`, doubted(mergeRuns(store, keys(later.flat()), `${key}-later`)));
  await saveRun(store, key, mergeRuns(store, [...keys(seen), `${key}-doubtful`], `${key}-merged`));
  return [published as string, ...others];
}

async function* doubted(runs: AsyncIterable<Uint32Array>): AsyncIterable<Uint32Array> {
  for await (const notes of runs) {
    for (let at = 2; at < notes.length; at += WORDS) notes[at] = (notes[at] as number) | DOUBTFUL;
    yield notes;
  }
}
