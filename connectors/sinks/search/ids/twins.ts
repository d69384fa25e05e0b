// A mark has 64 bits of its id's hash. If one id leaves the feed as another with that hash arrives, the notes show just
// a changed document. The index then holds one more than it should, and the ids under the old marks show which.

import { checkOf, idCheck, idHash, RunWriter, readRun, WORDS } from '../../../notes/runs.ts';
import type { Inquiry } from '../proof/inquiry.ts';
import { marksOf, tagsOf } from '../sync.ts';
import type { Verdict } from './reconcile.ts';

const NOTES_A_QUERY = 500;

/** The documents that such a twin has left behind: their number, and the runs that list their marks. */
export async function findTwins(
  { driver, plan, scope, attempt }: Omit<Inquiry, 'channel'>,
  { expected, changedRuns = [] }: Verdict,
): Promise<{ count: number; runs: string[] }> {
  const { collection } = plan;
  if (changedRuns.length === 0 || (await driver.count(collection, { tags: tagsOf(plan) })) <= expected)
    return { count: 0, runs: [] };
  const twins = new RunWriter(scope.store, `${scope.scratch}/twins/${attempt.token}`);
  let count = 0;
  for (const run of changedRuns) {
    for await (const all of readRun(scope.store, run)) {
      for (let start = 0; start < all.length; start += NOTES_A_QUERY * WORDS) {
        const notes = all.subarray(start, start + NOTES_A_QUERY * WORDS);
        const ids = (await Array.fromAsync(driver.ids(collection, { marks: marksOf(plan, notes) }))).flat();
        const checks = new Map(ids.map((id) => [`${idHash(id, 0)} ${idHash(id, 1)}`, idCheck(id)]));
        for (let at = 0; at < notes.length; at += WORDS) {
          const check = checks.get(`${notes[at]} ${notes[at + 1]}`);
          if (check === undefined || check === checkOf(notes, at)) continue;
          twins.add(...([...notes.subarray(at, at + WORDS)] as Parameters<RunWriter['add']>));
          count++;
        }
      }
    }
  }
  await twins.save();
  return { count, runs: twins.keys };
}
