// What all inputs of the builder share.

import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { JsonSchema } from '../../../engine/pipeline/json-schema.ts';
import type { Edit, Mistake } from '../../builder/api.ts';
import type { Path, Tree } from '../../tree.ts';

export interface Editing {
  change(edit: Edit): void;
  /** A map's keys in the file's order, which an object does not keep for those like `2024`. */
  keysAt(path: Path): string[];
  /** Those that are due to be shown. */
  mistakes: Mistake[];
  /** Tells whether an input holds a name that cannot be taken. */
  setRefused(isRefused: boolean): void;
}

export interface Props {
  schema: JsonSchema;
  path: Path;
  value: Tree | undefined;
  label: string;
  /** An emptied input removes the key. */
  optional?: boolean | undefined;
}

export const EditingContext = createContext<Editing | undefined>(undefined);

export const useEditing = (): Editing => useContext(EditingContext) as Editing;

export const isWithin = (path: Path, outer: Path): boolean => outer.every((part, depth) => path[depth] === part);

export const typeOf = ({ type }: JsonSchema): string | undefined => [type].flat()[0];

export const kindsOf = ({ oneOf }: JsonSchema): string[] => oneOf?.flatMap(({ required }) => required ?? []) ?? [];

export const wordsOf = (schema: JsonSchema): string[] | undefined =>
  typeOf(schema) === 'boolean' ? ['true', 'false'] : schema.anyOf?.[0]?.enum?.map(String);

/** The least that a new value of this schema holds. */
export function starter(schema: JsonSchema): Tree {
  const [first] = schema.anyOf ?? [];
  if (first) return first.enum ? String(first.enum[0]) : starter(first);
  if (typeOf(schema) !== 'object') return typeOf(schema) === 'array' ? [] : (wordsOf(schema)?.[0] ?? '');
  const keys = [...kindsOf(schema).slice(0, 1), ...(schema.required ?? [])];
  return Object.fromEntries(keys.map((key) => [key, starter(schema.properties?.[key] ?? {})]));
}

export function freeName(taken: string[], stem: string): string {
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}${number}`;
  return name;
}
