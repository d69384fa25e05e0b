// Which of the cache's files to rewrite, so that they stay few and within the limit.
import type { Uses } from './locations.ts';
import type { Segment } from './segment.ts';

/** So many small files of about one size become one. */
const FAN_IN = 16;
const LARGEST_BYTES = 16 * 1024 * 1024;
/** A file's head goes into the index at once, which holds the thread. */
const MOST_ENTRIES = 32_768;
/** An eviction frees this share of the limit, and no merged file is larger. */
const SLACK = 1 / 32;
/** A file is rewritten only to lose this share of it or more. */
const LEAST_LOSS = 1 / 8;

/** One file replaces these, with their entries that still count and were used after that time. */
export interface Rewrite {
  sources: Segment[];
  usedAfter: number;
}

/** Nothing, if all is well. `segments` are in order. `uses` is slow, and is asked only past the limit. */
export function nextRewrites(segments: Segment[], limit: number, uses: () => Uses[]): Rewrite[] {
  const notes = segments.filter(({ dimensions }) => dimensions === 0);
  const vectors = segments.filter(({ dimensions }) => dimensions > 0);
  // A vector has one latest use, so most of these notes are outdated.
  if (total(notes, 'count') > 2 * total(vectors, 'count'))
    return notes.map((one) => ({ sources: [one], usedAfter: 0 }));
  const excess = total(segments, 'bytes') - limit;
  if (excess > 0) return evictions(vectors, uses(), excess + limit * SLACK);
  const sources = mergeable(segments, Math.min(LARGEST_BYTES, limit * SLACK));
  return sources ? [{ sources, usedAfter: 0 }] : [];
}

/**
 * The longest unused go first, and among equals the newest. So a feed that outgrows the cache keeps its start, where
 * dropping the oldest would lose each vector just before the next run asks for it.
 */
function evictions(segments: Segment[], uses: Uses[], bytes: number): Rewrite[] {
  const bySegment = Map.groupBy(uses, ({ segment }) => segment);
  const candidates = segments.toReversed().map((segment) => {
    const own = bySegment.get(segment.name) ?? [];
    let [lost, usedAfter] = [segment.count - total(own, 'count'), 0];
    for (const { used, count } of own) {
      if (lost < segment.count * LEAST_LOSS) [lost, usedAfter] = [lost + count, used];
    }
    return { sources: [segment], usedAfter, freed: (segment.bytes * lost) / segment.count };
  });
  let left = bytes;
  return candidates
    .sort((a, b) => a.usedAfter - b.usedAfter)
    .filter(({ freed }) => {
      left -= freed;
      return left + freed > 0;
    });
}

/** The oldest files of one size class, once they are many or would make a full one. */
function mergeable(segments: Segment[], largest: number): Segment[] | undefined {
  const share = ({ bytes, count }: Segment): number => Math.max(bytes / largest, count / MOST_ENTRIES);
  const classOf = (one: Segment): string => `${one.dimensions} ${Math.floor(Math.log(one.count) / Math.log(FAN_IN))}`;
  const small = segments.filter((one) => share(one) < 1 / 3);
  for (const alike of Map.groupBy(small, classOf).values()) {
    let filled = 0;
    for (const [at, one] of alike.entries()) {
      filled += share(one);
      if (filled >= 2 / 3 || at + 1 === FAN_IN) return alike.slice(0, at + 1);
    }
  }
  return undefined;
}

function total<Name extends string>(list: Record<Name, number>[], name: Name): number {
  return list.reduce((sum, one) => sum + one[name], 0);
}
