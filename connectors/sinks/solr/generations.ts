import { Fault } from '../../../core/faults.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Client } from '../search/client.ts';
import type { Generations } from '../search/driver.ts';
import { generationOf } from '../search/rebuild.ts';
import {
  admin,
  type ClusterState,
  type CollectionState,
  CREATED,
  clusterState,
  createCollection,
  type Found,
  isHalfMade,
  isServing,
  type Replica,
} from './cluster/collections.ts';
import { copyConfigset, OWN_CONFIG } from './cluster/configsets.ts';
import { search } from './cluster/documents.ts';
import type { Create } from './create.ts';

/** Properties of a generation: the alias and pipeline that it was made for, whose it is, and the collection that it replaced. */
const MADE_FOR = 'property.penstock.rebuild';
const TAG = 'property.penstock.tag';
const PREVIOUS = 'property.penstock.previous';

/** Whether a generation gets a copy of this configuration. One that someone named and maintains is shared instead. */
export function isCopied({ configName }: CollectionState): boolean {
  return configName === '_default' || configName.endsWith(OWN_CONFIG);
}

/** Creates the run's collection, with the configuration and shape of the one that is live. */
export async function createGeneration(
  client: Client,
  alias: string,
  live: Found,
  scope: RunScope,
  create: Create,
): Promise<void> {
  const { run, tag } = scope;
  const name = generationOf(alias, run);
  const earlier = (await clusterState(client, name))?.collections[name];
  if (earlier && !(await isHalfMade(client, name))) return;
  if (earlier) await admin(client, 'DELETE', { name });
  const madeFor = { [MADE_FOR]: `${alias} ${run.pipeline}`, [TAG]: tag };
  if (live.kind !== 'collection') return create(name, madeFor);
  const { state } = live;
  const config = isCopied(state) ? name + OWN_CONFIG : state.configName;
  if (isCopied(state)) await copyConfigset(client, live.name, state.configName, config);
  const inherited = Object.entries(state).filter(
    ([key]) => /^((nrt|tlog|pull)Replicas$|perReplicaState$|property\.)/.test(key) && key !== PREVIOUS,
  );
  const shards = Object.keys(state.shards).filter((shard) => state.shards[shard]?.state === 'active');
  await createCollection(client, name, run.id, {
    [CREATED]: undefined,
    'property.update.autoCreateFields': undefined,
    ...Object.fromEntries(inherited),
    ...madeFor,
    'collection.configName': config,
    'router.name': state.router.name,
    'router.field': state.router.field ?? undefined,
    ...(state.router.name === 'implicit'
      ? { numShards: undefined, shards: shards.join(',') }
      : { numShards: shards.length }),
  });
}

/** TLOG and PULL replicas copy the index some time after a commit, and would serve part of it until then. */
async function ensureReplicated(client: Client, generation: string): Promise<void> {
  const cluster = await clusterState(client, generation);
  const count = async ({ base_url, core }: Replica): Promise<number> =>
    (await search(client, generation, { q: '*:*', rows: 0, shards: `${base_url}/${core}` })).response.numFound;
  for (const { replicas } of Object.values(cluster?.collections[generation]?.shards ?? {})) {
    const serving = Object.values(replicas).filter((replica) => isServing(replica, cluster));
    if (serving.every(({ type }) => type === 'NRT')) continue;
    if (new Set(await Promise.all(serving.map(count))).size === 1) continue;
    throw new Fault('transient', `The replicas of ${generation} are still copying its index.`);
  }
}

export function generationsOf(client: Client, collection: string): Generations {
  return {
    nameFor: (run) => generationOf(collection, run),
    async list() {
      const { collections } = (await admin<{ cluster: ClusterState }>(client, 'CLUSTERSTATUS')).cluster;
      return Object.entries(collections).flatMap(([name, state]) => {
        const [alias, pipeline = ''] = state[MADE_FOR]?.split(' ') ?? [];
        const previous = Object.hasOwn(collections, state[PREVIOUS] ?? '') ? state[PREVIOUS] : undefined;
        return alias === undefined ? [] : { name, alias, pipeline, tag: state[TAG], previous };
      });
    },
    async succeed(generation, previous) {
      await ensureReplicated(client, generation);
      await admin(client, 'MODIFYCOLLECTION', { collection: generation, [PREVIOUS]: previous });
    },
    async drop(name) {
      if (await clusterState(client, name)) await admin(client, 'DELETE', { name });
    },
  };
}
