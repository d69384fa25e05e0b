import { Fault } from '../../../../core/faults.ts';
import type { Client } from '../../search/client.ts';
import type { Plan } from '../../search/plan.ts';
import { ReplyError } from '../../search/reply-error.ts';
import { clusterState, isServing } from './collections.ts';

interface IndexState {
  /** Searches see all that has been written. */
  current: boolean;
  segmentsFile: string;
}

/**
 * A hard commit: once it resolves, the documents are on disk. Gives the names of the replicas that are not serving.
 * A core that is replaying its log after a crash answers 200 to a commit and ignores it, so that is ruled out too.
 */
export async function commit(client: Client, plan: Plan, openSearcher = true): Promise<string[]> {
  const { collection, cloud } = plan;
  const post = (): Promise<unknown> =>
    client.json({ path: `${collection}/update`, query: { commit: true, openSearcher }, body: '{}' });
  const behind = await ensureLeaders(client, plan);
  await post();
  const first = cloud || !openSearcher ? undefined : await indexState(client, collection);
  if (!first || first.current) return behind;
  // Either the commit was ignored, or someone else is writing, in which case another commit shows.
  await post();
  const second = await indexState(client, collection);
  if (second?.current || second?.segmentsFile !== first.segmentsFile) return behind;
  throw new Fault('transient', `Solr is replaying the log of ${collection}, and cannot commit yet.`);
}

/** A leader becomes active only after its replay. Gives the names of the replicas that are not serving. */
export async function ensureLeaders(client: Client, { collection, cloud }: Plan): Promise<string[]> {
  const cluster = cloud ? await clusterState(client, collection) : undefined;
  const shards = Object.entries(cluster?.collections[collection]?.shards ?? {}).filter(
    ([, { state }]) => state === 'active',
  );
  return shards.flatMap(([shard, { replicas }]) => {
    const all = Object.values(replicas);
    if (!all.some((replica) => replica.leader === 'true' && isServing(replica, cluster))) {
      throw new Fault('transient', `${shard} of ${collection} has no active leader.`);
    }
    return all.filter((replica) => !isServing(replica, cluster)).map(({ core }) => core);
  });
}

/** Undefined if this user may not ask. */
async function indexState(client: Client, core: string): Promise<IndexState | undefined> {
  try {
    return (
      await client.json<{ index?: IndexState }>({ path: `${core}/admin/luke`, query: { show: 'index', numTerms: 0 } })
    ).index;
  } catch (error) {
    if (error instanceof ReplyError && error.status === 403) return undefined;
    throw error;
  }
}
