import type { Column } from './flatten.ts';
import { describeField, type Field, type Schema } from './schema.ts';
import { CONVERTERS, EXPECTED, type Scalar } from './values.ts';

/** A value that its field would not store unchanged. */
export class Misfit extends Error {
  readonly field: string;

  constructor(field: string, message: string) {
    super(message);
    this.field = field;
  }
}

/** Writes flattened records as JSON documents. */
export class Serializer {
  private readonly key: string;
  private readonly keyField: Field | undefined;
  private readonly opening: string;
  private readonly convertId: (value: Scalar) => string | undefined;

  private readonly keepsLists: boolean;

  /** `prefix` is set for child documents: see `Schema.childPrefix`. */
  constructor(schema: Schema, prefix = '') {
    this.key = prefix + schema.uniqueKey;
    this.keepsLists = schema.keepsLists;
    this.keyField = schema.field(this.key);
    this.opening = `{${JSON.stringify(schema.uniqueKey)}:`;
    this.convertId = CONVERTERS[this.keyField?.kind ?? 'text'];
  }

  /** The document, short of its closing brace; undefined if the schema lacks one of its fields. Throws a Misfit. */
  serialize(id: string, columns: Column[]): string | undefined {
    const key = this.convertId(id);
    // An id that only converts, as 7.0 does to 7, would be one id to the engine and two to us.
    if (key === undefined || (key[0] !== '"' && key !== id)) throw misfit(this.key, this.keyField as Field, id);
    let json = this.opening + key;
    for (const column of columns) {
      const { field, values, count } = column;
      if (!field) return undefined;
      if (column.name === this.key) {
        if (count > 1 || String(values[0]) !== id) this.refuseKey(id, values[0] as Scalar);
      } else if (field.kind === 'vector') {
        json += column.opening + vectorOf(column, field);
      } else if (count === 1 && !(this.keepsLists && column.listed)) {
        json += column.opening + converted(column, values[0] as Scalar);
      } else if (field.list || field.kind === 'other' || count === 1) {
        json += `${column.opening}[${converted(column, values[0] as Scalar)}`;
        for (let i = 1; i < count; i++) json += `,${converted(column, values[i] as Scalar)}`;
        json += ']';
      } else {
        const holds = field.kind === 'location' ? `one of ${EXPECTED.location}` : 'one value';
        throw new Misfit(
          column.name,
          `The field ${column.name} (${describeField(field)}) holds ${holds}, and the record has a list of ${count}.`,
        );
      }
    }
    return json;
  }

  private refuseKey(id: string, own: Scalar): never {
    throw new Misfit(
      this.key,
      `The collection's unique key is ${this.key}, which is ${shown(own)} here, but the pipeline's id is ${shown(id)}. Set id: r.${this.key}.`,
    );
  }
}

function vectorOf(column: Column, field: Field): string {
  const { name, values, count } = column;
  if (count === (field.dimensions ?? count)) return `[${values.slice(0, count).map((one) => converted(column, one))}]`;
  throw new Misfit(
    name,
    `The field ${name} holds vectors of ${field.dimensions} numbers, and the record has ${count}. To change the model, use mode: rebuild or another field.`,
  );
}

function converted(column: Column, value: Scalar): string {
  const json = column.convert(value);
  if (json !== undefined) return json;
  const field = column.field as Field;
  const declaration = `fields: { ${column.name}: ${field.list ? `[${field.kind}]` : field.kind} }`;
  const advice =
    column.convertDeclared(value) && ` To store it as ${column.convertDeclared(value)}, set ${declaration}.`;
  throw misfit(column.name, field, value, advice);
}

function misfit(name: string, field: Field, value: Scalar, advice = ''): Misfit {
  const holds = `holds ${EXPECTED[field.kind]}`;
  return new Misfit(
    name,
    `The field ${name} (${describeField(field)}) ${holds}, and would not keep ${shown(value)} as it is.${advice}`,
  );
}

function shown(value: Scalar): string {
  return typeof value === 'string' ? JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value) : `${value}`;
}
