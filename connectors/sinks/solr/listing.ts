import { Fault } from '../../../core/faults.ts';
import { RunWriter } from '../../notes/runs.ts';
import type { Client } from '../search/client.ts';
import { IDS_A_QUERY, type Listing } from '../search/driver.ts';
import { FOUND } from '../search/ids/fates.ts';
import { SentIds } from '../search/ids/sent-ids.ts';
import { MOST_REPEATS } from '../search/proof/inquiry.ts';
import { commit } from './cluster/commit.ts';
import { countMatches, idsQuery, listIds, VERSION } from './cluster/documents.ts';
import { update } from './update.ts';

type Inquiry = Listing & { client: Client; key: string };

/**
 * Notes the ids that have been written since `version`, and gives the runs. Where an id can be in several shards, it
 * deletes the copies from before that, which a changed routing value has left behind.
 */
export async function listWritten(inquiry: Inquiry): Promise<string[]> {
  const { client, plan, store, attempt, key, version, folder } = inquiry;
  const allNew = plan.routed && (await countMatches(client, plan.collection, `${VERSION}:[* TO ${version}]`)) === 0;
  const whole = allNew ? await listIfUnique(inquiry) : undefined;
  if (whole) return whole;
  const sent = new SentIds(store, inquiry);
  try {
    for (let pass = 0; pass <= MOST_REPEATS; pass++) {
      const found = new RunWriter(store, `${folder}/found-${pass}`);
      let deleted = false;
      for await (const page of listIds(client, plan.collection, key, `${VERSION}:{${version} TO *]`)) {
        while (page.length > 0) {
          attempt.signal.throwIfAborted();
          const listed = page.splice(0, IDS_A_QUERY);
          // What others have written meanwhile is theirs to tidy.
          const ours = (await hasCopies(inquiry, listed)) ? await sent.among(listed) : [];
          // If no copy is an old one, these ids stay unproved. Sending them again makes all of today's copies old.
          if (await hasCopies(inquiry, ours)) deleted = (await deleteOlder(inquiry, ours)) || deleted;
          else for (const id of listed) found.note(id, FOUND);
        }
        await found.saveIfFull();
      }
      await found.save();
      if (!deleted) return found.keys;
      await commit(client, plan);
    }
  } finally {
    sent.close();
  }
  throw new Fault(
    'permanent',
    `${plan.collection} still has documents in the shards that they moved from, though they were deleted ${MOST_REPEATS + 1} times. Check Solr's log and its update processors.`,
  );
}

/** For a collection with no older document. A listing has each id once, so a count shows whether any has a copy. */
async function listIfUnique({
  client,
  plan,
  store,
  attempt,
  key,
  version,
  folder,
}: Inquiry): Promise<string[] | undefined> {
  const found = new RunWriter(store, `${folder}/found-all`);
  let listed = 0;
  for await (const page of listIds(client, plan.collection, key, `${VERSION}:{${version} TO *]`)) {
    attempt.signal.throwIfAborted();
    for (const id of page) found.note(id, FOUND);
    listed += page.length;
    await found.saveIfFull();
  }
  await found.save();
  return listed === (await countMatches(client, plan.collection, '*:*')) ? found.keys : undefined;
}

async function hasCopies({ client, plan, key }: Inquiry, ids: string[]): Promise<boolean> {
  if (!plan.routed || ids.length === 0) return false;
  return (await countMatches(client, plan.collection, idsQuery(key, ids))) > ids.length;
}

/** False if there was nothing to delete. */
async function deleteOlder({ client, channel, plan, key, version }: Inquiry, ids: string[]): Promise<boolean> {
  const query = `+${idsQuery(key, ids)} +${VERSION}:[* TO ${version}]`;
  if ((await countMatches(client, plan.collection, query)) === 0) return false;
  await update(client, channel, plan.collection, { body: JSON.stringify({ delete: { query } }) });
  return true;
}
