import type { Filter, Part } from './api.ts';
import { rangesOf } from './ranges.ts';
import { STATES } from './states.ts';
import type { Column } from './survey.ts';

/** A way to part documents by one field, which leaves none out. */
export interface Axis {
  column: Column;
  /** How many of the field's commonest values it needs to know. */
  limit: number;
  filters(commonest: string[]): Filter[];
}

/** The documents whose values are all outside these parts, and those that have none. */
export function restOf({ name: field }: Column, except: Part[] | undefined, label = 'other'): Filter[] {
  return [...(except ? [{ field, label, except }] : []), { field, label: 'no value', missing: true }];
}

function ofValues(column: Column, values: string[]): Filter[] {
  const parts = values.map((value) => ({ value }));
  const filters = parts.map(({ value }) => ({ field: column.name, label: value || '""', value }));
  return [...filters, ...restOf(column, parts)];
}

/** With `order`, the values stand in that order, and not by their counts. */
export function valuesAxis(column: Column, limit: number, order?: (a: string, b: string) => number): Axis {
  const filters = (commonest: string[]): Filter[] => {
    const values = commonest.slice(0, limit);
    return ofValues(column, order ? values.sort(order) : values);
  };
  return { column, limit, filters };
}

export const statesAxis = (column: Column): Axis => ({ column, limit: 0, filters: () => ofValues(column, STATES) });

export function rangeAxis(column: Column, most: number, brackets?: number[]): Axis {
  const ranges = rangesOf(column, most, brackets).map((range) => ({ field: column.name, ...range }));
  return { column, limit: 0, filters: () => [...ranges, ...restOf(column, undefined)] };
}
