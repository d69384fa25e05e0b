import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '../../../../core/faults.ts';
import type { Client, Request } from '../../search/client.ts';
import { ReplyError } from '../../search/reply-error.ts';

export interface Replica {
  core: string;
  base_url: string;
  node_name: string;
  state: string;
  type: string;
  leader?: string;
}

/** As CLUSTERSTATUS gives it. */
export interface CollectionState {
  configName: string;
  router: { name: string; field?: string | null };
  shards: Record<string, { range?: string | null; state: string; replicas: Record<string, Replica> }>;
  creationTimeMillis?: number;
  /** Rises whenever a replica's state or a leader changes, unless replicas keep their states apart. */
  znodeVersion?: number;
  perReplicaState?: boolean | string;
  [property: `property.${string}`]: string | undefined;
}

export interface ClusterState {
  live_nodes: string[];
  collections: Record<string, CollectionState>;
}

interface CoreStatus {
  name?: string;
  startTime?: string;
}

/** What a sink's `collection` stands for. */
export type Found =
  | { kind: 'missing' }
  /** A standalone core, or a collection of a cluster whose state this user may not read. */
  | { kind: 'core' | 'hidden'; name: string }
  | { kind: 'collection'; name: string; state: CollectionState };

/** Set on the collections that Penstock creates, to the id of the run that did. */
export const CREATED = 'property.penstock.created';

const LOADING_MS = 30_000;

export function admin<T>(
  client: Client,
  action: string,
  query: Request['query'] = {},
  more: Partial<Request> = {},
): Promise<T> {
  return client.json<T>({ path: 'admin/collections', query: { action, ...query }, ...more });
}

/** Undefined if there is no such collection. */
export async function clusterState(
  client: Client,
  collection: string,
  more: Partial<Request> = {},
): Promise<ClusterState | undefined> {
  try {
    const { cluster } = await admin<{ cluster: ClusterState }>(client, 'CLUSTERSTATUS', { collection }, more);
    return cluster.collections[collection] && cluster;
  } catch (error) {
    if (error instanceof ReplyError && error.status === 400 && /not found/i.test(error.said)) return undefined;
    throw error;
  }
}

export async function aliases(client: Client): Promise<Map<string, string>> {
  const reply = await admin<{ aliases?: Record<string, string> }>(client, 'LISTALIASES', {}, { timeoutMs: 10_000 });
  return new Map(Object.entries(reply.aliases ?? {}));
}

export async function locate(client: Client, given: string): Promise<Found> {
  let known: Map<string, string>;
  try {
    known = await aliases(client);
  } catch (error) {
    if (!(error instanceof ReplyError)) throw error;
    if (error.status === 403) return { kind: 'hidden', name: given };
    if (/not running in SolrCloud/i.test(error.said)) return { kind: 'core', name: given };
    throw error;
  }
  const first = known.get(given) ?? given;
  const name = known.get(first) ?? first;
  if (name.includes(',')) {
    throw new Fault('permanent', `The alias ${given} stands for several collections (${name}). Name one of them.`);
  }
  const state = (await clusterState(client, name))?.collections[name];
  if (state) return { kind: 'collection', name, state };
  if (name === given) return { kind: 'missing' };
  throw new Fault('permanent', `The alias ${given} points at ${name}, which does not exist. Mend or delete the alias.`);
}

/** Creates a collection with field guessing off, unless another process just did. Says whether it did. */
export async function createCollection(
  client: Client,
  name: string,
  runId: string,
  query: Request['query'] = {},
): Promise<boolean> {
  const ours = { numShards: 1, [CREATED]: runId, 'property.update.autoCreateFields': false };
  try {
    await admin(client, 'CREATE', { name, ...ours, ...query, waitForFinalState: true });
    return true;
  } catch (error) {
    if (!(error instanceof ReplyError && /already exists/i.test(error.said))) throw error;
    return false;
  }
}

/**
 * Solr creates a collection in several steps. If it dies among them, the collection exists but may never get a leader.
 * A replica is given time to load first: if it is deleted while it loads, Solr never finishes creating it again.
 */
export async function isHalfMade(client: Client, name: string): Promise<boolean> {
  for (const deadline = Date.now() + LOADING_MS; ; await sleep(500)) {
    const state = (await clusterState(client, name))?.collections[name];
    const shards = Object.values(state?.shards ?? {}).map(({ replicas }) => Object.values(replicas));
    const leaderless = shards.filter((replicas) => !replicas.some(({ leader }) => leader === 'true'));
    if (leaderless.length === 0) return false;
    if (leaderless.flat().length === 0 || Date.now() > deadline) return true;
  }
}

/** Parameters with which a query is answered by every shard's leader, or not at all. */
export const OF_LEADERS = {
  defType: 'lucene',
  'shards.preference': 'replica.leader:true',
  'shards.tolerant': false,
  // With one shard the replica that is asked would answer by itself, however far behind it is.
  shortCircuit: false,
};

/** A replica's state is what it last said, so it stays `active` when its node dies. */
export function isServing({ state, node_name }: Replica, cluster: ClusterState | undefined): boolean {
  return state === 'active' && cluster?.live_nodes.includes(node_name) === true;
}

/**
 * A 404 in mid-run is a node that is starting or a replica that moved, unless Solr itself says that the collection is
 * gone. Until it is `made`, even that passes.
 */
export async function explainAbsence(client: Client, name: string, error: unknown, made = true): Promise<unknown> {
  if (!(error instanceof ReplyError && error.isAbsence)) return error;
  const gone = made && (await isGone(client, name).catch(() => false));
  if (gone)
    return new Fault('permanent', `Solr at ${client.url} no longer has ${name}. It was deleted during the run.`);
  return new Fault(
    'transient',
    `Solr at ${client.url} is not serving ${name} at the moment.${made ? '' : ' If it was stopped while creating it, delete it.'}`,
  );
}

export async function isGone(client: Client, name: string): Promise<boolean> {
  const { kind } = await locate(client, name);
  return kind === 'missing' || (kind === 'core' && (await coreStatus(client, name))?.name === undefined);
}

/** Empty if there is no such core. */
export async function coreStatus(client: Client, core: string): Promise<CoreStatus | undefined> {
  const query = { action: 'STATUS', core, indexInfo: false };
  return (await client.json<{ status: Record<string, CoreStatus> }>({ path: 'admin/cores', query })).status[core];
}
