import type { VNode } from 'preact';
import { FACET_VALUES, type Facet, type Filter, isRest, MOST_FACET_VALUES } from '../../explore/api.ts';
import { figure } from '../wording.ts';
import { keyOf, type Toggle } from './search.ts';

/** Said where the counts add up to more than the matches. */
export function Overlap({ counts, found }: { counts: { count: number }[]; found: number }): VNode | null {
  const isOver = counts.reduce((sum, { count }) => sum + count, 0) > found;
  return isOver ? <small class="quiet">A document counts once for each of its values.</small> : null;
}

export function FacetList({
  facet: { field, buckets, hasMore },
  found,
  active,
  toggle,
  limit = FACET_VALUES,
  show,
}: {
  facet: Facet;
  found: number;
  active: Filter[];
  toggle: Toggle;
  limit: number | undefined;
  show(limit: number): void;
}): VNode {
  const canGrow = hasMore && limit < MOST_FACET_VALUES;
  return (
    <section class="facet" aria-label={field}>
      <h2>{field}</h2>
      {buckets.map(({ filter, count }) => (
        <button
          type="button"
          key={keyOf(filter)}
          class={isRest(filter) ? 'rest' : ''}
          title={filter.label}
          aria-pressed={active.some((one) => keyOf(one) === keyOf(filter))}
          style={{ '--share': `${(100 * count) / found}%` }}
          onClick={() => toggle(filter)}
        >
          <span>{filter.label}</span> <b>{figure(count)}</b>
        </button>
      ))}
      {(canGrow || limit > FACET_VALUES) && (
        <button
          type="button"
          key="more"
          class="more"
          onClick={() => show(canGrow ? Math.min(limit * 3, MOST_FACET_VALUES) : FACET_VALUES)}
        >
          {canGrow ? 'More' : 'Fewer'}
        </button>
      )}
      <Overlap counts={buckets} found={found} />
    </section>
  );
}
