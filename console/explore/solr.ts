import type { Client } from '../../connectors/sinks/search/client.ts';
import { ReplyError } from '../../connectors/sinks/search/reply-error.ts';
import { isGone } from '../../connectors/sinks/solr/cluster/collections.ts';
import { CHILDREN, NEST_PATH, PARENTS, VERSION } from '../../connectors/sinks/solr/cluster/documents.ts';
import { CATCH_ALL, HEAT_SUFFIX } from '../../connectors/sinks/solr/schema/commands.ts';
import { matches, SolrSchema } from '../../connectors/sinks/solr/schema/schema.ts';
import { Fault } from '../../core/faults.ts';
import { fromJson } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import {
  type Answer,
  type Condition,
  cellSize,
  type Field,
  type Index,
  MARK,
  type Match,
  type Question,
  SHARD_MARGIN,
  SNIPPET_CHARACTERS,
  TIMEOUT_MS,
  type Word,
} from './driver.ts';
import { childrenIn, childrenOutside, clausesOf, ifDropped, inTexts, nearestTo, queryOf } from './solr-query.ts';

type Params = Record<string, string | number | boolean | undefined>;
type Counted = { count: number } & Record<string, { count: number } | undefined>;

interface Heat {
  minX: number;
  maxY: number;
  counts_ints2D: (number[] | null)[] | null;
}

interface Reply<Facet> {
  response: { numFound: number; docs: Fields[] };
  highlighting?: Record<string, Record<string, string[]>>;
  facets?: Record<string, Facet | undefined>;
}

const TEXTS: Record<string, Field['kind']> = { StrField: 'label', SortableTextField: 'title', TextField: 'prose' };

export async function openSolr(client: Client, name: string): Promise<Index | undefined> {
  try {
    const { schema } = await client.json<{ schema?: SolrSchema['document'] }>({
      path: `${name}/schema`,
      timeoutMs: TIMEOUT_MS,
    });
    if (!schema) throw client.strangeReply();
    return await new SolrIndex(client, name, new SolrSchema(schema)).withVersion();
  } catch (error) {
    if (!(error instanceof ReplyError && error.isAbsence)) throw error;
    // A wrong path, and a core that is loading, get the same answer as a collection that does not exist.
    if (await isGone(client, name)) return undefined;
    throw new Fault('transient', `Solr at ${client.url} is not serving ${name}. It may be starting.`);
  }
}

class SolrIndex implements Index {
  version = '';
  isEmpty = true;
  readonly uniqueKey: string;
  readonly names: string[];
  private readonly client: Client;
  private readonly name: string;
  private readonly schema: SolrSchema;
  private readonly stopWords = new Map<Match['text'], Promise<Word[]>>();

  constructor(client: Client, name: string, schema: SolrSchema) {
    this.client = client;
    this.name = name;
    this.schema = schema;
    this.uniqueKey = schema.uniqueKey;
    this.names = schema.names;
  }

  async withVersion(): Promise<this> {
    const newest = this.schema.has(VERSION) ? { rows: 1, sort: `${VERSION} desc`, fl: VERSION } : { rows: 0 };
    const { numFound, docs } = (await this.select({ conditions: [] }, newest)).response;
    this.isEmpty = numFound === 0;
    this.version = `${numFound} ${docs[0]?.[VERSION]} ${JSON.stringify(this.schema.document)}`;
    return this;
  }

  field(path: string, list?: string): Field | undefined {
    const { schema } = this;
    const [found, definition] = [schema.field(path), schema.definition(path)];
    if (!found || !definition) return undefined;
    const { indexed, docValues } = schema.propertiesOf(definition);
    const isUsable =
      (indexed || docValues) &&
      /^[\p{L}\w.-]+$/u.test(path) &&
      (found.kind !== 'location' || schema.has(path + HEAT_SUFFIX));
    const own = found.kind === 'text' ? TEXTS[schema.classOf(found.type) ?? ''] : found.kind;
    const kind = (isUsable && own) || (own === 'vector' ? own : 'other');
    const isCopied = schema.has(CATCH_ALL) && schema.sourcesOf(CATCH_ALL).some((source) => matches(source, path));
    const hasWords = indexed && (kind === 'title' || kind === 'prose' || (kind === 'label' && !isCopied));
    const searched = [...(hasWords ? [path] : []), ...(isCopied ? [CATCH_ALL] : [])];
    return { name: list === undefined ? path : `${list}.${path}`, list, kind, path, searched };
  }

