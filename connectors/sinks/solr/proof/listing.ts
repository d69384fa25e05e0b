import { Fault } from '../../../../core/faults.ts';
import type { PublishContext } from '../../../../core/sink.ts';
import type { Storage } from '../../../../core/storage.ts';
import { idHash, mergeRuns, RunWriter, saveRun } from '../../../notes/runs.ts';
import { openSnapshot, type SnapshotHandle } from '../../../notes/snapshot.ts';
import type { SolrClient } from '../cluster/client.ts';
import { commit } from '../cluster/commit.ts';
import { countMatches, IDS_A_QUERY, idsQuery, listIds, VERSION } from '../cluster/documents.ts';
import type { Channel } from '../fence/channel.ts';
import { FOUND } from '../ids/fates.ts';
import type { Plan } from '../plan.ts';

/** How often a write or a delete is repeated before Solr is taken not to keep it. */
export const MOST_REPEATS = 4;

export interface Inquiry extends Pick<PublishContext, 'scope' | 'attempt'> {
  client: SolrClient;
  channel: Channel;
  plan: Plan;
}

interface Listing {
  key: string;
  version: string;
  /** The notes of what the run has sent. */
  sent: string[];
  folder: string;
}

/**
 * Notes the ids that have been written since `version`, and gives the runs. Where an id can be in several shards, it
 * deletes the copies from before that, which a changed routing value has left behind.
 */
export async function listWritten(inquiry: Inquiry, listing: Listing): Promise<string[]> {
  const { client, plan, scope, attempt } = inquiry;
  const { key, version, folder } = listing;
  const allNew = plan.routed && (await countMatches(client, plan.collection, `${VERSION}:[* TO ${version}]`)) === 0;
  const whole = allNew ? await listIfUnique(inquiry, listing) : undefined;
  if (whole) return whole;
  const sent = new SentIds(scope.store, listing);
  try {
    for (let pass = 0; pass <= MOST_REPEATS; pass++) {
      const found = new RunWriter(scope.store, `${folder}/found-${pass}`);
      let deleted = false;
      for await (const page of listIds(client, plan.collection, key, `${VERSION}:{${version} TO *]`)) {
        while (page.length > 0) {
          attempt.signal.throwIfAborted();
          const listed = page.splice(0, IDS_A_QUERY);
          // What others have written meanwhile is theirs to tidy.
          const ours = (await hasCopies(inquiry, key, listed)) ? await sent.among(listed) : [];
          // If no copy is an old one, these ids stay unproved. Sending them again makes all of today's copies old.
          if (await hasCopies(inquiry, key, ours)) deleted = (await deleteOlder(inquiry, listing, ours)) || deleted;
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
async function listIfUnique(
  { client, plan, scope, attempt }: Inquiry,
  { key, version, folder }: Listing,
): Promise<string[] | undefined> {
  const found = new RunWriter(scope.store, `${folder}/found-all`);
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

async function hasCopies({ client, plan }: Inquiry, key: string, ids: string[]): Promise<boolean> {
  if (!plan.routed || ids.length === 0) return false;
  return (await countMatches(client, plan.collection, idsQuery(key, ids))) > ids.length;
}

/** False if there was nothing to delete. */
async function deleteOlder(
  { client, channel, plan }: Inquiry,
  { key, version }: Listing,
  ids: string[],
): Promise<boolean> {
  const query = `+${idsQuery(key, ids)} +${VERSION}:[* TO ${version}]`;
  if ((await countMatches(client, plan.collection, query)) === 0) return false;
  await channel.update({ body: JSON.stringify({ delete: { query } }) });
  return true;
}

/** Merges the notes only once it is asked, since most runs move no document. */
export class SentIds {
  private readonly store: Storage;
  private readonly listing: Pick<Listing, 'sent' | 'folder'>;
  private handle: SnapshotHandle | undefined;

  constructor(store: Storage, listing: Pick<Listing, 'sent' | 'folder'>) {
    this.store = store;
    this.listing = listing;
  }

  async among(ids: string[]): Promise<string[]> {
    const { store } = this;
    const { sent, folder } = this.listing;
    if (this.handle === undefined) {
      await saveRun(store, `${folder}/sent`, mergeRuns(store, sent, `${folder}/sent-merged`));
      this.handle = await openSnapshot(store, `${folder}/sent`, 0);
    }
    const { snapshot } = this.handle;
    return ids.filter((id) => snapshot.find(idHash(id, 0), idHash(id, 1)).length > 0);
  }

  close(): void {
    this.handle?.release();
  }
}
