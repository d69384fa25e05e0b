// What the console's server and its page say to each other.

import type { Account, Listing, ScheduleState } from '../core/account.ts';
import type { Fields, Reject } from '../core/records.ts';
import type { JsonSchema } from '../engine/pipeline/json-schema.ts';

/** A pipeline file's values: texts, lists and maps. */
export type Tree = string | Tree[] | { [key: string]: Tree };
export type Path = (string | number)[];

export interface Listed {
  name: string;
  file: string;
  tree: Tree;
  valid: boolean;
  /** The open run that matters most, or else the latest. */
  last: Account | undefined;
  outstandingRejects: number;
}

export interface Overview extends Listing {
  file: string;
  tree: Tree;
  /** Why it cannot run as it stands. */
  problem: string | undefined;
  schedule: ScheduleState | undefined;
}

export type Action = 'start' | 'pause' | 'resume' | 'cancel' | 'replay' | 'schedule' | 'unschedule';

/** Sets a value, or with none removes it; renames a key; or moves a list's element. */
export type Edit = { path: Path; value?: Tree } | { path: Path; rename: string } | { path: Path; move: number };

/** Edits to the file whose hash is `base`. The page never holds the file itself, which may have secrets in it. */
export interface Changes {
  base?: string;
  edits: Edit[];
}

/** Stands for a secret that is typed into the file. */
export const MASK = '••••••';

/** Saving a mask, or a part of one, would destroy the secret behind it. */
export function maskProblem(value: Tree): string | undefined {
  return JSON.stringify(value).includes(MASK.slice(0, 2))
    ? 'This setting holds a secret that the console does not show. Type all of it anew, with ${env.NAME} for the secret.'
    : undefined;
}

export interface Draft {
  base: string;
  tree: Tree;
  /** Absent if the file is not YAML, in which case it cannot be edited here. */
  text: string | undefined;
  problem: string | undefined;
  /** Set if the file has plug-ins, which the general schema lacks. */
  schema?: JsonSchema | undefined;
}

export interface Sampled {
  records: Fields[];
  filtered: number;
  rejects: { line: number; reason: string }[];
}

export interface Samples {
  /** What leaves the source, and then each step. */
  stages: Sampled[];
  sinks: Record<string, Sampled>;
  notices: string[];
}

export interface RejectsPage {
  run: string | undefined;
  total: number;
  /** Why they cannot be replayed. */
  barred: string | undefined;
  groups: { stage: string; reason: string; count: number }[];
  /** One page of the chosen group. */
  rejects: Reject[];
}

export const REJECTS_PER_PAGE = 25;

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
