import { isNumeric } from '../../../../core/numbers.ts';
import { copyOf, type Fields, isFields } from '../../../../core/records.ts';
import { Serializer } from './document.ts';
import { type Column, Flattener, fieldName, isAbsent, type Naming, recordOf } from './flatten.ts';
import type { Schema } from './schema.ts';

interface ChildList {
  name: string;
  /** The field that tells its children apart. */
  key: string;
  flattener: Flattener;
  serializer: Serializer;
}

const MOST_PATHS = 20_000;

/** Makes a document of a record, with its child documents. */
export class Encoder {
  readonly schema: Schema;
  private readonly naming: Naming;
  private readonly flattener: Flattener;
  private readonly serializer: Serializer;
  private readonly lists: ChildList[];
  private readonly copies: boolean;
  private readonly below = new Map<string, string[]>();

  /** With `copies`, the records were read from an index, and each child's key is its whole id. */
  constructor(schema: Schema, naming: Naming, copies = false) {
    this.schema = schema;
    this.naming = naming;
    this.copies = copies;
    this.flattener = new Flattener(schema, naming);
    this.serializer = new Serializer(schema);
    this.lists = Object.entries(naming.children ?? {}).map(([name, key]) => ({
      name,
      key,
      flattener: new Flattener(schema, naming, name),
      serializer: new Serializer(schema, schema.childPrefix(name)),
    }));
  }

  /** The record's own columns, good until the next call. */
  flatten(record: Fields, id?: string): Column[] {
    return this.flattener.flatten(record, id);
  }

  /** Shows the columns of the record, and then those of each child, with their document's id and serializer. */
  visit(record: Fields, id: string, see: (columns: Column[], id: string, serializer: Serializer) => void): void {
    see(this.flatten(record, id), id, this.serializer);
    for (const list of this.lists) {
      for (const [childId, child] of this.childrenOf(record, id, list))
        see(list.flattener.flatten(child, childId), childId, list.serializer);
    }
  }

  /** The document, short of its closing brace; undefined if the schema lacks one of its fields. Throws for a reject. */
  serialize(record: Fields, id: string, columns = this.flatten(record, id)): string | undefined {
    let json = this.serializer.serialize(id, columns);
    for (const list of this.lists) {
      const children: string[] = [];
      for (const [childId, child] of this.childrenOf(record, id, list)) {
        const open = list.serializer.serialize(childId, list.flattener.flatten(child, childId));
        if (open === undefined) json = undefined;
        children.push(`${open}}`);
      }
      if (json !== undefined && children.length > 0) json += `,"${list.name}":[${children}]`;
    }
    return json;
  }

  /** A copy that outlasts the record, and makes the same document. */
  keep(record: Fields, columns: Column[]): Fields {
    const kept = recordOf(columns);
    for (const { name } of this.lists) kept[name] = copyOf(record[name]);
    return kept;
  }

  /**
   * For an update: JSON members that remove the fields which the record names and gives no value. A null or a list
   * stands for all that lies below it, so that no part of an old list of objects stays beside the new one.
   */
  removals(record: Fields, columns: Column[]): string {
    const names = new Set<string>();
    const walk = (fields: Fields, above: string): void => {
      for (const key in fields) {
        const value = fields[key];
        if (value === undefined) continue;
        const isEmpty = isAbsent(value) || (Array.isArray(value) && value.every(isAbsent));
        if (!above && this.lists.some(({ name }) => name === key)) {
          if (isEmpty) names.add(key);
        } else if (isEmpty || Array.isArray(value)) for (const name of this.namesAt(above + key)) names.add(name);
        else if (
          isFields(value) &&
          typeof value.toJSON !== 'function' &&
          this.schema.field(above + key)?.kind !== 'object'
        )
          walk(value, `${above}${key}.`);
      }
    };
    walk(record, '');
    if (names.size === 0) return '';
    for (const { name } of columns) names.delete(name);
    names.delete(this.schema.uniqueKey);
    return [...names].map((name) => `,${JSON.stringify(name)}:null`).join('');
  }

  private namesAt(dotted: string): string[] {
    if (this.below.size > MOST_PATHS) this.below.clear();
    return this.below.getOrInsertComputed(dotted, () => {
      const name = fieldName(dotted, this.schema, this.naming.ascii);
      // Where the name is an object's, a value has another.
      const above = fieldName(`${dotted}.x`, this.schema, this.naming.ascii).replace(/\.x$/, '');
      const inside = this.schema.names.filter((other) => other.startsWith(`${name}.`) || other.startsWith(`${above}.`));
      return inside.length > 0 && !this.schema.field(name) ? inside : [name, ...inside];
    });
  }

  /** A child's id is made of its key, and not of its place, so it stays the same when the list changes. */
  private childrenOf(record: Fields, id: string, { name, key }: ChildList): Map<string, Fields> {
    const children = new Map<string, Fields>();
    for (const child of Object.hasOwn(record, name) ? [record[name]].flat() : []) {
      if (isAbsent(child)) continue;
      if (!isFields(child)) throw new Error(`${name} must be a list of objects, since children names it.`);
      const own = child[key];
      if (!(isNumeric(own) || typeof own === 'boolean' || (typeof own === 'string' && own.trim() !== '')))
        throw new Error(`One of ${name} has no ${key}, which children needs to tell them apart.`);
      const childId = this.copies ? String(own) : `${id}/${name}/${own}`;
      if (children.has(childId))
        throw new Error(
          `Two of ${name} have the ${key} ${JSON.stringify(String(own).slice(0, 60))}. Set children to a field that tells them apart.`,
        );
      children.set(childId, child);
    }
    return children;
  }
}
