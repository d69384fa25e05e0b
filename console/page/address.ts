// A view's address is `#/PIPELINE/VIEW?QUERY`.

import { useEffect, useState } from 'preact/hooks';

export type Query = Record<string, string | undefined>;

interface Address {
  name: string | undefined;
  view: string | undefined;
  query: Query;
}

/** With its `?`, and without what is empty. */
export function queryText(query: Query): string {
  const given = new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => !!pair[1]));
  return given.size > 0 ? `?${given}` : '';
}

export function linkTo(pipeline: string, view = '', query: Query = {}): string {
  return `#/${encodeURIComponent(pipeline)}/${view}${queryText(query)}`;
}

export function useAddress(): Address {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = (): void => setHash(location.hash);
    update();
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  const [path = '', query] = hash.split('?');
  const [, name, view] = path.split('/').map(decodeURIComponent);
  return { name, view, query: Object.fromEntries(new URLSearchParams(query)) };
}
