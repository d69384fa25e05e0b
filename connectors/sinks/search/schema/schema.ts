import type { Declared, SearchSettings } from '../settings.ts';
import type { Kind } from './values.ts';

export interface Field {
  /** The engine's name for its type. */
  type: string;
  kind: Kind;
  /** It takes several values. */
  list: boolean;
  stored: boolean;
  /** The engine can update it and leave the rest of the document, the mark included, as it is. */
  inPlace: boolean;
  /** Set if the name only matches a dynamic field. */
  pattern?: string;
  /** Of a vector. */
  dimensions?: number;
}

/** A field that the schema should have. */
export interface NewField {
  name: string;
  /**
   * `title` is short text: searched by word, and sorted and faceted whole. `dynamic` keeps the type that its name matches.
   * `children` is a list of child documents.
   */
  type: Declared['type'] | 'title' | 'dynamic' | 'children';
  list: boolean;
  /** Set for Penstock's own fields, which no search returns or looks in. */
  hidden?: boolean;
  /** Of a vector. */
  dimensions?: number | undefined;
}

/** An index's fields at one moment. */
export interface Schema {
  /** The field that takes the pipeline's id. */
  readonly uniqueKey: string;
  /** Those that are declared by name. */
  readonly names: readonly string[];
  /** The engine gives a document back as it was sent, so a list of one must be sent as a list. */
  readonly keepsLists: boolean;
  /** Whether it is declared by name. */
  has(name: string): boolean;
  /** The field of this name, else the dynamic field that matches it. */
  field(name: string): Field | undefined;
  /** Whether a dynamic field matches the name, declared or not. */
  isDynamic(name: string): boolean;
  /** What stands before a field's name in the schema, if it is that of a child document in this list. */
  childPrefix(list: string): string;
  /** Set if the engine refuses some names: the name to use for this one. */
  nameOf?(name: string): string;
  /** The schema as it would be with these fields. */
  withFields(fields: NewField[]): Schema;
  /** And without these. */
  without(names: string[]): Schema;
  /** Why a run with these settings must not write to it: an update would lose a field, say. It names the fix. */
  objection(settings: Pick<SearchSettings, 'mode' | 'children'>): string | undefined;
}

/** For messages: `pint, by the dynamic field *_i`. */
export function describeField({ type, pattern }: Field): string {
  return pattern ? `${type}, by the dynamic field ${pattern}` : type;
}
