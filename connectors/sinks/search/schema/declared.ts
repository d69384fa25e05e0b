import type { Declared } from '../settings.ts';
import { fieldName, type Naming } from './flatten.ts';
import { describeField, type NewField, type Schema } from './schema.ts';
import type { Kind } from './values.ts';

const SATISFIED_BY: Record<Declared['type'], Kind[]> = {
  text: ['text'],
  string: ['text'],
  long: ['long', 'int'],
  double: ['double', 'float'],
  boolean: ['boolean'],
  date: ['date'],
  location: ['location', 'shape'],
  vector: ['vector'],
};

export interface Conflict {
  field: NewField;
  /** The name only matches a dynamic field, so it can still be declared if no document uses it. */
  dynamic: boolean;
  message: string;
}

/** Compares the `fields` setting with a schema. A vector is never `missing`: only a record tells its dimensions. */
export function compareDeclared(
  declared: Record<string, Declared>,
  schema: Schema,
  naming: Naming,
): { missing: NewField[]; conflicts: Conflict[] } {
  const missing: NewField[] = [];
  const conflicts: Conflict[] = [];
  for (const [path, { type, list }] of Object.entries(declared)) {
    const field = { name: fieldName(path, schema, naming.ascii), type, list };
    const existing = schema.field(field.name);
    if (!existing || (existing.pattern && naming.fresh)) {
      if (type !== 'vector') missing.push(field);
    } else if (!SATISFIED_BY[type].includes(existing.kind) || (list && !existing.list)) {
      const has = `${existing.list ? 'a list of' : 'a single'} ${describeField(existing)}`;
      const message = `fields declares ${path} as ${list ? `[${type}]` : type}, but in the index it is ${has}`;
      conflicts.push({ field, dynamic: existing.pattern !== undefined, message });
    }
  }
  return { missing, conflicts };
}
