import { Fault } from '../../../core/faults.ts';
import { mergeRuns, RunWriter, readRun, saveRun, WORDS } from '../../notes/runs.ts';
import { HELD, MADE_FROM } from './ids/fates.ts';
import { ROW, rowsKey } from './ids/kept-rows.ts';
import { hexOf, MARK, snapshotKey, TAG_DIGITS, wordAt } from './ids/marks.ts';
import type { Plan } from './plan.ts';
import { type Inquiry, MOST_REPEATS } from './proof/inquiry.ts';

const DELETES_A_REQUEST = 1000;

type Listing = Omit<Inquiry, 'channel'>;

export const tagsOf = ({ tag, inherited = [] }: Plan): string[] => [tag as string, ...inherited];

/** The snapshot holds an inherited document's content with one bit changed, so it is written again with our tag. */
const lastWord = (word: number, isInherited: boolean): number => (word ^ Number(isInherited)) >>> 0;

/**
 * Saves the marks of the committed documents that are ours. Records are compared with this and not with the live index,
 * so a record that is written twice, because of a crash, is still counted as written. Gives their number.
 */
export async function takeSnapshot(listing: Listing): Promise<number> {
  const { scope } = listing;
  if (scope.incremental) await saveValues(listing, ROW, MADE_FROM, rowsKey(scope));
  return saveValues(listing, MARK, HELD, snapshotKey(scope));
}

async function saveValues(
  { driver, plan, scope, attempt }: Listing,
  field: string,
  fate: number,
  key: string,
): Promise<number> {
  const folder = `${scope.scratch}/export/${attempt.token}`;
  const notes = new RunWriter(scope.store, `${folder}/run`);
  let held = 0;
  for await (const values of driver.values(plan, field, tagsOf(plan), attempt.signal)) {
    for (const value of values) {
      const hex = value.slice(TAG_DIGITS);
      const last = lastWord(wordAt(hex, 4), !value.startsWith(plan.tag as string));
      notes.add(wordAt(hex, 0), wordAt(hex, 1), fate, wordAt(hex, 2), wordAt(hex, 3), last);
    }
    held += values.length;
    await notes.saveIfFull();
  }
  await notes.save();
  await saveRun(scope.store, key, mergeRuns(scope.store, notes.keys, `${folder}/merged`));
  await scope.store.remove(folder);
  return held;
}

/**
 * Deletes by mark and not by id, which spares a document that someone else has replaced since the snapshot. It resolves
 * once a commit shows them gone.
 */
export async function deleteVanished(inquiry: Inquiry, runs: string[]): Promise<void> {
  const { driver, channel, plan } = inquiry;
  for (let pass = 0; ; pass++) {
    let sent = false;
    for await (const marks of batchesOf(inquiry, runs)) {
      if (pass > 0 && (await driver.count(plan.collection, { marks })) === 0) continue;
      if (pass > MOST_REPEATS) {
        throw new Fault(
          'permanent',
          `${plan.collection} still has documents that left the feed, though ${driver.title} acknowledged their deletion ${pass} times. Check that it stays up and obeys commits, and that no update processor drops deletes. Then run the pipeline again.`,
        );
      }
      await driver.deleteMarked(plan, marks, channel);
      sent = true;
    }
    if (!sent) return;
    await driver.commit(plan);
  }
}

async function* batchesOf({ scope, plan }: Inquiry, runs: string[]): AsyncIterable<string[]> {
  const words = Math.ceil(DELETES_A_REQUEST / (1 + (plan.inherited?.length ?? 0))) * WORDS;
  for (const run of runs) {
    for await (const notes of readRun(scope.store, run)) {
      for (let at = 0; at < notes.length; at += words) yield marksOf(plan, notes.subarray(at, at + words));
    }
  }
}

/** The marks which the snapshot gave for these notes. */
export function marksOf({ tag, inherited = [] }: Plan, notes: Uint32Array): string[] {
  const marks: string[] = [];
  for (let at = 0; at < notes.length; at += WORDS) {
    const hashes = hexOf(...notes.subarray(at, at + 2), ...notes.subarray(at + 3, at + 5));
    for (const one of [tag, ...inherited])
      marks.push(one + hashes + hexOf(lastWord(notes[at + 5] as number, one !== tag)));
  }
  return marks;
}