  async sample(rows: number, conditions: Condition[]): Promise<Fields[]> {
    const params = { rows, fl: this.withChildren('[child limit=20]'), sort: this.scattered() };
    return (await this.select({ conditions }, params)).response.docs;
  }

  /** Asks again for the lists that it has not met, since a large one may crowd out a small one. */
  async sampleChildren(rows: number): Promise<Fields[]> {
    if (!this.schema.has(NEST_PATH)) return [];
    const [parents, lists]: [Fields[], Set<string>] = [[], new Set()];
    for (let met = -1; met < lists.size;) {
      met = lists.size;
      const params = { q: childrenOutside([...lists]), rows, fl: `*,${NEST_PATH}`, sort: this.scattered() };
      const { docs, numFound } = (await this.request(params, ['*:*'])).response;
      for (const child of docs) {
        // A path is such as `/variants#2`, and a grandchild's has more parts.
        const list = String(child[NEST_PATH]).slice(1).replace(/#\d*/g, '');
        lists.add(list);
        if (child[NEST_PATH] && !list.includes('/')) parents.push({ [list]: [child] });
      }
      if (docs.length >= numFound) break;
    }
    return parents;
  }

  async commonest(match: Match, { path, list }: Field, limit: number): Promise<string[]> {
    const domain = list && { blockChildren: PARENTS, filter: childrenIn(list) };
    const values = { type: 'terms', field: path, limit, refine: true, overrequest: SHARD_MARGIN, domain };
    const params = { rows: 0, 'json.facet': JSON.stringify({ values }) };
    const { facets } = await this.select<{ buckets: { val: unknown }[] }>(match, params);
    return facets?.values?.buckets.map(({ val }) => String(val)) ?? [];
  }

  async ask(match: Match, { start, rows, marked, tallies, maps }: Question): Promise<Answer> {
    const counters = tallies.flatMap(({ across, down }, at) => {
      const inner = { ...down.map((condition) => counter(condition)) };
      return across.map((condition, place) => [`${at}_${place}`, counter(condition, inner)]);
    });
    const json = Object.fromEntries([...counters, ...maps.map((map, at) => [`map${at}`, heatmap(map)])]);
    const params = { start, rows, fl: this.withChildren(CHILDREN), 'json.facet': JSON.stringify(json) };
    const { response, highlighting, facets } = await this.select<Counted & Heat>(match, {
      ...params,
      ...marking(match, marked),
    });
    return {
      found: response.numFound,
      hits: response.docs.map((document) => {
        const id = String(document[this.uniqueKey]);
        return { id, document, marked: highlighting?.[id] ?? {} };
      }),
      tallies: tallies.map(({ across, down }, at) =>
        across.map((_, place) => {
          const counted = facets?.[`${at}_${place}`];
          return { count: counted?.count ?? 0, down: down.map((_, row) => counted?.[row]?.count ?? 0) };
        }),
      ),
      maps: maps.map(({ length }, at) => cellsOf(facets?.[`map${at}`], length)),
    };
  }

  async nearest(field: Field, vector: number[], rows: number): Promise<string[]> {
    const params = { q: nearestTo(field, vector, rows), rows, fl: this.uniqueKey };
    return (await this.select({ conditions: [] }, params)).response.docs.map((one) => String(one[this.uniqueKey]));
  }

  private withChildren(transformer: string): string {
    return this.schema.has(NEST_PATH) ? `*,${transformer}` : '*';
  }

  private scattered(): string | undefined {
    const type = this.schema.dynamicField('random_1')?.type ?? '';
    return this.schema.classOf(type) === 'RandomSortField' ? 'random_1 asc' : undefined;
  }

  /** The words that a field's analyzer drops. A number or a date is always asked for. */
  private async stopWordsIn({ words, fields }: NonNullable<Match['text']>): Promise<Word[]> {
    const texts = fields.flatMap(({ searched }) => searched);
    // Fields of one type drop the same words.
    const paths = [...new Map(texts.map((path) => [this.schema.field(path)?.type, path])).values()];
    const asked = words.filter(({ conditions }) => conditions.length === 0);
    if (words.length < 2 || asked.length === 0) return [];
    const counters = asked.map(({ spellings: [word = ''] }) => ({ type: 'query', q: ifDropped(word, paths) }));
    const params = { rows: 0, 'json.facet': JSON.stringify({ ...counters }) };
    const { facets } = await this.select<Counted>({ conditions: [] }, params);
    return asked.filter((_, at) => facets?.[at]?.count);
  }

  /** Finds parents. */
  private async select<Facet>(match: Match, params: Params): Promise<Reply<Facet>> {
    const { text, conditions } = match;
    const stopWords = text ? await this.stopWords.getOrInsertComputed(text, () => this.stopWordsIn(text)) : [];
    const filters = [this.schema.has(NEST_PATH) ? PARENTS : '*:*', ...conditions.flatMap(clausesOf)];
    return this.request({ q: queryOf(match, this.uniqueKey, stopWords), ...params }, filters);
  }

  /** Whatever the handler has by default. Solr would fill in a `${…}` in any parameter, so that is switched off. */
  private request<Facet>(params: Params, filters: string[]): Promise<Reply<Facet>> {
    const body = new URLSearchParams({ defType: 'lucene', group: 'false', 'shards.tolerant': 'false' });
    for (const [name, value] of Object.entries(params)) if (value !== undefined) body.set(name, String(value));
    for (const filter of filters) body.append('fq', filter);
    const request = { path: `${this.name}/select`, query: { expandMacros: false }, body, timeoutMs: TIMEOUT_MS };
    return this.client.json(request, fromJson);
  }
}

function counter(condition: Condition, facet = {}): object {
  const clauses = clausesOf(condition);
  const [q, ...filter] = 'missing' in condition.test ? ['*:*', ...clauses] : clauses;
  return { type: 'query', q, facet, ...(filter.length > 0 && { domain: { filter } }) };
}

function marking({ text }: Match, fields: Field[]): Params {
  const spellings = text?.words.flatMap((word) => word.spellings) ?? [];
  if (spellings.length === 0 || fields.length === 0) return {};
  const own = fields.map((field) => ({ ...field, searched: [field.path] }));
  return {
    hl: true,
    'hl.q': inTexts(spellings, own, 'any'),
    'hl.qparser': 'lucene',
    'hl.method': 'unified',
    'hl.fl': fields.map(({ path }) => path).join(','),
    'hl.tag.pre': MARK,
    'hl.tag.post': MARK,
    'hl.fragsize': SNIPPET_CHARACTERS,
    'hl.bs.type': 'WORD',
  };
}

/** Solr counts each cell that the shape touches, so the shape stops short of the box's neighbours. */
function heatmap({ field, box: [south, west, north, east], length }: Question['maps'][number]): object {
  const inset = cellSize(length)[1] / 4;
  const geom = `["${west + inset} ${south + inset}" TO "${east - inset} ${north - inset}"]`;
  return { type: 'heatmap', field: field.path + HEAT_SUFFIX, geom, gridLevel: length };
}

function cellsOf(heat: Heat | undefined, length: number): Answer['maps'][number] {
  if (!heat?.counts_ints2D) return [];
  const [width, height] = cellSize(length);
  return heat.counts_ints2D.flatMap((row, y) =>
    (row ?? []).flatMap((count, x): Answer['maps'][number] => {
      const [north, west] = [Number(heat.maxY) - y * height, Number(heat.minX) + x * width];
      return count > 0 ? [{ count, box: [north - height, west, north, west + width] }] : [];
    }),
  );
}
