import type { Attempt } from '../../../core/attempt.ts';
import { Fault } from '../../../core/faults.ts';
import { mergeRuns, RunWriter, readRun, saveRun, WORDS } from '../../notes/runs.ts';
import type { Request } from './cluster/client.ts';
import type { CollectionState } from './cluster/collections.ts';
import { commit } from './cluster/commit.ts';
import { countMatches } from './cluster/documents.ts';
import { HELD, MADE_FROM } from './ids/fates.ts';
import { ROW, rowsKey } from './ids/kept-rows.ts';
import { hexOf, MARK, snapshotKey, wordAt } from './ids/marks.ts';
import type { Plan } from './plan.ts';
import { type Inquiry, MOST_REPEATS } from './proof/listing.ts';

const DELETES_A_REQUEST = 1000;
/** Enough of a reply for a mark that is cut in two, or for the error that ends it. */
const REPLY_TAIL = 64 * 1024;

type Listing = Omit<Inquiry, 'channel'> & { state: CollectionState | undefined; attempt: Attempt };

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
  { client, plan, state, scope, attempt }: Listing,
  field: string,
  fate: number,
  key: string,
): Promise<number> {
  const { collection, tag, inherited = [] } = plan;
  const tags = [tag, ...inherited];
  const folder = `${scope.scratch}/export/${attempt.token}`;
  const notes = new RunWriter(scope.store, `${folder}/run`);
  const cores = Object.values(state?.shards ?? {}).flatMap(({ replicas }) => Object.keys(replicas));
  const marks = new RegExp(`"(${tags.join('|')})([0-9a-f]{40})"`, 'g');
  const request = exportRequest(
    collection,
    field,
    `${field}:${inherited.length > 0 ? '[0 TO g]' : `${tag}*`}`,
    cores.length > 1,
  );
  let [rest, held] = ['', 0];
  for await (const piece of client.text({ ...request, signal: attempt.signal })) {
    const text = rest + piece;
    let end = 0;
    for (const match of text.matchAll(marks)) {
      const hex = match[2] as string;
      const last = lastWord(wordAt(hex, 4), match[1] !== tag);
      notes.add(wordAt(hex, 0), wordAt(hex, 1), fate, wordAt(hex, 2), wordAt(hex, 3), last);
      held++;
      end = match.index + match[0].length;
    }
    rest = text.slice(Math.max(end, text.length - REPLY_TAIL));
    await notes.saveIfFull();
  }
  // Both handlers answer 200, and put an error among the documents.
  if (rest.includes('"EXCEPTION"') || !/\]\s*\}\s*\}\s*$/.test(rest)) {
    const said = /"EXCEPTION":\s*"([^"]{0,300})/.exec(rest)?.[1] ?? 'the reply was cut short';
    throw new Fault('transient', `Cannot list the documents in ${collection}: ${said}.`);
  }
  await notes.save();
  await saveRun(scope.store, key, mergeRuns(scope.store, notes.keys, `${folder}/merged`));
  await scope.store.remove(folder);
  return held;
}

/** `/export` reads one core. A streaming expression has Solr gather it from the leader of every shard. */
function exportRequest(collection: string, field: string, q: string, gathered: boolean): Request {
  const sort = `${field} asc`;
  if (!gathered) return { path: `${collection}/export`, query: { q, fl: field, sort } };
  const expr = `search("${collection}", q="${q}", fl="${field}", sort="${sort}", qt="/export")`;
  return { path: `${collection}/stream`, query: { expr, 'shards.preference': 'replica.leader:true' } };
}

/**
 * Deletes by mark and not by id, which spares a document that someone else has replaced since the snapshot. It resolves
 * once a commit shows them gone.
 */
export async function deleteVanished(inquiry: Inquiry, runs: string[]): Promise<void> {
  const { client, channel, plan } = inquiry;
  for (let pass = 0; ; pass++) {
    let sent = false;
    for await (const query of queriesFor(inquiry, runs)) {
      if (pass > 0 && (await countMatches(client, plan.collection, query)) === 0) continue;
      if (pass > MOST_REPEATS) {
        throw new Fault(
          'permanent',
          `${plan.collection} still has documents that left the feed, though Solr acknowledged their deletion ${pass} times. Check that Solr stays up and obeys commits, and that no update processor drops deletes. Then run the pipeline again.`,
        );
      }
      await channel.update({ body: JSON.stringify({ delete: { query } }) });
      sent = true;
    }
    if (!sent) return;
    await commit(client, plan);
  }
}

async function* queriesFor({ scope, plan }: Inquiry, runs: string[]): AsyncIterable<string> {
  const words = Math.ceil(DELETES_A_REQUEST / (1 + (plan.inherited?.length ?? 0))) * WORDS;
  for (const run of runs) {
    for await (const notes of readRun(scope.store, run)) {
      for (let at = 0; at < notes.length; at += words) yield marksQuery(plan, notes.subarray(at, at + words));
    }
  }
}

/** Finds the documents that still have the marks which the snapshot gave for these notes. */
export function marksQuery({ tag, inherited = [] }: Plan, notes: Uint32Array): string {
  const marks: string[] = [];
  for (let at = 0; at < notes.length; at += WORDS) {
    const hashes = hexOf(...notes.subarray(at, at + 2), ...notes.subarray(at + 3, at + 5));
    for (const one of [tag, ...inherited])
      marks.push(one + hashes + hexOf(lastWord(notes[at + 5] as number, one !== tag)));
  }
  return `{!terms f=${MARK}}${marks}`;
}
