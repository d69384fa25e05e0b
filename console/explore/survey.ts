import { type Fields, isFields } from '../../core/records.ts';
import type { Box } from './api.ts';
import type { Field, Index } from './driver.ts';
import { STATES } from './states.ts';

/** A field, with what a sample of the documents shows of it. */
export interface Column extends Field {
  distinct: number;
  /** How many values the sample has. */
  filled: number;
  isState: boolean;
  /** Of numbers and dates. For numbers they leave out the extremes. */
  low: number;
  high: number;
  isWhole: boolean;
  /** Of a location. */
  box: Box;
}

const SAMPLE = 500;
/** A field that a chart names gets a sample of its own, if the first has fewer values than these. */
const FEWEST_VALUES = 20;

export const isNumber = ({ kind }: Field): boolean => ['int', 'long', 'float', 'double'].includes(kind);
export const isRange = (field: Field): boolean => isNumber(field) || field.kind === 'date';
export const isLabel = ({ kind }: Field): boolean => ['label', 'title', 'boolean'].includes(kind);

/** Solr's own fields, and Penstock's. */
export const isHidden = (name: string): boolean => /^_.*_$/.test(name);

/** A child's field also answers to its own name, which is all that Solr knows it by. */
export function columnNamed(columns: Column[], wanted: string | undefined): Column | undefined {
  const named = columns.filter(({ name, list }) => name === wanted || (list && name === `${list}.${wanted}`));
  return named.find(({ filled }) => filled > 0) ?? named[0];
}

/** The documents' children, if that is what a field's value is. */
export function childrenIn(index: Index, name: string, value: unknown): Fields[] | undefined {
  const values = [value].flat();
  if (values.length === 0 || !values.every(isFields)) return undefined;
  // A Solr that guesses fields also makes one of text for a list's name.
  const field = index.field(name);
  return !field || field.kind === 'prose' || isLabel(field) ? values : undefined;
}

/** Learns the fields. Those of an `earlier` survey keep their order, so that charts stay put while a run loads. */
export async function survey(index: Index, charted: string[], earlier: Column[] = []): Promise<Column[]> {
  const columns = columnsOf(index, await index.sample(SAMPLE, []));
  // Few parents may have children.
  const names = new Set(columns.map(({ name }) => name));
  const ofChildren = columnsOf(index, (await index.sampleChildren?.(SAMPLE)) ?? []);
  columns.push(...ofChildren.filter(({ name }) => !names.has(name)));
  for (const name of new Set(charted)) {
    const field = columnNamed(columns, name) ?? index.field(name);
    if (!field || field.kind === 'other' || (columnNamed(columns, name)?.filled ?? 0) >= FEWEST_VALUES) continue;
    const own = columnNamed(columnsOf(index, await index.sample(SAMPLE, [{ field, test: { except: [] } }])), name);
    const at = columns.findIndex((column) => column.name === own?.name);
    if (own) columns[at < 0 ? columns.length : at] = own;
  }
  const places = new Map(earlier.filter(({ filled }) => filled > 0).map(({ name }, at) => [name, at]));
  return columns.sort((a, b) => (places.get(a.name) ?? places.size) - (places.get(b.name) ?? places.size));
}

function columnsOf(index: Index, documents: Fields[]): Column[] {
  const seen = new Map<string, { field: Field | undefined; values: unknown[] }>();
  const note = (name: string, list?: string): unknown[] =>
    seen.getOrInsertComputed(list === undefined ? name : `${list}.${name}`, () => ({
      field: isHidden(name) ? undefined : index.field(name, list),
      values: [],
    })).values;
  const visit = (document: Fields, list?: string): void => {
    for (const [name, value] of Object.entries(document)) {
      const children = list === undefined ? childrenIn(index, name, value) : undefined;
      if (children) for (const child of children) visit(child, name);
      else note(name, list).push(...[value].flat().slice(0, 100));
    }
  };
  for (const document of documents) visit(document);
  for (const name of index.names) note(name);
  return [...seen.values()].flatMap(({ field, values }) => (field ? describe(field, values) : []));
}

function span(numbers: number[], trim = 0): [number, number] {
  const sorted = numbers.filter(Number.isFinite).sort((a, b) => a - b);
  const cut = Math.floor(sorted.length * trim);
  return [sorted[cut] ?? 0, sorted.at(-1 - cut) ?? 0];
}

/** As `lat,lon` or `{ lat, lon }`. */
function pointOf(value: unknown): number[] {
  return (isFields(value) ? [value.lat, value.lon] : String(value).split(',')).map(Number);
}

function describe(field: Field, values: unknown[]): Column {
  const isDate = field.kind === 'date';
  const numberOf = (value: unknown): number =>
    isDate && typeof value === 'string' ? Date.parse(value) : Number(value);
  const numbers = isRange(field) ? values.map(numberOf) : [];
  const [low, high] = span(numbers, isDate ? 0 : 0.01);
  const points = field.kind === 'location' ? values.map(pointOf) : [];
  const [south, north] = span(points.map(([lat]) => Number(lat)));
  const [west, east] = span(points.map(([, lon]) => Number(lon)));
  const states = field.kind === 'label' ? values.filter((value) => STATES.includes(value as string)) : [];
  return {
    ...field,
    distinct: new Set(values).size,
    filled: values.length,
    isState: states.length >= values.length * 0.9 && new Set(states).size >= 5,
    low,
    high,
    isWhole: numbers.every(Number.isInteger),
    box: [south, west, north, east],
  };
}
