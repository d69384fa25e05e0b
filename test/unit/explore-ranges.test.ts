import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { rangesOf } from '../../console/explore/ranges.ts';

const dates = (low, high, most) => rangesOf({ kind: 'date', low: Date.parse(low), high: Date.parse(high) }, most);
const labels = (ranges) => ranges.map(({ label }) => label);

test('a range of several years is named for all of them', () => {
  const timeline = dates('1947-05-01', '2014-02-01', 60);
  expect(timeline.find(({ label }) => label.includes('2009'))).toEqual({
    from: Date.UTC(2008, 0),
    to: Date.UTC(2010, 0),
    label: '2008–2009',
  });
  expect(labels(dates('1947-05-01', '2014-02-01', 7)).slice(0, 3)).toEqual(['before 1940', '1940–1949', '1950–1959']);
  const years = rangesOf({ kind: 'long', low: 1947, high: 2014, isWhole: true }, 20);
  expect(years).toContainEqual({ from: 2005, to: 2010, label: '2005–2009' });
});

test('so is one of several months, days or hours', () => {
  expect(dates('2011-02-10', '2012-06-01', 7)[1].label).toBe('Jan–Mar 2011');
  expect(dates('2011-02-10', '2011-03-10', 7)[1].label).toBe('7–13 Feb 2011');
  expect(dates('2011-02-10', '2011-02-11', 60)[1].label).toBe('10 Feb 2011');
  expect(dates('2011-02-10T01:10Z', '2011-02-10T18:00Z', 7)[1].label).toBe('10 Feb, 00:00–02:59');
});

test('ranges are few, leave no gap and have different names', async () => {
  const time = fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true }).map(Number);
  const columns = fc.oneof(
    fc.tuple(fc.constant('date'), time, time),
    fc.tuple(fc.constant('int'), fc.integer(), fc.integer()),
    fc.tuple(fc.constant('long'), fc.maxSafeInteger(), fc.maxSafeInteger()),
    fc.tuple(fc.constant('double'), ...[0, 1].map(() => fc.double({ noNaN: true, noDefaultInfinity: true }))),
  );
  const property = fc.property(columns, fc.constantFrom(7, 20, 60), ([kind, ...ends], most) => {
    const [low, high] = ends.sort((a, b) => a - b);
    const ranges = rangesOf({ kind, low, high, isWhole: kind !== 'double' }, most);
    expect(ranges.length).toBeLessThanOrEqual(most + 5);
    expect([...ranges.map(({ from }) => from), undefined]).toEqual([undefined, ...ranges.map(({ to }) => to)]);
    expect(ranges.filter(({ from, to }) => from >= to)).toEqual([]);
    expect(new Set(labels(ranges)).size).toBe(ranges.length);
  });
  await fc.assert(property, { seed: 9, numRuns: 100 });
});
