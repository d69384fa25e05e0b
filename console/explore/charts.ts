import { HEAT_SUFFIX } from '../../connectors/sinks/solr/schema/commands.ts';
import type { ChartSettings } from '../../engine/pipeline/schema.ts';
import type { Bucket, Chart } from './api.ts';
import { type Axis, type FacetReply, rangeAxis, termsAxis } from './axes.ts';
import type { Column } from './collection.ts';

interface ChartQuery {
  facet: Record<string, unknown>;
  read(reply: unknown): Chart;
}

interface Heat {
  rows: number;
  columns: number;
  minX: number;
  maxX: number;
  minY: number;
  maxY: number;
  counts_ints2D: (number[] | null)[] | null;
}

const KINDS = {
  state: 'states',
  number: 'histogram',
  date: 'timeline',
  location: 'map',
  label: 'bars',
  title: 'bars',
  prose: 'bars',
} as const;

const repeats = ({ distinct, filled }: Column): boolean =>
  distinct > 1 && distinct <= Math.min(60, Math.max(filled / 2, 3));
const isRange = ({ kind }: Column): boolean => kind === 'number' || kind === 'date';

/** The short labels that part the documents best. */
export function facetColumns(columns: Column[]): Column[] {
  const labels = columns.filter((column) => ['label', 'state', 'title'].includes(column.kind) && repeats(column));
  return labels.sort((a, b) => Number(b.distinct > 2) - Number(a.distinct > 2)).slice(0, 6);
}

/** A chart of each kind that the fields allow. */
export function chartsFor(columns: Column[]): ChartSettings[] {
  const varied = (kind: Column['kind']): Column[] =>
    columns.filter((column) => column.kind === kind && column.distinct > 1);
  const [label] = facetColumns(columns).filter(({ kind }) => kind !== 'state');
  const measures = varied('number').filter(({ name }) => !/(^|[_.])(id|sku|code|zip)$|[a-z]Id$/.test(name));
  const [number] = measures.sort((a, b) => Number(a.whole) - Number(b.whole));
  const singles = [varied('state')[0] ?? varied('location')[0], number, varied('date')[0], label];
  const crossed = number && label ? [{ x: number.name, y: label.name }] : [];
  return [...singles.flatMap((column) => (column ? [{ x: column.name }] : [])), ...crossed].slice(0, 4);
}

/** Undefined if the collection has no such field. */
export function chartQuery({ x, y, title, brackets }: ChartSettings, columns: Column[]): ChartQuery | undefined {
  const [first, second] = [x, y].map((name) => columns.find((column) => column.name === name));
  if (
    first === undefined ||
    (y !== undefined && (second === undefined || [first, second].some(({ kind }) => kind === 'location')))
  )
    return undefined;
  const kind = second ? 'cross' : KINDS[first.kind];
  const chart = (buckets: Bucket[]): Chart => ({
    kind,
    title: title ?? (y === undefined ? x : `${x} against ${y}`),
    buckets,
  });
  if (first.box)
    return { facet: heatFacet(x, first.box), read: (reply) => chart(heatBuckets(x, reply as Heat | undefined)) };
  const axisOf = (column: Column, most: number, edges?: number[]): Axis =>
    isRange(column)
      ? rangeAxis(column, most, column.kind === 'number' ? edges?.toSorted((a, b) => a - b) : undefined)
      : termsAxis(column, most);
  const outer = axisOf(first, second ? 7 : ({ states: 100, bars: 12 }[kind as string] ?? 20), brackets);
  const inner = second && axisOf(second, isRange(second) ? 6 : 10);
  return {
    facet: { ...outer.facet, ...(inner && { facet: { cells: inner.facet } }) },
    read: (reply) => chart(outer.read(reply as FacetReply, inner)),
  };
}

function heatFacet(field: string, [south, west, north, east]: number[]): Record<string, unknown> {
  const clamp = (value: number, limit: number): number => Math.min(Math.max(value, -limit), limit);
  const pad = Math.max(((east as number) - (west as number)) / 10, 0.05);
  const corner = (lon = 0, lat = 0, sign = 1): string =>
    `"${clamp(lon + sign * pad, 180)} ${clamp(lat + sign * pad, 90)}"`;
  return {
    type: 'heatmap',
    field: field + HEAT_SUFFIX,
    geom: `[${corner(west, south, -1)} TO ${corner(east, north)}]`,
    distErrPct: 0.1,
  };
}

function heatBuckets(field: string, heat: Heat | undefined): Bucket[] {
  if (!heat?.counts_ints2D) return [];
  const [width, height] = [(heat.maxX - heat.minX) / heat.columns, (heat.maxY - heat.minY) / heat.rows];
  return heat.counts_ints2D.flatMap((row, y) =>
    (row ?? []).flatMap((count, x): Bucket[] => {
      const [north, west] = [heat.maxY - y * height, heat.minX + x * width];
      const label = `near ${(north - height / 2).toFixed(2)}, ${(west + width / 2).toFixed(2)}`;
      return count > 0 ? [{ count, filter: { field, label, box: [north - height, west, north, west + width] } }] : [];
    }),
  );
}
