import type { VNode } from 'preact';
import type { Counts } from '../../../core/counts.ts';
import { figure } from '../wording.ts';

export const LEDGER = ['read', 'expanded', 'delivered', 'filtered', 'rejected'] as const;

/** `rejects` is the address at which they can be seen. */
export function Ledger({ counts, rejects }: { counts: Counts & { discarded?: number }; rejects?: string }): VNode {
  const lines = [...LEDGER, 'discarded' as const].map((line) => [line, counts[line] ?? 0] as const);
  return (
    <dl class="ledger">
      {lines
        .filter(([line, count]) => count > 0 || !['expanded', 'discarded'].includes(line))
        .map(([line, count]) => (
          <div key={line} data-line={line}>
            <dt>{line}</dt>
            <dd>
              {line === 'rejected' && count > 0 && rejects ? <a href={rejects}>{figure(count)}</a> : figure(count)}
            </dd>
          </div>
        ))}
    </dl>
  );
}
