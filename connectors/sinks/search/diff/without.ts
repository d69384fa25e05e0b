import type { Schema } from '../schema/schema.ts';

/** The schema less these fields, until `withFields` gives them again. */
export function without(schema: Schema, names: string[]): Schema {
  if (names.length === 0) return schema;
  return {
    uniqueKey: schema.uniqueKey,
    keepsLists: schema.keepsLists,
    names: schema.names.filter((name) => !names.includes(name)),
    has: (name) => !names.includes(name) && schema.has(name),
    field: (name) => (names.includes(name) ? undefined : schema.field(name)),
    isDynamic: (name) => schema.isDynamic(name),
    childPrefix: (list) => schema.childPrefix(list),
    objection: (settings) => schema.objection(settings),
    withFields: (fields) =>
      without(
        schema.withFields(fields),
        names.filter((name) => !fields.some((field) => field.name === name)),
      ),
  };
}
