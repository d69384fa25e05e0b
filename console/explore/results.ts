// Answers a search. An engine is first asked for the commonest values, and then counts what each mark's filter would
// leave, all in one request. So the figures agree with each other and with a click, on any number of shards.

import type { ChartSettings } from '../../engine/pipeline/schema.ts';
import {
  type Bucket,
  type Chart,
  FACET_VALUES,
  type Facet,
  type Filter,
  HITS_PER_PAGE,
  isRest,
  type Results,
  type Search,
  type Test,
} from './api.ts';
import { type Axis, valuesAxis } from './axes.ts';
import { chartsFor, facetColumns, type Plan, planChart } from './charts.ts';
import type { Answer, Condition, Index, Match } from './driver.ts';
import { hitsOf, textsOf } from './hits.ts';
import { fits } from './ranges.ts';
import { type Column, isLabel, isRange } from './survey.ts';
import { readWords } from './words.ts';

export interface Subject {
  index: Index;
  columns: Column[];
  /** Those that the pipeline names. */
  charts: ChartSettings[] | undefined;
}

/** OpenSearch pages no further by default, and Solr only slowly. */
const MOST_HITS = 10_000;

/** With `ids`, those documents take the place of the ones that have the words. */
export async function resultsOf({ index, columns, charts }: Subject, search: Search, ids?: string[]): Promise<Results> {
  const { text, notice } = readWords(ids ? '' : search.q, columns);
  const [conditions, ignored] = sift(search.filters.map((filter) => conditionOf(filter, columns)));
  const match: Match = { conditions, ...(text && { text }), ...(ids && { ids }) };
  const [drawn, undrawn] = sift((charts ?? chartsFor(columns)).map((settings) => planChart(settings, columns)));
  const more = new Map(Object.entries(search.more ?? {}));
  const facets = facetColumns(columns).map((column) => valuesAxis(column, more.get(column.name) ?? FACET_VALUES));
  const plans: Plan[] = [...drawn, ...facets.map((across) => ({ across }))];

  const commonest = await commonestFor(index, match, plans);
  const made = new Map<Axis, Filter[]>();
  const filtersOf = (axis?: Axis): Filter[] =>
    axis ? made.getOrInsertComputed(axis, () => axis.filters(commonest.get(axis) ?? [])) : [];
  const conditionsOf = (axis?: Axis): Condition[] =>
    filtersOf(axis).map((test) => ({ field: (axis as Axis).column, test }));
  const maps = plans.flatMap(({ map }) => map ?? []);
  const tallies = plans.map(({ across, down }) => ({ across: conditionsOf(across), down: conditionsOf(down) }));
  const ask = (start: number): Promise<Answer> =>
    index.ask(match, { start, rows: HITS_PER_PAGE, marked: textsOf(columns), tallies, maps });
  let start = Math.min(search.start, MOST_HITS - HITS_PER_PAGE);
  let answer = await ask(start);
  if (start > 0 && start >= answer.found) {
    start = Math.max(Math.ceil(answer.found / HITS_PER_PAGE) - 1, 0) * HITS_PER_PAGE;
    answer = await ask(start);
  }

  const bucketsOf = ({ across, down, map }: Plan, at: number): Bucket[] => {
    const [filters, rows] = [filtersOf(across), filtersOf(down)];
    const counted = (answer.tallies[at] ?? []).map(({ count, down: counts }, place) => ({
      filter: filters[place] as Filter,
      count,
      cells: down && rows.flatMap((filter, row) => (counts[row] ? [{ filter, count: counts[row] }] : [])),
    }));
    const cells = map ? (answer.maps[maps.indexOf(map)] ?? []).map((cell) => mapBucket(map.field.name, cell)) : [];
    return [...cells, ...counted.filter(({ filter, count }) => count > 0 || isBounded(filter))];
  };
  const isTooDeep = start < search.start && answer.found > MOST_HITS;
  return {
    found: answer.found,
    start,
    hits: hitsOf(answer.hits, index, columns, match),
    charts: drawn.map((plan, at) => chartOf(plan, bucketsOf(plan, at), filtersOf(plan.down))),
    facets: facets.flatMap((across, at): Facet[] => {
      const { column, limit } = across;
      const buckets = byCount(bucketsOf({ across }, drawn.length + at));
      const values = buckets.filter(({ filter }) => !isRest(filter));
      const isChoice = values.length > 1 && buckets.some(({ count }) => count < answer.found);
      const hasMore = (commonest.get(across)?.length ?? 0) > limit;
      const isUsed = search.filters.some(({ field }) => field === column.name);
      return isChoice || isUsed ? [{ field: column.name, buckets, hasMore }] : [];
    }),
    notices: [
      ...ignored,
      ...(notice ? [notice] : []),
      ...(isTooDeep ? [`Only the first ${MOST_HITS.toLocaleString('en')} can be shown. Narrow the search.`] : []),
      ...(answer.found > 0 ? undrawn : []),
    ],
  };
}

