import type { Client } from '../../connectors/sinks/search/client.ts';
import { HEAT_SUFFIX } from '../../connectors/sinks/solr/schema/commands.ts';
import { SolrSchema } from '../../connectors/sinks/solr/schema/schema.ts';

/** A field, by what can be done with it. */
export interface Column {
  name: string;
  kind: 'prose' | 'title' | 'label' | 'state' | 'number' | 'date' | 'location';
  whole: boolean;
  /** These come from a sample of the documents. `low` and `high` leave out its extremes. */
  distinct: number;
  filled: number;
  low: number;
  high: number;
  /** Of a location: south, west, north, east. */
  box?: [number, number, number, number];
}

export interface Survey {
  uniqueKey: string;
  columns: Column[];
  /** Every indexed text field, those that are not stored included. */
  searched: string[];
}

type Params = [name: string, value: string | number][];

const SAMPLE = 500;
const STATES =
  /^(A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|P[AR]|RI|S[CD]|T[NX]|UT|V[AT]|W[AIVY])$/;

/** A Solr collection, as the explorer asks it. */
export class Collection {
  readonly name: string;
  private readonly client: Client;

  constructor(client: Client, name: string) {
    this.client = client;
    this.name = name;
  }

  /** Solr would fill in a `${…}` in any parameter, so that is switched off. */
  select<T>(params: Params): Promise<T> {
    const body = new URLSearchParams([
      ['expandMacros', 'false'],
      ...params.map(([name, value]): [string, string] => [name, String(value)]),
    ]);
    return this.client.json({ path: `${this.name}/select`, body, timeoutMs: 30_000 });
  }

  /** Learns the fields from documents from all over the index. */
  async survey(): Promise<Survey> {
    const schema = await SolrSchema.load(this.client, this.name);
    const { uniqueKey } = schema;
    const scattered =
      schema.classOf('random') === 'RandomSortField' &&
      schema.document.dynamicFields.some(({ name }) => name === 'random_*');
    const order: Params = scattered ? [['sort', 'random_1 asc']] : [];
    const { response } = await this.select<{ response: { docs: Record<string, unknown>[] } }>([
      ['q', '*:*'],
      ['rows', SAMPLE],
      ...order,
    ]);
    const names = [...new Set(response.docs.flatMap((document) => Object.keys(document)))];
    const usable = names.filter((name) => /^[\p{L}\w.-]+$/u.test(name) && !/^_.*_$/.test(name) && name !== uniqueKey);
    const columns = usable.flatMap(
      (name) =>
        describe(
          schema,
          name,
          response.docs.flatMap((document) => document[name] ?? []),
        ) ?? [],
    );
    const texts = columns.filter(({ name }) => schema.field(name)?.kind === 'text').map(({ name }) => name);
    return { uniqueKey, columns, searched: [uniqueKey, ...texts, ...(schema.has('_text_') ? ['_text_'] : [])] };
  }
}

function span(numbers: number[], trim: number): [number, number] {
  const sorted = numbers.toSorted((a, b) => a - b);
  const cut = Math.floor(sorted.length * trim);
  return [sorted[cut] ?? 0, sorted.at(-1 - cut) ?? 0];
}

function describe(schema: SolrSchema, name: string, values: unknown[]): Column | undefined {
  const field = schema.field(name);
  const base = {
    name,
    whole: field?.kind === 'int' || field?.kind === 'long',
    distinct: new Set(values).size,
    filled: values.length,
    low: 0,
    high: 0,
  };
  if (field === undefined || ['other', 'shape', 'vector'].includes(field.kind)) return undefined;
  if (field.kind === 'location') {
    const [[south, north], [west, east]] = [0, 1].map((at) =>
      span(
        values.map((value) => Number(String(value).split(',')[at])),
        0,
      ),
    ) as [[number, number], [number, number]];
    return schema.has(name + HEAT_SUFFIX) ? { ...base, kind: 'location', box: [south, west, north, east] } : undefined;
  }
  if (field.kind === 'boolean' || schema.classOf(field.type) === 'StrField') {
    const states = values.filter((value) => STATES.test(String(value)));
    return { ...base, kind: states.length >= values.length * 0.9 && new Set(states).size >= 5 ? 'state' : 'label' };
  }
  if (field.kind === 'text')
    return { ...base, kind: schema.classOf(field.type) === 'SortableTextField' ? 'title' : 'prose' };
  const isDate = field.kind === 'date';
  const [low, high] = span(
    values.map((value) => (isDate ? Date.parse(String(value)) : Number(value))),
    isDate ? 0 : 0.01,
  );
  return { ...base, kind: isDate ? 'date' : 'number', low, high };
}
