import { DateTime } from 'luxon';
import type { Bucket, Filter } from './api.ts';
import type { Column } from './collection.ts';

export interface FacetReply {
  buckets?: ({ val: unknown; count: number } & { cells?: FacetReply })[];
}

/** A way to part documents by one field: what to ask of Solr's JSON facets, and how to read the reply. */
export interface Axis {
  facet: Record<string, unknown>;
  read(reply: FacetReply | undefined, inner?: Axis): Bucket[];
}

const UNITS = [
  ['hour', 'd MMM HH:mm'],
  ['day', 'd MMM yyyy'],
  ['month', 'MMM yyyy'],
  ['year', 'yyyy'],
] as const;
const MOST_DATES = 60;

const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 6 });
const numberText = (value: number): string => (Math.abs(value) < 10_000 ? String(value) : short.format(value));

function axis(facet: Axis['facet'], filterAt: (value: unknown, at: number) => Filter): Axis {
  const read: Axis['read'] = (reply, inner) =>
    (reply?.buckets ?? []).map(({ val, count, cells }, at) => ({
      filter: filterAt(val, at),
      count,
      cells: inner?.read(cells),
    }));
  return { facet, read };
}

export function termsAxis({ name: field }: Column, limit: number): Axis {
  return axis({ type: 'terms', field, limit, refine: true }, (value) => ({
    field,
    label: String(value),
    value: String(value),
  }));
}

/** The first and last ranges are open, so every value is counted whatever the sample missed. */
export function rangeAxis(column: Column, most: number, brackets?: number[]): Axis {
  const { name: field, kind } = column;
  const { edges, label } =
    kind === 'date' ? dateEdges(column) : { edges: brackets ?? numberEdges(column, most), label: numberText };
  const filters = [undefined, ...edges].map(
    (from, at): Filter & { from?: number | undefined; to?: number | undefined } => {
      const to = edges[at];
      if (from === undefined)
        return { field, to, label: `${kind === 'date' ? 'before' : 'under'} ${label(to as number)}` };
      if (to === undefined) return { field, from, label: `from ${label(from)}` };
      return {
        field,
        from,
        to,
        label: kind === 'date' || (column.whole && to - from === 1) ? label(from) : `${label(from)}–${label(to)}`,
      };
    },
  );
  const ranges = filters.map(({ from, to }) => ({ range: `[${bound(column, from)},${bound(column, to)})` }));
  const { facet, read } = axis({ type: 'range', field, ranges }, (_, at) => filters[at] as Filter);
  return {
    facet,
    read: (...args) => read(...args).filter(({ count }, at) => count > 0 || (at > 0 && at < edges.length)),
  };
}

/** An end of a range as Solr spells it. */
export function bound({ kind }: Column, value: number | undefined): string {
  if (value === undefined) return '*';
  return kind === 'date'
    ? new Date(value).toISOString()
    : value.toLocaleString('en', { useGrouping: false, maximumFractionDigits: 20 });
}

function numberEdges({ low, high, whole }: Column, most: number): number[] {
  const rough = Math.max((high - low) / most, whole ? 1 : 1e-9);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = ([1, 2, 5, 10].find((factor) => factor * power >= rough) ?? 10) * power;
  const first = Math.floor(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 2 }, (_, at) =>
    Number(((first + at) * step).toPrecision(15)),
  );
}

function dateEdges({ low, high }: Column): { edges: number[]; label(value: number): string } {
  const at = (value: number): DateTime => DateTime.fromMillis(value, { zone: 'utc', locale: 'en' });
  const [unit, format] = UNITS.find(([name]) => at(high).diff(at(low)).as(name) < MOST_DATES) ?? UNITS[3];
  const first = at(low).startOf(unit);
  const length = Math.floor(at(high).diff(first, unit).as(unit)) + 1;
  const step = Math.ceil(length / (MOST_DATES + 1));
  const edges = Array.from({ length: Math.ceil(length / step) + 1 }, (_, index) =>
    first.plus({ [unit]: index * step }).toMillis(),
  );
  return { edges, label: (value) => at(value).toFormat(format) };
}
