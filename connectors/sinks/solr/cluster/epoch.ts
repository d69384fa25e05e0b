import { hash } from 'node:crypto';
import type { Client } from '../../search/client.ts';
import type { Plan } from '../../search/plan.ts';
import { ReplyError } from '../../search/reply-error.ts';
import { clusterState, coreStatus } from './collections.ts';

/** By node. */
type Systems = Record<string, { jvm?: { jmx?: { startTime?: string } } } | undefined>;

/**
 * Stays the same for as long as no core restarts and no leader changes, which is when Solr can lose what it has
 * acknowledged. Undefined if this user may not ask, if a leader does not answer, or if the collection's state does not follow its replicas.
 */
export async function epochOf(client: Client, { collection, cloud }: Plan): Promise<string | undefined> {
  try {
    return cloud ? await clusterEpoch(client, collection) : (await coreStatus(client, collection))?.startTime;
  } catch (error) {
    if (error instanceof ReplyError && [400, 403, 500].includes(error.status)) return undefined;
    throw error;
  }
}

/** The cluster's state alone will not do: a node that restarts quickly takes updates before the state shows it. */
async function clusterEpoch(client: Client, collection: string): Promise<string | undefined> {
  const state = (await clusterState(client, collection))?.collections[collection];
  if (state?.znodeVersion === undefined || String(state.perReplicaState) === 'true') return undefined;
  const replicas = Object.values(state.shards).flatMap((shard) => Object.values(shard.replicas));
  const nodes = [
    ...new Set(replicas.filter(({ leader }) => leader === 'true').map(({ node_name }) => node_name)),
  ].sort();
  if (nodes.length === 0) return undefined;
  const systems = await client.json<Systems>({ path: 'admin/info/system', query: { nodes: nodes.join(',') } });
  const starts = nodes.map((node) => systems[node]?.jvm?.jmx?.startTime);
  if (starts.includes(undefined)) return undefined;
  return hash('sha256', `${state.creationTimeMillis} ${state.znodeVersion} ${starts}`).slice(0, 24);
}
