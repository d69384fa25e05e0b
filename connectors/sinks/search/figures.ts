import type { SinkFigures } from '../../../core/sink.ts';
import type { Progress } from './plan.ts';

/** What writers with these states have done. `removed` is how many of their deletes met a document, where that is known. */
export function figuresOf(states: (Progress | undefined)[], accepted: number, removed?: number): SinkFigures {
  const total = (figure: 'unchanged' | 'present' | 'superseded' | 'deletes' | 'skipped'): number =>
    states.reduce((sum, state) => sum + (state?.[figure] ?? 0), 0);
  const deleted = removed ?? total('deletes');
  const unchanged = total('unchanged') + total('present') + total('skipped') + total('deletes') - deleted;
  const duplicates = total('superseded');
  return { written: accepted - unchanged - duplicates - deleted, unchanged, deleted, duplicates };
}
