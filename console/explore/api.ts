// What the server and the page say to each other about searches.

import type { Fields } from '../../core/records.ts';

/** Dates are milliseconds. A range holds `from` but not `to`. A box is south, west, north, east. */
export type Filter = { field: string; label: string } & (
  | { value: string }
  | { from?: number | undefined; to?: number | undefined }
  | { box: [number, number, number, number] }
);

export interface Search {
  sink?: string | undefined;
  q: string;
  filters: Filter[];
  start: number;
}

export interface Bucket {
  filter: Filter;
  count: number;
  /** Against the second field. */
  cells?: Bucket[];
}

export interface Chart {
  kind: 'bars' | 'states' | 'histogram' | 'timeline' | 'cross' | 'map';
  title: string;
  buckets: Bucket[];
}

/** Pieces of a text. Those at odd indexes matched the query. */
export type Highlighted = string[];

export interface Hit {
  id: string;
  title: Highlighted;
  snippet: Highlighted;
  fields: Fields;
}

export interface Explored {
  sinks: string[];
  sink: string;
  collection: string;
  found: number;
  ms: number;
  hits: Hit[];
  facets: { field: string; buckets: Bucket[] }[];
  charts: Chart[];
  notices: string[];
}

export const HITS_PER_PAGE = 10;
