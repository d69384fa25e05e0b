import pMap from 'p-map';
import { Fault } from '../../../core/faults.ts';
import { fromJson } from '../../../core/json.ts';
import type { Client } from '../search/client.ts';
import type { Filter, Stored } from '../search/driver.ts';
import { MARK } from '../search/ids/marks.ts';
import { ReplyError } from '../search/reply-error.ts';
import { type Index, pageOf, shardsOf } from './indexes.ts';
import { Mapping } from './schema/mapping.ts';
import { fieldsOf, type Held } from './source.ts';
import { firstAfter, versionOf } from './versions.ts';

interface Hit extends Held {
  /** `[index][0]`, if an explanation was asked for. */
  _shard?: string;
}

interface Page {
  _scroll_id?: string;
  timed_out: boolean;
  _shards: { failed: number };
  hits: { total?: { value: number }; hits: Hit[] };
}

/** A query, for all shards or for one. */
interface Part {
  query: object;
  shard?: number;
}

const KEEP_ALIVE = '10m';

/** Searches one index. Every shard answers, or the call fails. */
export class Searcher {
  private readonly client: Client;
  private readonly index: Index;

  constructor(client: Client, index: Index) {
    this.client = client;
    this.index = index;
  }

  async count(filter: Filter): Promise<number> {
    let count = 0;
    if (filter.idHolds !== undefined) for await (const ids of this.ids(filter)) count += ids.length;
    else for (const part of this.partsOf(filter)) count += (await this.top(part, 0)).count;
    return count;
  }

  async top(part: Part, size: number): Promise<{ count: number; ids: string[] }> {
    const { hits } = await this.search(part, { size, track_total_hits: true, _source: false });
    return { count: Number(hits.total?.value), ids: hits.hits.map(({ _id }) => _id) };
  }

  /** No query looks inside `_id`. */
  async *ids(filter: Filter): AsyncIterable<string[]> {
    const pattern = new RegExp(filter.idHolds ?? '');
    for (const part of this.partsOf(filter)) {
      for await (const hits of this.scroll(part, { _source: false }))
        yield hits.map(({ _id }) => _id).filter((id) => pattern.test(id));
    }
  }

  async *values(field: string, tags: string[], signal: AbortSignal): AsyncIterable<string[]> {
    const wanted = { stored_fields: '_none_', docvalue_fields: [field] };
    for await (const hits of this.scroll({ query: opensWith(field, tags) }, wanted, signal)) {
      const values = hits.flatMap(({ fields }) => fields?.[field] ?? []);
      yield values.filter((value) => tags.some((tag) => value.startsWith(tag)));
    }
  }

  async firstMark(from: string): Promise<string | undefined> {
    if (!new Mapping(this.index.mappings).has(MARK)) return undefined;
    const wanted = { size: 1, sort: [MARK], stored_fields: '_none_', docvalue_fields: [MARK] };
    const { hits } = await this.search({ query: { range: { [MARK]: { gte: from } } } }, wanted);
    return hits.hits[0]?.fields?.[MARK]?.[0];
  }

  async find(ids: string[], hidden: string[]): Promise<Stored[]> {
    const { index } = this;
    const mapping = new Mapping(index.mappings);
    // Nothing but an explanation names a hit's shard.
    const wanted = { _source: true, stored_fields: hidden, seq_no_primary_term: true, explain: shardsOf(index) > 1 };
    const found: Stored[] = [];
    for (const rest = [...ids]; rest.length > 0;) {
      const values = rest.splice(0, pageOf(index));
      const { hits } = await this.search({ query: { ids: { values } } }, { ...wanted, size: values.length }, true);
      for (const hit of hits.hits) {
        const shard = Number(/(\d+)\]$/.exec(hit._shard ?? '')?.[1] ?? 0);
        found.push({ id: hit._id, version: versionOf(index, shard, hit._seq_no), fields: fieldsOf(hit, mapping) });
      }
    }
    return found;
  }

  async latestVersion(): Promise<string> {
    const wanted = { size: 1, sort: { _seq_no: 'desc' }, seq_no_primary_term: true, _source: false };
    const latest = async (shard: number): Promise<bigint[]> => {
      const { hits } = await this.search({ query: { match_all: {} }, shard }, wanted);
      return hits.hits.map(({ _seq_no }) => versionOf(this.index, shard, _seq_no));
    };
    return (await pMap(this.shards, latest, { concurrency: 4 })).flat().join(',') || '0';
  }

  private get shards(): number[] {
    return Array.from({ length: shardsOf(this.index) }, (_, shard) => shard);
  }

  private partsOf({ ids, has, tags, marks, after }: Filter): Part[] {
    const filter = [
      ids && { ids: { values: ids } },
      has !== undefined && { exists: { field: has } },
      tags && opensWith(MARK, tags),
      marks && { terms: { [MARK]: marks } },
    ].filter(Boolean);
    if (after === undefined) return [{ query: { bool: { filter } } }];
    return this.shards.map((shard) => {
      const later = { range: { _seq_no: { gte: firstAfter(this.index, shard, after) } } };
      return { query: { bool: { filter: [...filter, later] } }, shard };
    });
  }

  private async *scroll(part: Part, wanted: object, signal?: AbortSignal): AsyncIterable<Hit[]> {
    const { client, index } = this;
    let page = await this.search(part, { ...wanted, size: pageOf(index), sort: ['_doc'] }, false, KEEP_ALIVE);
    try {
      for (let left = Number(page.hits.total?.value); left > 0;) {
        if (page.hits.hits.length === 0) throw this.incomplete();
        yield page.hits.hits;
        left -= page.hits.hits.length;
        if (left <= 0) return;
        const body = JSON.stringify({ scroll: KEEP_ALIVE, scroll_id: page._scroll_id });
        page = await client.json<Page>({ path: '_search/scroll', body, signal }).catch((error: unknown) => {
          throw error instanceof ReplyError && error.isAbsence ? this.incomplete() : error;
        });
      }
    } finally {
      const body = JSON.stringify({ scroll_id: page._scroll_id });
      // If this fails, it expires.
      await client.json({ method: 'DELETE', path: '_search/scroll', body }).catch(() => {});
    }
  }

  private async search({ query, shard }: Part, wanted: object, exactly = false, scroll?: string): Promise<Page> {
    const { name, settings } = this.index;
    // A replica that copies segments is behind for a while after a refresh.
    const copy = settings['index.replication.type'] === 'SEGMENT' ? ['_primary'] : [];
    const preference = [...(shard === undefined ? [] : [`_shards:${shard}`]), ...copy].join('|') || undefined;
    const request = {
      path: `${name}/_search`,
      query: { allow_partial_search_results: false, preference, scroll },
      body: JSON.stringify({ ...wanted, query }),
    };
    const page = await this.client.json<Page>(request, exactly ? fromJson : JSON.parse);
    if (page.timed_out || page._shards.failed > 0) throw this.incomplete();
    return page;
  }

  private incomplete(): Fault {
    return new Fault('transient', `Not all shards of ${this.index.name} answered a search.`);
  }
}

function opensWith(field: string, tags: string[]): object {
  return { bool: { should: [{ match_none: {} }, ...tags.map((tag) => ({ prefix: { [field]: tag } }))] } };
}
