// What Explore needs of a search engine. All choices are made above it.

import type { Kind } from '../../connectors/sinks/search/schema/values.ts';
import type { Fields } from '../../core/records.ts';
import type { Box, Test } from './api.ts';

export interface Field {
  /** A child's has its list's name before it: `variants.color`. */
  name: string;
  /** Set if the field is that of the children in this list. */
  list: string | undefined;
  /** A label is kept whole, prose by word, and a title both ways. */
  kind: Exclude<Kind, 'text'> | 'label' | 'title' | 'prose';
  /** The engine's name for where its whole values are. */
  path: string;
  /** And for where its words are. */
  searched: string[];
}

/** A parent meets a condition on its children's field if one of them does. It has no value if none has one. */
export interface Condition {
  field: Field;
  test: Test;
}

/** A document has the word if a text has one of its spellings, or if it meets one of the conditions. */
export interface Word {
  spellings: string[];
  conditions: Condition[];
}

/** The parents that meet all of this. */
export interface Match {
  conditions: Condition[];
  /** They have all the words, or else a value that is the `whole` text. */
  text?: { words: Word[]; fields: Field[]; whole: Condition[] };
  /** They are among these, and come in this order. */
  ids?: string[];
}

export interface Question {
  start: number;
  rows: number;
  /** Where to mark the words, with `MARK` before and after each. */
  marked: Field[];
  /** Each counts the matches that meet each condition `across`, and among those each condition `down`. */
  tallies: { across: Condition[]; down: Condition[] }[];
  /** Each counts the matches in the geohash cells of this length within the box. */
  maps: { field: Field; box: Box; length: number }[];
}

export interface Answer {
  found: number;
  hits: { id: string; document: Fields; marked: Record<string, string[]> }[];
  tallies: { count: number; down: number[] }[][];
  /** Without the empty cells. */
  maps: { box: Box; count: number }[][];
}

/** An index with the fields that it has now. Documents have dotted names, and their children in lists. */
export interface Index {
  /** Changes whenever its fields or its documents do. */
  readonly version: string;
  readonly isEmpty: boolean;
  readonly uniqueKey: string;
  /** The fields that are declared by name, as `field` takes them. */
  readonly names: string[];
  /** Its kind is `other` if the engine cannot look for its values. */
  field(name: string, list?: string): Field | undefined;
  /** Parents from all over the index. */
  sample(size: number, conditions: Condition[]): Promise<Fields[]>;
  /** Some children of each list, each in a parent of its own. Absent if the engine declares the children's fields. */
  sampleChildren?(size: number): Promise<Fields[]>;
  /** A field's values among the matches, the commonest first. */
  commonest(match: Match, field: Field, limit: number): Promise<string[]>;
  /** All its figures are exact and of one moment. Every shard answers, or it fails. */
  ask(match: Match, question: Question): Promise<Answer>;
  /** The ids of the nearest parents, in order. Absent if the engine keeps no vectors. */
  nearest?(field: Field, vector: number[], count: number): Promise<string[]>;
}

/** Undefined only if the engine itself says that there is no such index. */
export type OpenIndex = () => Promise<Index | undefined>;

/** A character for private use, so that no markup ever comes from an engine. */
export const MARK = '\uE5C1';
export const SNIPPET_CHARACTERS = 240;
export const TIMEOUT_MS = 30_000;
/** How many values more than are wanted each shard names, since its commonest are not the whole index's. */
export const SHARD_MARGIN = 1000;

/** Engines' boxes hold their edges, and a cell holds only two of its four. This is less than they tell apart. */
export const HAIR = 1e-9;

/** The width and height of a geohash cell, in degrees. */
export const cellSize = (length: number): [number, number] => [
  360 / 2 ** Math.ceil(2.5 * length),
  180 / 2 ** Math.floor(2.5 * length),
];
