import type { RenderFunction } from '@observablehq/plot';
import type { Chart, Filter } from '../../explore/api.ts';
import { figure } from '../wording.ts';
import { keyOf, type Toggle } from './search.ts';

/** One mark of a chart. */
export interface Datum {
  filters: Filter[];
  count: number;
}

const STEPS: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

export const dataOf = ({ buckets }: Chart): Datum[] =>
  buckets.flatMap(
    ({ filter, count, cells }) =>
      cells?.map((cell) => ({ filters: [filter, cell.filter], count: cell.count })) ?? { filters: [filter], count },
  );

export const nameOf = ({ filters, count }: Datum): string =>
  `${filters.map(({ label }) => label).join(', ')}: ${figure(count)}`;

/** Makes each mark a button. A chart is one stop for Tab, and the arrow keys move within it. */
export function pickable(
  data: Datum[],
  pick: Toggle,
): { title(_: unknown, at: number): string; render: RenderFunction } {
  const render: RenderFunction = (index, scales, values, dimensions, context, next) => {
    const group = next?.(index, scales, values, dimensions, context) ?? null;
    const marks = [...(group?.children ?? [])] as (SVGElement & { __data__: number })[];
    for (const [at, mark] of marks.entries()) {
      const datum = data[mark.__data__] as Datum;
      mark.setAttribute('role', 'button');
      mark.setAttribute('aria-label', nameOf(datum));
      mark.dataset.key = datum.filters.map(keyOf).join();
      mark.tabIndex = at === 0 ? 0 : -1;
      mark.addEventListener('focus', () => {
        for (const one of marks) one.tabIndex = one === mark ? 0 : -1;
      });
      mark.onclick = () => pick(...datum.filters);
      mark.onkeydown = (event) => {
        const step = STEPS[event.key];
        if (step) marks.at((at + step) % marks.length)?.focus();
        else if (event.key === 'Enter' || event.key === ' ') pick(...datum.filters);
        else return;
        event.preventDefault();
      };
    }
    return group;
  };
  return { title: (_, at) => nameOf(data[at] as Datum), render };
}
