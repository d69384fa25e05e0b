import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import {
  type Chart,
  type Explored,
  type Filter,
  HITS_PER_PAGE,
  type Highlighted,
  type Hit,
  type Search,
} from '../../explore/api.ts';
import { linkTo } from '../address.ts';
import { useFocus } from '../focus.ts';
import { Awaited, Empty, Notices, Pager, Problem } from '../parts.tsx';
import { about, useAnswer } from '../requests.ts';
import { counted, figure, textOf } from '../wording.ts';

type Toggle = (...filters: Filter[]) => void;

const same = (a: Filter, b: Filter): boolean => JSON.stringify(a) === JSON.stringify(b);

export function Explore({ name }: { name: string }): VNode {
  const [search, setSearch] = useState<Search>({ q: '', filters: [], start: 0 });
  const { data, error, stale, again } = useAnswer<Explored>(about(name, '/explore'), search, {
    every: 3000,
    delay: search.q ? 120 : 0,
  });
  const [box, focusNext] = useFocus();
  if (!data) return <Awaited what="the collection" error={error} again={again} />;
  if (data.sinks.length === 0) {
    return (
      <Empty title="No collection to explore">
        Add a Solr sink in the <a href={linkTo(name, 'build')}>builder</a>, and its documents show here.
      </Empty>
    );
  }
  const isActive = (filter: Filter): boolean => search.filters.some((one) => same(one, filter));
  const toggle: Toggle = (...picked) =>
    setSearch((now) => {
      const others = now.filters.filter((one) => !picked.some((filter) => same(one, filter)));
      return {
        ...now,
        start: 0,
        filters: now.filters.length - others.length === picked.length ? others : [...others, ...picked],
      };
    });
  const isBare = search.q === '' && search.filters.length === 0;
  if (isBare && data.found === 0 && !stale && data.sinks.length === 1 && !error) {
    return (
      <Empty title={`Nothing in ${data.collection} yet`}>
        <a href={linkTo(name)}>Start the pipeline</a>, and its documents show here as they arrive.
      </Empty>
    );
  }
  return (
    <div aria-busy={stale} ref={box}>
      <search>
        <input
          type="search"
          aria-label="Search"
          placeholder={`Search ${data.collection}`}
          onInput={({ currentTarget }) => setSearch({ ...search, q: currentTarget.value, start: 0 })}
        />
        {data.sinks.length > 1 && (
          <select
            aria-label="Sink"
            value={data.sink}
            onChange={({ currentTarget }) => setSearch({ ...search, sink: currentTarget.value, filters: [], start: 0 })}
          >
            {data.sinks.map((sink) => (
              <option key={sink}>{sink}</option>
            ))}
          </select>
        )}
      </search>
      <div class="chips">
        <strong role="status">{counted(data.found, 'document')}</strong>
        <span class="quiet">{data.ms} ms</span>
        {search.filters.map((filter) => (
          <button
            type="button"
            key={JSON.stringify(filter)}
            aria-label={`Remove the filter ${filter.field}: ${filter.label}`}
            onClick={() => {
              toggle(filter);
              focusNext('.chips button', 'search input');
            }}
          >
            {filter.field}: <b>{filter.label}</b> ×
          </button>
        ))}
      </div>
      <Problem text={error} />
      <Notices all={data.notices} />
      {data.found === 0 ? (
        <Empty title="Nothing matches">Try other words, or remove a filter.</Empty>
      ) : (
        <div class="explore">
          <aside class="panel" aria-label="Facets">
            {data.facets
              .filter(({ buckets }) => buckets.length > 0)
              .map(({ field, buckets }) => (
                <section key={field} class="facet" aria-label={field}>
                  <h2>{field}</h2>
                  {buckets.map(({ filter, count }) => (
                    <button
                      type="button"
                      key={filter.label}
                      aria-pressed={isActive(filter)}
                      style={{ '--share': `${(100 * count) / data.found}%` }}
                      onClick={() => toggle(filter)}
                    >
                      <span>{filter.label}</span> <b>{figure(count)}</b>
                    </button>
                  ))}
                </section>
              ))}
          </aside>
          <div class={search.q && data.charts.length > 0 ? 'searching' : ''}>
            <div class="charts">
              {data.charts.map((chart) => (
                <Drawing key={chart.title} chart={chart} toggle={toggle} />
              ))}
            </div>
            <section class="panel" aria-label="Results">
              {data.hits.map((hit) => (
                <Result key={hit.id} {...hit} />
              ))}
              <Pager
                start={search.start}
                size={HITS_PER_PAGE}
                total={data.found}
                go={(start) => setSearch({ ...search, start })}
              />
            </section>
          </div>
        </div>
      )}
    </div>
  );
}

function Drawing({ chart, toggle }: { chart: Chart; toggle: Toggle }): VNode {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = box.current as HTMLDivElement;
    let width = 0;
    const observer = new ResizeObserver(async () => {
      if (element.clientWidth === width || element.clientWidth === 0) return;
      width = element.clientWidth;
      const drawn = await (await import('./plots.ts')).draw(chart, width, toggle);
      const focused = element.contains(document.activeElement);
      element.replaceChildren(drawn);
      if (focused) element.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [JSON.stringify(chart)]);
  return (
    <figure class="panel" aria-label={chart.title}>
      <figcaption>{chart.title}</figcaption>
      <div ref={box} />
    </figure>
  );
}

function Marked({ pieces }: { pieces: Highlighted }): VNode {
  return <>{pieces.map((piece, at) => (at % 2 ? <mark key={at}>{piece}</mark> : piece))}</>;
}

function Result({ title, snippet, fields }: Hit): VNode {
  const short = Object.entries(fields).filter(
    ([, value]) => textOf(value).length <= 24 && textOf(value) !== title.join(''),
  );
  return (
    <details class="hit">
      <summary>
        <strong>
          <Marked pieces={title} />
        </strong>
        {snippet.length > 0 && (
          <span>
            <Marked pieces={snippet} />
          </span>
        )}
        <small>
          {short.slice(0, 7).map(([field, value]) => (
            <span key={field}>
              {field} <b>{textOf(value).replace('T00:00:00Z', '')}</b>
            </span>
          ))}
        </small>
      </summary>
      <pre>{JSON.stringify(fields, null, 2)}</pre>
    </details>
  );
}
