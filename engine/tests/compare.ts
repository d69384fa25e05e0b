import { diffArrays } from 'diff';
import { toJson } from '../../core/json.ts';
import { compareNumbers, isNumeric } from '../../core/numbers.ts';
import { type Fields, isFields } from '../../core/records.ts';

/** One way in which what came out is not what was expected. An absent `expected` or `actual` means that there is none. */
export interface Difference {
  /** A sink, `aggregates.<name>`, `rejected` or `filtered`. */
  of: string;
  /** The record's number from 1, among those that came out; or if it did not, among those expected. */
  record?: number;
  /** A path in that record, such as `variants[0].price`. */
  field?: string;
  expected?: unknown;
  actual?: unknown;
}

/** What of an actual record is to be compared with this expected one. */
export type View = (actual: Fields, expected: Fields) => Fields;

/** Lining up two lists takes time by the square of their differences. Past so many, records are compared by position. */
const MOST_EDITS = 200;

/** Compares lists in order, so that one missing or added record is one difference. */
export function compareRecords(of: string, expected: Fields[], actual: Fields[], view: View): Difference[] {
  const within = (wanted: Fields, got: Fields): Iterator<Change> => changes(wanted, view(got, wanted), '');
  const comparator = (wanted: Fields, got: Fields): boolean => within(wanted, got).next().done === true;
  const parts = diffArrays(expected, actual, { comparator, maxEditLength: MOST_EDITS }) ?? [];
  const found: Difference[] = [];
  let [left, right] = [0, 0];
  function pairUp(leftEnd: number, rightEnd: number): void {
    for (; left < leftEnd && right < rightEnd; left++, right++) {
      const own = Iterator.from(within(expected[left] as Fields, actual[right] as Fields));
      for (const change of own) found.push({ of, record: right + 1, ...change });
    }
    for (; left < leftEnd; left++) found.push({ of, record: left + 1, expected: expected[left] });
    for (; right < rightEnd; right++)
      found.push({ of, record: right + 1, actual: view(actual[right] as Fields, actual[right] as Fields) });
  }
  let [leftEnd, rightEnd] = [0, 0];
  for (const { added, removed, count } of parts) {
    if (!added && !removed) pairUp(leftEnd, rightEnd);
    if (!added) leftEnd += count;
    if (!removed) rightEnd += count;
    if (!added && !removed) [left, right] = [leftEnd, rightEnd];
  }
  pairUp(expected.length, actual.length);
  return found;
}

type Change = Pick<Difference, 'field' | 'expected' | 'actual'>;

function* changes(expected: unknown, actual: unknown, field: string): Generator<Change> {
  if (isFields(expected) && isFields(actual)) {
    const own = (record: Fields, name: string): unknown => (Object.hasOwn(record, name) ? record[name] : undefined);
    for (const name of new Set([...Object.keys(expected), ...Object.keys(actual)]))
      yield* changes(own(expected, name), own(actual, name), field ? `${field}.${name}` : name);
  } else if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    for (const [at, item] of expected.entries()) yield* changes(item, actual[at], `${field}[${at}]`);
  } else if (!isSame(expected, actual)) yield { field, expected, actual };
}

const isSame = (a: unknown, b: unknown): boolean =>
  a === b || (isNumeric(a) && isNumeric(b) && compareNumbers(a, b) === 0);

/** A value as a cell of CSV. */
export function asCell(value: unknown): string {
  return typeof value === 'string' ? value : value === undefined || value === null ? '' : toJson(value);
}
