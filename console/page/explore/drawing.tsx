import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { type Chart, isRest } from '../../explore/api.ts';
import { figure } from '../wording.ts';
import { Overlap } from './facets.tsx';
import { dataOf, nameOf } from './picking.ts';
import { keyOf, type Toggle } from './search.ts';

/** Puts the new drawing in, with the focus on the mark that had it, or else on its first. Says if that failed. */
function replace(box: HTMLElement, drawn: Element): boolean {
  const focused = box.querySelector<SVGElement>(':focus');
  box.replaceChildren(drawn);
  const marks = [...box.querySelectorAll<SVGElement>('[role=button]')];
  if (focused) (marks.find(({ dataset }) => dataset.key === focused.dataset.key) ?? marks[0])?.focus();
  return focused !== null && marks.length === 0;
}

export function Drawing({
  chart,
  found,
  toggle,
  rescue,
}: {
  chart: Chart;
  found: number;
  toggle: Toggle;
  /** Called if the mark that had the focus went, and left no other. */
  rescue(): void;
}): VNode {
  const box = useRef<HTMLDivElement>(null);
  // What is on no scale or map stands under it.
  const apart = ['bars', 'cross'].includes(chart.kind) ? [] : chart.buckets.filter(({ filter }) => isRest(filter));
  useEffect(() => {
    const element = box.current as HTMLDivElement;
    const buckets = chart.buckets.filter((bucket) => !apart.includes(bucket));
    let width = 0;
    const observer = new ResizeObserver(async () => {
      if (element.clientWidth === width || element.clientWidth === 0) return;
      const own = element.clientWidth;
      width = own;
      const drawn = await (await import('./plots.ts')).draw({ ...chart, buckets }, own, toggle);
      // A later drawing may have overtaken this one.
      if (width === own && replace(element, drawn)) rescue();
    });
    observer.observe(element);
    return () => {
      width = -1;
      observer.disconnect();
    };
  }, [JSON.stringify(chart)]);
  return (
    <figure class="panel" aria-label={chart.title}>
      <figcaption>{chart.title}</figcaption>
      <div ref={box} />
      <footer>
        {apart.map(({ filter, count }) => (
          <button
            type="button"
            key={keyOf(filter)}
            class="rest"
            aria-label={nameOf({ filters: [filter], count })}
            onClick={() => toggle(filter)}
          >
            {filter.label} <b>{figure(count)}</b>
          </button>
        ))}
        <Overlap counts={dataOf(chart)} found={found} />
      </footer>
    </figure>
  );
}
