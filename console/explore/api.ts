// What the server and the page say to each other about searches.

import type { Fields } from '../../core/records.ts';
import type { Params } from '../runs/api.ts';

export type Box = [south: number, west: number, north: number, east: number];

/** Dates are milliseconds. A range holds `from` but not `to`. */
export type Range = { from?: number | undefined; to?: number | undefined };

/** Some of the values that a field can have. */
export type Part = { value: string } | { box: Box } | Range;

/** With `except`, a document has a value, and none in those parts. */
export type Test = Part | { except: Part[] } | { missing: true };

export type Filter = { field: string; label: string } & Test;

export interface Search {
  sink?: string | undefined;
  q: string;
  byMeaning?: boolean | undefined;
  filters: Filter[];
  start: number;
  /** How many values to show of a facet, if more than the usual. */
  more?: Record<string, number> | undefined;
}

/** How many of the matches the filter would leave. */
export interface Bucket {
  filter: Filter;
  count: number;
  /** Against the second field. */
  cells?: Bucket[] | undefined;
}

/** Every match is in one of its buckets, and in several only if it has several values. */
export interface Chart {
  kind: 'bars' | 'states' | 'histogram' | 'timeline' | 'cross' | 'map';
  title: string;
  buckets: Bucket[];
  /** The order of a grid's rows. */
  rows?: Filter[] | undefined;
}

export interface Facet {
  field: string;
  buckets: Bucket[];
  hasMore: boolean;
}

/** Pieces of a text. Those at odd indexes matched the query. */
export type Highlighted = string[];

export interface Hit {
  id: string;
  title: Highlighted;
  snippet: Highlighted;
  fields: Fields;
  /** The fields whose number or date was searched for. */
  matched: string[];
  children: Record<string, Fields[]>;
}

export interface Results {
  found: number;
  /** Of the page that is given, which is the last one if a later one was asked for. */
  start: number;
  hits: Hit[];
  facets: Facet[];
  charts: Chart[];
  notices: string[];
  /** Absent where there is no vector to search. */
  meaning?: 'offered' | 'used' | undefined;
}

export interface Explored extends Results {
  sinks: string[];
  sink: string;
  collection: string;
  /** Those of the latest run, which the sink's settings are filled with. Secrets are masked, here and in `collection`. */
  params: Params;
  /** When the figures were asked for, and how long they took. */
  at: string;
  ms: number;
}

export const HITS_PER_PAGE = 10;
export const FACET_VALUES = 8;
export const MOST_FACET_VALUES = 200;

/** Whether it stands for what the other buckets leave. */
export const isRest = (test: Test): boolean => 'except' in test || 'missing' in test;
