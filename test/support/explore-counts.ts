// Works out what Explore should count from the input's records, with no search engine and none of Explore's code.
import { expect } from 'vitest';

/** A dotted name leads into a list of children. */
function valuesOf(record, field: string) {
  const [name, inner] = field.split('.');
  const values = [record[name] ?? []].flat();
  return inner ? values.flatMap((child) => child[inner] ?? []) : values;
}

/** `edge` says which cell an engine gives a point that lies between two. */
function isIn(value, part, edge: 'lower' | 'upper'): boolean {
  if ('value' in part) return String(value) === part.value;
  if ('box' in part) {
    const isBetween = (one, at) =>
      edge === 'lower' ? one > part.box[at] && one <= part.box[at + 2] : one >= part.box[at] && one < part.box[at + 2];
    return value.split(',').map(Number).every(isBetween);
  }
  const number = typeof value === 'string' ? Date.parse(value) : value;
  return number >= (part.from ?? -Infinity) && number < (part.to ?? Infinity);
}

export function passing(records, filters, edge = 'lower') {
  const passes = (record, filter) => {
    const values = valuesOf(record, filter.field);
    const has = (part) => values.some((value) => isIn(value, part, edge));
    if (filter.missing) return values.length === 0;
    return filter.except ? values.length > 0 && !filter.except.some(has) : has(filter);
  };
  return records.filter((record) => filters.every((filter) => passes(record, filter)));
}

/** A chart's or a facet's marks, each with the filters that a click on it adds. */
export const marksOf = ({ buckets }) =>
  buckets.flatMap(
    ({ filter, count, cells }) =>
      cells?.map((cell) => ({ filters: [filter, cell.filter], count: cell.count })) ?? { filters: [filter], count },
  );

/** Each mark has the right count, no match is left out, none with one value is counted twice, and no value is passed over. */
export function expectCounts(explored, matches, edge = 'lower'): void {
  expect(explored.found).toBe(matches.length);
  for (const shown of [...explored.charts, ...explored.facets]) {
    const title = shown.title ?? shown.field;
    const marks = marksOf(shown);
    const members = marks.map(({ filters }) => passing(matches, filters, edge));
    const named = (counts) => marks.map(({ filters }, at) => `${filters.map(({ label }) => label)}: ${counts[at]}`);
    expect(named(marks.map(({ count }) => count)), title).toEqual(named(members.map(({ length }) => length)));
    expect(new Set(members.flat()).size, title).toBe(matches.length);
    const fields = marks[0].filters.map(({ field }) => field);
    if (matches.every((record) => fields.every((field) => valuesOf(record, field).length < 2)))
      expect(members.flat(), title).toHaveLength(matches.length);
    if (shown.kind && shown.kind !== 'bars') continue;
    const [field] = fields;
    const listed = shown.buckets.filter(({ filter }) => 'value' in filter);
    const unlisted = new Set(matches.flatMap((record) => valuesOf(record, field).map(String)));
    for (const { filter } of listed) unlisted.delete(filter.value);
    for (const value of unlisted)
      expect(passing(matches, [{ field, value }]).length, `${title}: ${value}`).toBeLessThanOrEqual(
        listed.at(-1).count,
      );
    if (!shown.kind) expect(shown.hasMore, title).toBe(unlisted.size > 0);
  }
}
