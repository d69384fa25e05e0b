import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Explored, type Filter, HITS_PER_PAGE } from '../../explore/api.ts';
import { linkTo } from '../address.ts';
import { useFocus } from '../focus.ts';
import { Awaited, Empty, Notices, Pager, Problem } from '../parts.tsx';
import { about, useAnswer } from '../requests.ts';
import { counted, moment, pairs } from '../wording.ts';
import { Drawing } from './drawing.tsx';
import { FacetList } from './facets.tsx';
import { Result } from './result.tsx';
import { keyOf, useSearch } from './search.ts';

const REFRESH_MS = 3000;
const OLD_AFTER_MS = 10_000;

/** Whether no newer answer has come for a while. */
function useIsOld(at: string | undefined): boolean {
  const [old, setOld] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setOld(at), OLD_AFTER_MS);
    return () => clearTimeout(timer);
  }, [at]);
  return old === at;
}

function chipText(filter: Filter): string {
  const values = 'except' in filter ? [filter.except].flat().flatMap((part) => Object(part).value ?? []) : [];
  if (values.length === 0) return filter.label;
  return `not ${values.slice(0, 2).join(', ')}${values.length > 2 ? ` or ${values.length - 2} more` : ''}`;
}

export function Explore({ name }: { name: string }): VNode {
  const { search, change, toggle } = useSearch(name);
  const [more, setMore] = useState<Record<string, number>>({});
  // A query by meaning may cost a call to a model, so it waits for a longer pause in the typing.
  const delay = search.q ? (search.byMeaning ? 400 : 120) : 0;
  const { data, error, stale, again } = useAnswer<Explored>(
    about(name, '/explore'),
    { ...search, more },
    { every: REFRESH_MS, delay },
  );
  const isOld = useIsOld(data?.at) || error !== undefined;
  const [box, focusNext] = useFocus();
  const rescue = (): void =>
    [...(box.current?.querySelectorAll<HTMLElement>('search input, .chips button') ?? [])].at(-1)?.focus();
  // An answer may take away the control that had the focus, which then goes to the newest filter.
  const focused = useRef<Element | null>(null);
  focused.current = document.activeElement;
  useLayoutEffect(() => {
    if (document.activeElement !== document.body || focused.current === document.body) return;
    if (focused.current?.isConnected) (focused.current as HTMLElement).focus();
    else rescue();
  });

  if (!data) return <Awaited what="the collection" error={error} again={again} />;
  if (data.sinks.length === 0 && !error) {
    return (
      <Empty title="No collection to explore">
        Add a Solr or OpenSearch sink in the <a href={linkTo(name, 'build')}>builder</a>, and its documents show here.
      </Empty>
    );
  }
  const isBare = search.q === '' && search.filters.length === 0;
  return (
    <div aria-busy={stale} class={isOld ? 'explorer old' : 'explorer'} ref={box}>
      <search>
        <input
          type="search"
          aria-label="Search"
          placeholder={`Search ${data.collection}`}
          maxLength={1000}
          value={search.q}
          onInput={({ currentTarget }) => change({ q: currentTarget.value })}
        />
        {data.meaning && (
          <select
            aria-label="Search by"
            value={search.byMeaning ? 'meaning' : 'words'}
            onChange={({ currentTarget }) => change({ byMeaning: currentTarget.value === 'meaning' })}
          >
            <option value="words">by words</option>
            <option value="meaning">by meaning</option>
          </select>
        )}
        {data.sinks.length > 1 && (
          <select
            aria-label="Sink"
            value={data.sinks.find((sink) => sink === search.sink) ?? data.sinks[0]}
            onChange={({ currentTarget }) => change({ sink: currentTarget.value, filters: [] })}
          >
            {data.sinks.map((sink) => (
              <option key={sink}>{sink}</option>
            ))}
          </select>
        )}
      </search>
      <div class="chips">
        <strong role="status">
          {counted(data.found, 'document')}
          {data.meaning === 'used' && ', the nearest in meaning'}
        </strong>
        {pairs(data.params) && (
          <span class="quiet">
            in {data.collection}, as last run with <code>{pairs(data.params)}</code>
          </span>
        )}
        {isOld ? (
          <span class="badge paused">Out of date: as of {moment(data.at)}</span>
        ) : (
          <span class="quiet">{data.ms} ms</span>
        )}
        {search.filters.map((filter) => (
          <button
            type="button"
            key={keyOf(filter)}
            aria-label={`Remove the filter ${filter.field}: ${chipText(filter)}`}
            onClick={() => {
              toggle(filter);
              focusNext('.chips button', 'search input');
            }}
          >
            {filter.field}: <b>{chipText(filter)}</b> ×
          </button>
        ))}
      </div>
      <Problem text={error} />
      <Notices all={data.notices} />
      {data.found > 0 ? (
        <div class="explore">
          <aside class="panel" aria-label="Facets">
            {data.facets.map((facet) => (
              <FacetList
                key={facet.field}
                facet={facet}
                found={data.found}
                active={search.filters}
                toggle={toggle}
                limit={Object.hasOwn(more, facet.field) ? more[facet.field] : undefined}
                show={(limit) => setMore({ ...more, [facet.field]: limit })}
              />
            ))}
          </aside>
          <div class={search.q && data.charts.length > 0 ? 'searching' : ''}>
            <div class="charts">
              {data.charts.map((chart, at) => (
                <Drawing
                  key={`${at} ${chart.title}`}
                  chart={chart}
                  found={data.found}
                  toggle={toggle}
                  rescue={rescue}
                />
              ))}
            </div>
            <section class="panel" aria-label="Results">
              {data.hits.map((hit) => (
                <Result key={hit.id} {...hit} />
              ))}
              <Pager start={data.start} size={HITS_PER_PAGE} total={data.found} go={(start) => change({ start })} />
            </section>
          </div>
        </div>
      ) : error ? null : isBare ? (
        <Empty title={`Nothing in ${data.collection} yet`}>
          <a href={linkTo(name)}>Start the pipeline</a>, and its documents show here as they arrive.
        </Empty>
      ) : (
        <Empty title="Nothing matches">Try other words, or remove a filter.</Empty>
      )}
    </div>
  );
}
