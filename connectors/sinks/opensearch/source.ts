// Penstock sends `{ "a.b": 1 }`. Others may have sent `{ a: { b: 1 } }`, which OpenSearch indexes alike and keeps apart.
import { type Fields, isFields } from '../../../core/records.ts';
import type { Mapping } from './schema/mapping.ts';

/** A document, as a search or a get gives it. */
export interface Held {
  _id: string;
  _seq_no: number;
  _primary_term: number;
  _source?: Fields;
  /** The hidden fields that were asked for. */
  fields?: Record<string, string[]>;
}

/** An index that Penstock did not create has the hidden fields in `_source` too. */
export function visibleIn({ _source = {} }: Held): Fields {
  return Object.fromEntries(Object.entries(_source).filter(([name]) => !name.startsWith('_penstock_')));
}

/** Under the names that Penstock sends them by. */
export function fieldsOf(document: Held, mapping: Mapping): Fields {
  const hidden = Object.entries(document.fields ?? {}).map(([name, all]) => [name, all.length > 1 ? all : all[0]]);
  return { ...flatten(visibleIn(document), mapping), ...Object.fromEntries(hidden) };
}

function flatten(source: Fields, mapping: Mapping, list = ''): Fields {
  const fields = new Map<string, unknown>();
  const visit = (name: string, value: unknown, listed: boolean): void => {
    const path = list + name;
    if (value === null) return;
    if (Array.isArray(value) && [value].flat(Infinity).some(isFields) && mapping.isPlainObject(path)) {
      for (const one of value) visit(name, one, true);
    } else if (isFields(value) && mapping.isPlainObject(path)) {
      for (const [key, inner] of Object.entries(value)) visit(`${name}.${key}`, inner, listed);
    } else if (mapping.isNested(path)) {
      const children = [value].flat().filter(isFields);
      fields.set(name, [
        ...[fields.get(name) ?? []].flat(),
        ...children.map((one) => flatten(one, mapping, `${path}.`)),
      ]);
    } else if (fields.has(name)) {
      const before = fields.get(name);
      const all = Array.isArray(before) ? before : [before];
      for (const one of [value].flat()) all.push(one);
      fields.set(name, all);
    } else {
      fields.set(name, listed || Array.isArray(value) ? [value].flat() : value);
    }
  };
  for (const [key, value] of Object.entries(source)) visit(key, value, false);
  return Object.fromEntries(fields);
}

/** Sets a field, or with null removes it, in whichever way `_source` spells it. Objects keep their shape. */
export function setField(source: Fields, name: string, value: unknown): void {
  remove(source, name, value === null);
  if (value !== null) put(source, name, value);
}

function put(object: Fields, name: string, value: unknown): void {
  for (const [key, rest] of splits(object, name)) {
    const inner = object[key];
    if (isFields(inner)) return void put(inner, rest, value);
  }
  Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true });
}

/** With `prunes`, an object that this empties goes too. */
function remove(object: Fields, name: string, prunes: boolean): void {
  delete object[name];
  for (const [key, rest] of splits(object, name)) {
    const inner = object[key];
    const objects = [inner].flat(Infinity).filter(isFields);
    for (const one of objects) remove(one, rest, prunes);
    const isEmptied = objects.length > 0 && objects.every((one) => Object.keys(one).length === 0);
    if (isEmptied && (prunes || Array.isArray(inner))) delete object[key];
  }
}

/** The object's keys that a dotted name opens with, each with the rest of the name. */
function* splits(object: Fields, name: string): Iterable<[string, string]> {
  for (let dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
    if (Object.hasOwn(object, name.slice(0, dot))) yield [name.slice(0, dot), name.slice(dot + 1)];
  }
}
