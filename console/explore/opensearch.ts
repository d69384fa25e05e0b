import { findIndex } from '../../connectors/sinks/opensearch/indexes.ts';
import { Mapping, type Property } from '../../connectors/sinks/opensearch/schema/mapping.ts';
import { fieldsOf, type Held } from '../../connectors/sinks/opensearch/source.ts';
import type { Client } from '../../connectors/sinks/search/client.ts';
import { fromJson } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import type { Box } from './api.ts';
import {
  type Answer,
  type Condition,
  type Field,
  type Index,
  MARK,
  type Match,
  type Question,
  SHARD_MARGIN,
  SNIPPET_CHARACTERS,
  TIMEOUT_MS,
} from './driver.ts';
import { clauseOf, queryOf } from './opensearch-query.ts';

/** An aggregation's result, or one of its buckets. */
interface Counted {
  doc_count: number;
  key: unknown;
  key_as_string?: string;
  value?: number;
  buckets: Counted[];
  inner?: Counted;
}

interface Reply {
  hits: { total: { value: number }; hits: (Held & { highlight?: Record<string, string[]> })[] };
  aggregations?: Record<string, Counted>;
}

const GEOHASH_DIGITS = '0123456789bcdefghjkmnpqrstuvwxyz';
const MOST_CELLS = 10_000;

export async function openOpenSearch(client: Client, name: string): Promise<Index | undefined> {
  const index = await findIndex(client, name, { timeoutMs: TIMEOUT_MS });
  return (
    index && new OpenSearchIndex(client, name, new Mapping(index.mappings)).withVersion(index.settings['index.uuid'])
  );
}

class OpenSearchIndex implements Index {
  version = '';
  isEmpty = true;
  readonly uniqueKey: string;
  readonly names: string[];
  private readonly client: Client;
  private readonly name: string;
  private readonly mapping: Mapping;
  private readonly lists: string[];

  constructor(client: Client, name: string, mapping: Mapping) {
    this.client = client;
    this.name = name;
    this.mapping = mapping;
    this.uniqueKey = mapping.uniqueKey;
    this.names = mapping.names;
    this.lists = mapping.names.filter((one) => mapping.isNested(one));
  }

  /** Each shard numbers its writes by itself, so it is their sum that shows one. */
  async withVersion(uuid: string | undefined): Promise<this> {
    const { hits, aggregations } = await this.search({ size: 0, aggs: { writes: { sum: { field: '_seq_no' } } } });
    this.isEmpty = hits.total.value === 0;
    this.version = `${uuid} ${hits.total.value} ${aggregations?.writes?.value} ${JSON.stringify(this.mapping.mappings)}`;
    return this;
  }

  field(own: string, within?: string): Field | undefined {
    const { mapping } = this;
    const name = within === undefined ? own : `${within}.${own}`;
    const [found, property] = [mapping.field(name), mapping.property(name)];
    if (!found || !property || mapping.isNested(name)) return undefined;
    const list = this.lists.find((one) => name.startsWith(`${one}.`));
    const base = { name, list, path: name, searched: [] };
    if (property.type === 'knn_vector') return { ...base, kind: 'vector' };
    if (property.index === false || property.doc_values === false) return { ...base, kind: 'other' };
    if (found.kind !== 'text') return { ...base, kind: found.kind };
    const forms = Object.entries((property.fields ?? {}) as Record<string, Property>);
    const formOf = (type: string): string | undefined =>
      forms.flatMap(([key, form]) => (form.type === type ? `${name}.${key}` : []))[0];
    if (/keyword|wildcard/.test(found.type)) return { ...base, kind: 'label', searched: [formOf('text') ?? name] };
    const path = formOf('keyword');
    return { ...base, kind: path ? 'title' : 'prose', path: path ?? name, searched: [name] };
  }

  async sample(size: number, conditions: Condition[]): Promise<Fields[]> {
    const query = { function_score: { query: queryOf({ conditions }), random_score: { seed: 1, field: '_seq_no' } } };
    return (await this.search({ size, query })).hits.hits.map((hit) => fieldsOf(hit, this.mapping));
  }

  async commonest(match: Match, { path, list }: Field, limit: number): Promise<string[]> {
    const terms = { terms: { field: path, size: limit, shard_size: limit + SHARD_MARGIN } };
    const values = list ? { nested: { path: list }, aggs: { inner: terms } } : terms;
    const counted = (await this.search({ size: 0, query: queryOf(match), aggs: { values } })).aggregations?.values;
    return (counted?.inner ?? counted)?.buckets.map(({ key, key_as_string }) => key_as_string ?? String(key)) ?? [];
  }

  async ask(match: Match, { start, rows, marked, tallies, maps }: Question): Promise<Answer> {
    const each = (conditions: Condition[]): object => ({ filters: { filters: conditions.map(clauseOf) } });
    const counters = tallies.map(({ across, down }) => ({
      ...each(across),
      ...(down.length > 0 && { aggs: { inner: each(down) } }),
    }));
    const grids = maps.map(({ field, box, length }) => ({
      filter: clauseOf({ field, test: { box } }),
      aggs: { inner: { geohash_grid: { field: field.path, precision: length, size: MOST_CELLS } } },
    }));
    const { hits, aggregations } = await this.search({
      ...{ from: start, size: rows, query: queryOf(match), aggs: { ...[...counters, ...grids] } },
      highlight: marking(match, marked),
    });
    return {
      found: hits.total.value,
      hits: hits.hits.map((hit) => ({
        id: hit._id,
        document: fieldsOf(hit, this.mapping),
        marked: hit.highlight ?? {},
      })),
      tallies: tallies.map((_, at) =>
        (aggregations?.[at]?.buckets ?? []).map(({ doc_count, inner }) => ({
          count: doc_count,
          down: inner?.buckets.map((cell) => cell.doc_count) ?? [],
        })),
      ),
      maps: maps.map((_, at) =>
        (aggregations?.[tallies.length + at]?.inner?.buckets ?? []).map(({ key, doc_count }) => ({
          box: boxOf(String(key)),
          count: doc_count,
        })),
      ),
    };
  }

  private search(body: object): Promise<Reply> {
    const request = { path: `${this.name}/_search`, query: { allow_partial_search_results: false } };
    const text = JSON.stringify({ ...body, track_total_hits: true });
    return this.client.json({ ...request, body: text, timeoutMs: TIMEOUT_MS }, fromJson);
  }
}

function marking({ text }: Match, marked: Field[]): object | undefined {
  const query = text?.words.flatMap(({ spellings }) => spellings).join(' ');
  if (!query || marked.length === 0) return undefined;
  return {
    fields: Object.fromEntries(marked.map(({ name }) => [name, { highlight_query: { match: { [name]: query } } }])),
    pre_tags: [MARK],
    post_tags: [MARK],
    fragment_size: SNIPPET_CHARACTERS,
    number_of_fragments: 1,
    max_analyzer_offset: 50_000,
  };
}

/** A geohash's bits halve the longitudes and the latitudes in turn. */
function boxOf(geohash: string): Box {
  let [south, west, north, east] = [-90, -180, 90, 180];
  const bits = [...geohash].map((digit) => GEOHASH_DIGITS.indexOf(digit).toString(2).padStart(5, '0')).join('');
  for (const [at, bit] of [...bits].entries()) {
    const [lon, lat] = [(west + east) / 2, (south + north) / 2];
    if (at % 2 === 0) [west, east] = bit === '1' ? [lon, east] : [west, lon];
    else [south, north] = bit === '1' ? [lat, north] : [south, lat];
  }
  return [south, west, north, east];
}
