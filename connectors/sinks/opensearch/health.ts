import { Fault } from '../../../core/faults.ts';
import { type Client, unlessRefused } from '../search/client.ts';
import type { Index } from './indexes.ts';

interface Copy {
  shard: string;
  state: string;
  'unassigned.reason': string | null;
}

/** Why a replica may have had no node from the start, as on a cluster of one. */
const NEVER_PLACED = ['INDEX_CREATED', 'CLUSTER_RECOVERED', 'REPLICA_ADDED'];

/** By default a write is on disk before it is acknowledged. */
const isAsync = ({ settings }: Index): boolean => settings['index.translog.durability']?.toLowerCase() === 'async';

/** See `Driver.commit`. */
export async function commit(client: Client, index: Index, quietly: boolean): Promise<void> {
  for (const action of [...(isAsync(index) ? ['_flush'] : []), ...(quietly ? [] : ['_refresh'])]) {
    const path = `${index.name}/${action}`;
    const { _shards } = await client.json<{ _shards: { failed: number } }>({ method: 'POST', path });
    if (_shards.failed > 0) throw new Fault('transient', `${_shards.failed} shards failed at ${path}.`);
  }
}

/** See `Driver.epoch`. A shard's term rises whenever its primary starts or is replaced. */
export async function epochOf(client: Client, index: Index): Promise<string | undefined> {
  const { name, settings } = index;
  // A restore from a snapshot gives it a new history.
  const history = `${settings['index.uuid']} ${settings['index.history.uuid'] ?? ''}`;
  if (!isAsync(index)) return history;
  type State = { metadata?: { indices: Record<string, { primary_terms: object }> } };
  const request = {
    path: `_cluster/state/metadata/${name}`,
    query: { filter_path: 'metadata.indices.**.primary_terms' },
  };
  const terms = (await client.json<State>(request).catch(unlessRefused))?.metadata?.indices[name]?.primary_terms;
  return terms && `${history} ${Object.values(terms)}`;
}

/** See `Driver.behind`. */
export async function replicasBehind(client: Client, index: string): Promise<string[]> {
  const request = { path: `_cat/shards/${index}`, query: { format: 'json', h: 'shard,state,unassigned.reason' } };
  const copies = (await client.json<Copy[]>(request).catch(unlessRefused)) ?? [];
  return copies
    .filter(({ state }) => state !== 'STARTED' && state !== 'RELOCATING')
    .filter((copy) => copy.state !== 'UNASSIGNED' || !NEVER_PLACED.includes(copy['unassigned.reason'] ?? ''))
    .map(({ shard }) => `of shard ${shard}`);
}
