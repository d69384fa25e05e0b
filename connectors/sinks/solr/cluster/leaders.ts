import type { Client } from '../../search/client.ts';
import { type ClusterState, clusterState, type Replica } from './collections.ts';
import { compositeHash } from './composite-id.ts';

interface Shard {
  name: string;
  low: number;
  high: number;
  leader: Replica | undefined;
}

export interface Address {
  /** Undefined for the URL that the pipeline gives. */
  node: string | undefined;
  core: string;
}

const FRESH_MS = 30_000;
const PROBE_MS = 2000;

/** Finds each document's shard leader. That only saves a hop: any node forwards a document that is not its own. */
export class Leaders {
  private shards: Shard[] = [];
  private hashed = false;
  private alone = false;
  /** Advertised addresses that have been tried, and whether they lead to this cluster. */
  private readonly members = new Map<string, boolean>();
  private loading: Promise<void> | undefined;
  private loadedAt = 0;
  private readonly client: Client;
  private readonly collection: string;

  constructor(client: Client, collection: string) {
    this.client = client;
    this.collection = collection;
  }

  shardOf(id: string): string | undefined {
    if (this.shards.length < 2 || !this.hashed) return this.hashed ? this.shards[0]?.name : undefined;
    const hash = compositeHash(id);
    return this.shards.find(({ low, high }) => low <= hash && hash <= high)?.name;
  }

  /** All the shards, if an id does not say which one holds its document. */
  get unrouted(): string | undefined {
    return this.hashed || this.shards.length < 2 ? undefined : this.shards.map(({ name }) => name).join(',');
  }

  async addressOf(shard: string | undefined): Promise<Address> {
    await this.ready();
    const leader = this.shards.find(({ name }) => name === shard)?.leader;
    if (leader && !this.alone && this.members.get(leader.base_url)) return { node: leader.base_url, core: leader.core };
    return { node: undefined, core: leader && this.alone && this.shards.length > 1 ? leader.core : this.collection };
  }

  /** The next call reads the cluster's state again. */
  forget(): void {
    this.loadedAt = 0;
  }

  async ready(): Promise<void> {
    if (Date.now() - this.loadedAt < FRESH_MS) return;
    this.loading ??= this.load().finally(() => {
      this.loading = undefined;
    });
    await this.loading;
  }

  private async load(): Promise<void> {
    const cluster = await clusterState(this.client, this.collection);
    const state = cluster?.collections[this.collection];
    if (!cluster || !state) {
      this.shards = [];
      return;
    }
    const active = Object.entries(state.shards).filter(([, shard]) => shard.state === 'active');
    const live = active
      .flatMap(([, shard]) => Object.values(shard.replicas))
      .filter((replica) => cluster.live_nodes.includes(replica.node_name));
    this.alone = cluster.live_nodes.length === 1;
    const nodes = this.alone ? [] : [...new Set(live.map((replica) => replica.base_url))];
    // An address that failed before is tried again, but no batch waits for that.
    for (const node of nodes) if (this.members.get(node) === false) void this.probe(node, cluster);
    await Promise.all(nodes.filter((node) => !this.members.has(node)).map((node) => this.probe(node, cluster)));
    this.hashed = state.router.name === 'compositeId' && !state.router.field;
    this.shards = active.map(([name, { range, replicas }]) => {
      const [low = 0, high = 0] = (range ?? '').split('-').map((hex) => Number.parseInt(hex, 16) | 0);
      const leader = Object.values(replicas).find((replica) => replica.leader === 'true' && live.includes(replica));
      return { name, low, high, leader };
    });
    this.loadedAt = Date.now();
  }

  private async probe(node: string, cluster: ClusterState): Promise<void> {
    const member = await this.isMember(node, cluster);
    this.members.set(node, member);
    if (member) this.client.learn(node);
  }

  /** From outside a container, an advertised address may lead nowhere, or to some other Solr. */
  private async isMember(node: string, known: ClusterState): Promise<boolean> {
    if (node === this.client.url) return true;
    if (this.client.url.startsWith('https:') && !node.startsWith('https:')) return false;
    const more = { node, signal: AbortSignal.timeout(PROBE_MS) };
    const seen = await clusterState(this.client, this.collection, more).catch(() => undefined);
    const identity = (cluster: ClusterState): string =>
      `${cluster.collections[this.collection]?.creationTimeMillis} ${cluster.live_nodes.toSorted()}`;
    return seen !== undefined && identity(seen) === identity(known);
  }
}
