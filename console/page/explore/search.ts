// The search lives in the address, so that a reload, Back and a link all keep it.

import { useEffect, useRef, useState } from 'preact/hooks';
import { type Filter, HITS_PER_PAGE, type Search } from '../../explore/api.ts';
import { linkTo } from '../address.ts';

export type Toggle = (...filters: Filter[]) => void;

/** The same for filters that leave the same documents. */
export const keyOf = (filter: Filter): string => JSON.stringify({ ...filter, label: undefined });

/** An address may have been cut short. What the page does not read of a filter, the server checks. */
function filtersIn(text: string): Filter[] {
  try {
    return JSON.parse(text).filter((one: Filter) => typeof one.field === 'string' && typeof one.label === 'string');
  } catch {
    return [];
  }
}

function fromAddress(): Search {
  const { sink, q = '', by, filters = '', page } = Object.fromEntries(new URLSearchParams(location.hash.split('?')[1]));
  const start = /^[1-9]\d{0,8}$/.test(page ?? '') ? (Number(page) - 1) * HITS_PER_PAGE : 0;
  return { sink, q, byMeaning: by === 'meaning', filters: filtersIn(filters), start };
}

function addressOf(name: string, { sink, q, byMeaning, filters, start }: Search): string {
  return linkTo(name, 'explore', {
    sink,
    q,
    by: byMeaning ? 'meaning' : '',
    filters: filters.length > 0 ? JSON.stringify(filters) : '',
    page: start > 0 ? String(start / HITS_PER_PAGE + 1) : '',
  });
}

/** Each change goes back to the first page, and is a step for Back. A stretch of typing is one step. */
export function useSearch(name: string): { search: Search; change(to: Partial<Search>): void; toggle: Toggle } {
  const [search, setSearch] = useState(fromAddress);
  const wasTyping = useRef(false);
  useEffect(() => {
    const update = (): void => {
      wasTyping.current = false;
      setSearch(fromAddress());
    };
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  function change(to: Partial<Search>): void {
    const address = addressOf(name, { ...fromAddress(), start: 0, ...to });
    history[wasTyping.current && 'q' in to ? 'replaceState' : 'pushState'](null, '', address);
    wasTyping.current = 'q' in to;
    setSearch(fromAddress());
  }
  function toggle(...picked: Filter[]): void {
    const { filters } = fromAddress();
    const others = filters.filter((one) => !picked.map(keyOf).includes(keyOf(one)));
    change({ filters: filters.length - others.length === picked.length ? others : [...others, ...picked] });
  }
  return { search, change, toggle };
}
