import { describe, expect, it } from 'vitest';
import { jsonLines } from '../support/cli.ts';
import { previewOf } from '../support/preview.ts';

const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const through = (settings, body, count = 10) =>
  previewOf(
    { steps: [{ script: { module: 's.js', ...settings } }] },
    { 'in/a.jsonl': jsonLines(upTo(count).map((n) => ({ n }))), 's.js': body },
  );

describe('a script with batch', () => {
  it('is given lists, with the meta of each record', async () => {
    const body = 'export default (all, { meta }) => all.map((r, at) => ({ size: all.length, id: meta[at].recordId }))';
    const { sent } = await through({ batch: 4 }, body);
    expect(sent.map(({ record }) => record.size)).toEqual([4, 4, 4, 4, 4, 4, 4, 4, 2, 2]);
    expect(sent.map(({ record }) => record.id)).toEqual(sent.map(({ recordId }) => recordId));
  });

  it('may filter, split, or return some of the records that it was given in any order', async () => {
    const mapped = await through({ batch: 4 }, 'export default (all) => all.map((r) => r.n % 2 ? null : [r, r])');
    expect(mapped.counts).toEqual({ read: 10, expanded: 5, delivered: 10, filtered: 5, rejected: 0 });
    const picked = await through({ batch: 4 }, 'export default (all) => all.filter((r) => r.n > 6).reverse()');
    expect([picked.records, picked.counts.filtered]).toEqual([[{ n: 7 }, { n: 8 }, { n: 9 }], 7]);
  });

  it('rejects only the record that makes it throw, and the others are as they were', async () => {
    const body =
      'export default async (all) => all.map((r) => { if (r.n++ === 5) throw new Error("five"); return r; })';
    const { records, rejects } = await through({ batch: 8 }, body);
    expect(records.map(({ n }) => n)).toEqual([1, 2, 3, 4, 5, 7, 8, 9, 10]);
    expect(rejects).toMatchObject([{ line: 6, reason: 'five' }]);
  });

  it('fails the run if its list cannot be matched to the records', async () => {
    await expect(through({ batch: 4 }, 'export default () => [{}]')).rejects.toThrow(
      's.js was given 4 records and returned a list of 1',
    );
  });
});

it('a script with concurrency has so many calls under way, and keeps the order', async () => {
  const body = `let running = 0;
    export default async (r) => {
      const seen = ++running;
      await new Promise((go) => setTimeout(go, (r.n * 7) % 5));
      running--;
      return { ...r, seen };
    }`;
  const { records } = await through({ concurrency: 3 }, body, 30);
  expect(records.map(({ n }) => n)).toEqual(upTo(30));
  expect(Math.max(...records.map(({ seen }) => seen))).toBe(3);
});

it('a transient failure is no reject, where a network error that the script leaves unmarked is one', async () => {
  const throwing = (marks) => `export default async () => { throw Object.assign(new Error('busy'), ${marks}); }`;
  const once = `let calls = 0; ${throwing('{ transient: true }').replace('() => {', '(r) => { if (calls++) return r;')}`;
  expect((await through({}, once)).counts).toMatchObject({ delivered: 10, rejected: 0 });
  expect((await through({}, throwing("{ code: 'ECONNRESET' }"))).counts.rejected).toBe(10);
});
