import type { Field, Schema } from './schema.ts';
import { CONVERTERS, nearestDouble, type Scalar, trueOrFalse, wholeMilliseconds } from './values.ts';

/** Where a field's type comes from. */
export interface Typing {
  /** The `fields` setting has it. */
  declared: boolean;
  /** A dynamic field that its name matches was nobody's choice. */
  unchosen: boolean;
  /** See `Naming`. */
  fresh: boolean;
  /** It is to hold a vector, if the schema does not say otherwise. */
  vector: boolean;
}

/** One of the index's fields, and what the record at hand has for it. */
export class Column {
  readonly name: string;
  /** Opens the field in a JSON document. */
  readonly opening: string;
  /** Undefined if the schema lacks it. */
  readonly field: Field | undefined;
  /** The dynamic field that it matches, where that is only a hint at its type. */
  readonly hint: Field | undefined;
  readonly vector: boolean;
  readonly convert: (value: Scalar) => string | undefined;
  /** What it would take if `fields` declared its type. */
  readonly convertDeclared: (value: Scalar) => string | undefined;
  /** Only the first `count` are the record's. */
  readonly values: Scalar[] = [];
  count = 0;
  /** The values came from an array, though there may be only one. */
  listed = false;
  /** Which record and which of its paths filled it last. */
  turn = 0;
  path: { dotted: string } | undefined;

  /** `name` opens with `prefix`, which a child document leaves out. */
  constructor(name: string, prefix: string, schema: Schema, { declared, unchosen, fresh, vector }: Typing) {
    const found = schema.field(name);
    const field =
      vector && found?.pattern && found.kind !== 'vector' && (fresh || unchosen || declared) ? undefined : found;
    const kind = field?.kind ?? 'other';
    const mayAlter = kind !== 'text' || !field?.stored;
    this.name = name;
    this.opening = `,${JSON.stringify(name.slice(prefix.length))}:`;
    this.vector = vector;
    this.hint = field?.pattern && kind !== 'vector' && (fresh || (unchosen && mayAlter)) ? field : undefined;
    this.field = this.hint ? undefined : field;
    this.convertDeclared = kind === 'double' ? nearestDouble : kind === 'date' ? wholeMilliseconds : CONVERTERS[kind];
    const byName = (unchosen || this.hint) && schema.isDynamic(name);
    this.convert = declared ? this.convertDeclared : byName && kind === 'boolean' ? trueOrFalse : CONVERTERS[kind];
  }
}