/** What is usable, and the reasons for the rest. */
function sift<T extends object>(all: (T | string)[]): [T[], string[]] {
  return [all.filter((one): one is T => typeof one !== 'string'), all.filter((one) => typeof one === 'string')];
}

/** A filter in an address may be older than the run that renamed or retyped its field. */
function conditionOf(filter: Filter, columns: Column[]): Condition | string {
  const field = columns.find(({ name }) => name === filter.field);
  if (field && suits(field, filter)) return { field, test: filter };
  const why = field ? 'that field now holds another kind of value' : 'the documents have no such field';
  return `The filter "${filter.field}: ${filter.label}" is not applied, since ${why}.`;
}

function suits(column: Column, test: Test): boolean {
  if ('missing' in test) return isLabel(column) || isRange(column) || column.kind === 'location';
  if ('except' in test) return [{ missing: true } as const, ...test.except].every((part) => suits(column, part));
  if ('value' in test) return isLabel(column) && (column.kind !== 'boolean' || /^(true|false)$/.test(test.value));
  if ('box' in test) return column.kind === 'location';
  return isRange(column) && [test.from, test.to].every((end) => end === undefined || fits(column, end));
}

/** One value more than each axis shows, which tells whether there are more. The engine counts the fields side by side. */
async function commonestFor(index: Index, match: Match, plans: Plan[]): Promise<Map<Axis, string[]>> {
  const axes = plans.flatMap(({ across, down }) => [across, down ?? []].flat()).filter(({ limit }) => limit > 0);
  const asked = [...Map.groupBy(axes, ({ column }) => column)].map(async ([column, own]) => {
    const values = await index.commonest(match, column, Math.max(...own.map(({ limit }) => limit)) + 1);
    return own.map((axis) => [axis, values] as const);
  });
  return new Map((await Promise.all(asked)).flat());
}

/** An empty range stays, so that the scale is even. */
const isBounded = (test: Test): boolean => 'from' in test && 'to' in test;

const byCount = (buckets: Bucket[]): Bucket[] =>
  buckets.toSorted(
    (a, b) => Number(isRest(a.filter)) - Number(isRest(b.filter)) || (isRest(a.filter) ? 0 : b.count - a.count),
  );

function mapBucket(field: string, { box, count }: Answer['maps'][number][number]): Bucket {
  const [south, west, north, east] = box;
  const digits = north - south < 0.02 ? 3 : 2;
  const label = `near ${((south + north) / 2).toFixed(digits)}, ${((west + east) / 2).toFixed(digits)}`;
  return { count, filter: { field, label, box } };
}

function chartOf({ kind, title }: Pick<Chart, 'kind' | 'title'>, buckets: Bucket[], rows: Filter[]): Chart {
  if (kind !== 'cross')
    return { kind, title, buckets: kind === 'bars' || kind === 'states' ? byCount(buckets) : buckets };
  const filled = new Set(buckets.flatMap(({ cells = [] }) => cells.map(({ filter }) => filter)));
  return { kind, title, buckets, rows: rows.filter((filter) => filled.has(filter) || isBounded(filter)) };
}
