import { setImmediate as nextTurn } from 'node:timers/promises';
import pMap from 'p-map';
import { LIMITS } from '../../../../core/limits.ts';
import { size } from '../../../../core/settings.ts';
import type { Storage } from '../../../../core/storage.ts';
import { type Location, Locations } from './locations.ts';
import { type Entry, Segment } from './segment.ts';
import { nextRewrites, type Rewrite } from './upkeep.ts';

const DAY_MS = 86_400_000;
/** Vectors that lie no further apart are fetched by one read. */
const GAP_BYTES = 64 * 1024;
/** What upkeep has left after these waits for the next write. */
const MOST_ROUNDS = 16;
const READS = { concurrency: 16 };

export function cacheLimit(): number {
  const given = process.env.PENSTOCK_EMBEDDING_CACHE;
  const limit = given ? size().safeParse(given).data : LIMITS.embeddingCacheBytes;
  if (limit === undefined) throw new Error('PENSTOCK_EMBEDDING_CACHE must be a size such as 50GB.');
  return limit;
}

/**
 * Vectors by key, in files of the store that never change. Any number of workers may use it at once with no lock: a
 * file is removed only after what replaces it is written, and a reader that misses one looks again.
 */
export class Cache {
  private readonly store: Storage;
  private readonly limit: number;
  private readonly locations: Locations;
  /** What the store would not take. It has been paid for, so it goes in before anything else is done. */
  private readonly unsaved: Entry[][] = [];
  private upkeep: Promise<void> | undefined;

  constructor(store: Storage, limit: number, localCache: string) {
    this.store = store;
    this.limit = limit;
    this.locations = new Locations(localCache, store.url);
  }

  /** The vectors that any worker has saved for these keys. Notes that the run that began then has used them. */
  async find(keys: string[], startedAt: number): Promise<Map<string, Float32Array>> {
    await this.save();
    const found = new Map<string, Float32Array>();
    const used = timeOfUse(startedAt);
    const uses: Entry[] = [];
    for (let isFresh = false, left = keys; left.length > 0; isFresh = true) {
      const places = this.locations.find(left);
      const isWhole = await this.read(places, found);
      for (const { key, used: last } of places) if (found.has(key) && last < used) uses.push({ key, used });
      left = left.filter((key) => !found.has(key));
      if (left.length === 0 || (isFresh && isWhole)) break;
      await this.refresh();
    }
    await this.save(uses);
    return found;
  }

  /** The vectors have one length. Once this has resolved, every worker finds them. */
  add(vectors: { key: string; vector: Float32Array }[], startedAt: number): Promise<void> {
    return this.save(vectors.map((entry) => ({ ...entry, used: timeOfUse(startedAt) })));
  }

  private async save(entries: Entry[] = []): Promise<void> {
    const lists = [...this.unsaved.splice(0), entries].filter(({ length }) => length > 0);
    if (lists.length === 0) return;
    try {
      for (; lists.length > 0; lists.shift()) await this.write(lists[0] as Entry[]);
    } finally {
      this.unsaved.push(...lists.filter(([first]) => first?.vector));
    }
    this.upkeep ??= this.tidy().finally(() => {
      this.upkeep = undefined;
    });
    await this.upkeep;
  }

  private async write(entries: Entry[], sources?: Segment[]): Promise<void> {
    const { name, dimensions } = await Segment.write(this.store, entries, sources);
    this.locations.add(name, entries, dimensions > 0);
  }

  /** Adds the vectors to `found`. False if a file had gone. */
  private async read(places: Location[], found: Map<string, Float32Array>): Promise<boolean> {
    const reads: { segment: Segment; wanted: Location[] }[] = [];
    for (const [name, own] of Map.groupBy(places, ({ segment }) => segment)) {
      const segment = new Segment(this.store, name);
      let last = Number.NEGATIVE_INFINITY;
      for (const place of own.sort((a, b) => a.slot - b.slot)) {
        if ((place.slot - last) * segment.slotBytes > GAP_BYTES) reads.push({ segment, wanted: [] });
        reads.at(-1)?.wanted.push(place);
        last = place.slot;
      }
    }
    const results = await pMap(reads, ({ segment, wanted }) => segment.vectors(wanted), READS);
    for (const [at, { segment, wanted }] of reads.entries()) {
      if (results[at] === undefined) this.locations.remove(segment.name);
      for (const [index, { key }] of wanted.entries()) {
        const vector = results[at]?.[index];
        if (vector) found.set(key, vector);
      }
    }
    return !results.includes(undefined);
  }

  /** Learns what other workers have written and removed. */
  private async refresh(): Promise<void> {
    for (let isWhole = false; !isWhole;) {
      const known = new Set(this.locations.segments());
      const present = new Set(await Segment.names(this.store));
      for (const name of known.difference(present)) this.locations.remove(name);
      const learn = async (name: string): Promise<boolean> => {
        const segment = new Segment(this.store, name);
        const entries = await segment.head();
        if (entries) this.locations.add(name, entries, segment.dimensions > 0);
        await nextTurn();
        return entries !== undefined;
      };
      isWhole = (await pMap(present.difference(known), learn, { concurrency: 4 })).every(Boolean);
    }
  }

  private async tidy(): Promise<void> {
    const segments = (): Segment[] => this.locations.segments().map((name) => new Segment(this.store, name));
    for (let round = 0; round < MOST_ROUNDS && nextRewrites(segments(), this.limit, () => []).length > 0; round++) {
      await this.refresh();
      for (const rewrite of nextRewrites(segments(), this.limit, () => this.locations.uses())) {
        await this.rewrite(rewrite);
        await nextTurn();
      }
    }
  }

  private async rewrite({ sources, usedAfter }: Rewrite): Promise<void> {
    const kept = new Map<string, Entry>();
    for (const source of sources) {
      const head = await source.head();
      // Another worker is at it.
      if (head === undefined) return this.locations.remove(source.name);
      const places = this.locations.find(head.map(({ key }) => key)).filter(({ used }) => used > usedAfter);
      if (source.dimensions === 0) {
        const latest = new Map(places.map(({ key, used }) => [key, used]));
        for (const entry of head) if (entry.used === latest.get(entry.key)) kept.set(entry.key, entry);
        continue;
      }
      const own = places.filter(({ segment }) => segment === source.name);
      const vectors = await source.vectors(own);
      if (vectors === undefined) return this.locations.remove(source.name);
      for (const [at, { key, used }] of own.entries())
        if (vectors[at]) kept.set(key, { key, used, vector: vectors[at] });
    }
    if (kept.size > 0) await this.write([...kept.values()], sources);
    await pMap(sources, (source) => source.remove(), READS);
    for (const { name } of sources) this.locations.remove(name);
  }
}

/** All that a run uses is equally recent. One that lasts, such as a stream, counts as a new run each day. */
function timeOfUse(startedAt: number): number {
  return startedAt + Math.max(Math.floor((Date.now() - startedAt) / DAY_MS), 0) * DAY_MS;
}
