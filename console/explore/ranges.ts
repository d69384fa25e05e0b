// Cuts a field's numbers or dates into ranges, each named for all that it holds.

import { DateTime } from 'luxon';
import type { Range } from './api.ts';
import type { Column } from './survey.ts';

interface Scale {
  edges: number[];
  point(value: number): string;
  span(from: number, to: number): string;
}

const YEAR = { year: 'numeric' } as const;
const MONTH = { ...YEAR, month: 'short' } as const;
const DAY = { ...MONTH, day: 'numeric' } as const;
const TIME = { day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' } as const;
const STEPS = [
  ['minute', TIME, [1, 5, 15]],
  ['hour', TIME, [1, 3, 6]],
  ['day', DAY, [1, 7]],
  ['month', MONTH, [1, 3, 6]],
  ['year', YEAR, [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 100_000]],
] as const;

/** An engine refuses an end of a range that its field could not hold. */
const LIMITS: Partial<Record<Column['kind'], [number, number]>> = {
  int: [-(2 ** 31), 2 ** 31],
  long: [-(2 ** 63), 2 ** 63],
  date: [Date.parse('0000-12-31'), Date.UTC(10_000, 0)],
};

export function fits({ kind }: Pick<Column, 'kind'>, value: number): boolean {
  const [low, high] = LIMITS[kind] ?? [-1e38, 1e38];
  return value > low && value < high && (!(kind in LIMITS) || Number.isInteger(value));
}

/** About `most` ranges. The first and the last are open, so every value is in one whatever the sample missed. */
export function rangesOf(column: Column, most: number, brackets?: number[]): (Range & { label: string })[] {
  const isDate = column.kind === 'date';
  const { point, span, ...scale } = isDate ? dateScale(column, most) : numberScale(column, most, brackets);
  const edges = [...new Set(scale.edges)].filter((edge) => fits(column, edge));
  return [undefined, ...edges].map((from, at) => {
    const to = edges[at];
    if (to === undefined) return from === undefined ? { label: 'any' } : { from, label: `from ${point(from)}` };
    if (from === undefined) return { to, label: `${isDate ? 'before' : 'under'} ${point(to)}` };
    return { from, to, label: span(from, to) };
  });
}

const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 15 });

function numberScale(column: Column, most: number, brackets: number[] | undefined): Scale {
  const edges = brackets?.toSorted((a, b) => a - b) ?? roundEdges(column, most);
  const point = (value: number): string => (Math.abs(value) < 10_000 ? String(value) : short.format(value));
  // Small whole numbers, such as years, are read as holding both ends.
  const isCounted = ['int', 'long'].includes(column.kind) && edges.every((edge) => Math.abs(edge) < 10_000);
  const dash = (edges[0] ?? 0) < 0 ? ' to ' : '–';
  return { edges, point, span: (from, to) => [...new Set([from, isCounted ? to - 1 : to])].map(point).join(dash) };
}

function roundEdges({ low, high, isWhole }: Column, most: number): number[] {
  const rough = Math.max((high - low) / most || 1, isWhole ? 1 : 1e-9, Math.abs(high) / 1e14);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = ([1, 2, 5, 10].find((factor) => factor * power >= rough) ?? 10) * power;
  const first = Math.floor(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 2 }, (_, at) =>
    Number(((first + at) * step).toPrecision(15)),
  );
}

function dateScale({ low, high }: Column, most: number): Scale {
  const [first, last] = [low, high].map((value) => DateTime.fromMillis(value, { zone: 'utc' })) as [DateTime, DateTime];
  const areDays = [low, high].every((value) => value % 86_400_000 === 0);
  const steps = STEPS.filter(([, format]) => format !== TIME || !areDays).flatMap(([unit, format, sizes]) =>
    sizes.map((size) => ({ unit, format, size })),
  );
  const chosen = steps.find(({ unit, size }) => last.diff(first).as(unit) / size < most) ?? steps.at(-1);
  const { unit, format, size } = chosen as (typeof steps)[number];
  // Weeks begin on a Monday, quarters in January, and decades with a year that ends in 0.
  const place = { minute: first.minute, hour: first.hour, day: first.weekday - 1, month: first.month - 1 };
  const start = first.startOf(unit).minus({ [unit]: (unit === 'year' ? first.year : place[unit]) % size });
  const edges = [start.toMillis()];
  while ((edges.at(-1) as number) <= high) edges.push(start.plus({ [unit]: edges.length * size }).toMillis());
  const dates = new Intl.DateTimeFormat('en-GB', { ...format, timeZone: 'UTC' });
  return {
    edges,
    point: (value) => dates.format(value),
    span: (from, to) => dates.formatRange(from, to - 1).replace(/\s*–\s*/, '–'),
  };
}
