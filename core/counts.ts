import type { Share } from './settings.ts';

/** The ledger: `read + expanded = delivered + filtered + rejected`. */
export type Counts = { read: number; expanded: number; delivered: number; filtered: number; rejected: number };

/** The records that matched no row, by the place in the file of each lookup that had some. */
export type Misses = Record<string, number>;

export function noCounts(): Counts {
  return { read: 0, expanded: 0, delivered: 0, filtered: 0, rejected: 0 };
}

/** Adds figures of the same name. */
export function plus<T extends { [K in keyof T]: number }>(a: T, b: Partial<T>): T {
  const names = Object.keys(a) as (keyof T)[];
  return Object.fromEntries(names.map((name) => [name, a[name] + (b[name] ?? 0)])) as T;
}

export function minus<T extends { [K in keyof T]: number }>(a: T, b: Partial<T> = {}): T {
  return plus(a, Object.fromEntries(Object.entries(b).map(([name, count]) => [name, -Number(count)])) as T);
}

/** Adds figures, of which either may have names that the other lacks. */
export function plusByName(a: Record<string, number> = {}, b: Record<string, number> = {}): Record<string, number> {
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((name) => [name, (a[name] ?? 0) + (b[name] ?? 0)]));
}

export function plusEach(a: number[], b: number[]): number[] {
  return b.map((count, at) => count + (a[at] ?? 0));
}

export function exceeds(count: number, total: number, limit: Share): boolean {
  return count > ('count' in limit ? limit.count : (total * limit.percent) / 100);
}

export function shareText(share: Share): string {
  return 'count' in share ? String(share.count) : `${share.percent}%`;
}

/**
 * Why the rejects fail the run, if they do. A share is judged only once the input has `ended`. Of a run that read
 * `changesOnly`, the rows that it left out were delivered before.
 */
export function tooManyRejects(
  counts: Counts,
  max: Share | undefined,
  ended: boolean,
  changesOnly = false,
): string | undefined {
  const { rejected, delivered } = counts;
  const total = counts.read + counts.expanded;
  const figures = `${rejected} of ${total} records were rejected`;
  if (max !== undefined) {
    if (!(ended || 'count' in max) || !exceeds(rejected, total, max)) return undefined;
    return `${figures}, more than rejects.max (${shareText(max)}).`;
  }
  if (!ended || rejected === 0) return undefined;
  if (delivered === 0 && !changesOnly) return `${figures}, and none was delivered.`;
  return rejected > 10 && exceeds(rejected, total, { percent: 5 })
    ? `${figures}, more than 5%. Set rejects.max to allow it.`
    : undefined;
}
