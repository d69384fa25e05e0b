import type { Client } from '../../search/client.ts';
import type { Field, NewField, Schema } from '../../search/schema/schema.ts';
import type { Kind } from '../../search/schema/values.ts';
import { commandsFor } from './commands.ts';
import { objectionTo } from './objections.ts';

export interface Definition {
  name: string;
  type: string;
  multiValued?: boolean;
  stored?: boolean;
  [property: string]: unknown;
}

export interface FieldType {
  name: string;
  class: string;
  multiValued?: boolean;
  [property: string]: unknown;
}

/** As the Schema API gives it. */
interface SchemaDocument {
  version?: number;
  uniqueKey?: string;
  fields: Definition[];
  dynamicFields: Definition[];
  fieldTypes: FieldType[];
  copyFields?: { source: string; dest: string }[];
}

const KINDS: [RegExp, Kind][] = [
  [/^(Str|Text|SortableText|ICUCollation|Collation|DateRange)Field$/, 'text'],
  [/^(IntPoint|TrieInt)Field$/, 'int'],
  [/^(LongPoint|TrieLong)Field$/, 'long'],
  [/^(FloatPoint|TrieFloat)Field$/, 'float'],
  [/^(DoublePoint|TrieDouble)Field$/, 'double'],
  [/^DenseVectorField$/, 'vector'],
  [/^BoolField$/, 'boolean'],
  [/^(DatePoint|TrieDate)Field$/, 'date'],
  [/^(LatLonPointSpatialField|LatLonType)$/, 'location'],
  [/^(SpatialRecursivePrefixTreeFieldType|RptWithGeometrySpatialField)$/, 'shape'],
];

/** A collection's schema at one moment. */
export class SolrSchema implements Schema {
  readonly keepsLists = false;
  readonly document: SchemaDocument;
  private readonly fields: Map<string, Definition>;
  private readonly types: Map<string, FieldType>;
  private readonly sources = new Map<string, string[]>();
  private readonly patterns: Definition[];

  static async load(client: Client, collection: string): Promise<SolrSchema> {
    return new SolrSchema((await client.json<{ schema: SchemaDocument }>({ path: `${collection}/schema` })).schema);
  }

  constructor(document: SchemaDocument) {
    this.document = document;
    this.fields = new Map(document.fields.map((field) => [field.name, field]));
    this.types = new Map(document.fieldTypes.map((type) => [type.name, type]));
    this.patterns = document.dynamicFields.toSorted((a, b) => b.name.length - a.name.length);
  }

  get uniqueKey(): string {
    return this.document.uniqueKey ?? 'id';
  }

  get names(): string[] {
    return [...this.fields.keys()];
  }

  isDynamic(name: string): boolean {
    return this.dynamicField(name) !== undefined;
  }

  /** A child is a document like any other. */
  childPrefix(): string {
    return '';
  }

  withFields(fields: NewField[]): SolrSchema {
    const commands = commandsFor(this, fields, false);
    const { document } = this;
    return new SolrSchema({
      ...document,
      fields: [...document.fields, ...commands['add-field']],
      fieldTypes: [...document.fieldTypes, ...commands['add-field-type']],
    });
  }

  without(names: string[]): SolrSchema {
    const { document } = this;
    return new SolrSchema({ ...document, fields: document.fields.filter(({ name }) => !names.includes(name)) });
  }

  objection(settings: Parameters<Schema['objection']>[0]): string | undefined {
    return objectionTo(this, settings);
  }

  has(name: string): boolean {
    return this.fields.has(name);
  }

  classOf(type: string): string | undefined {
    return this.types.get(type)?.class.replace(/.*\./, '');
  }

  definition(name: string): Definition | undefined {
    return this.fields.get(name) ?? this.dynamicField(name);
  }

  field(name: string): Field | undefined {
    const found = this.definition(name);
    const className = found && this.classOf(found.type);
    // `random_*` is for sorting, and keeps no value that it is given.
    if (!found || !className || (className === 'RandomSortField' && found.name !== name)) return undefined;
    const kind = KINDS.find(([pattern]) => pattern.test(className))?.[1] ?? 'other';
    const { list, stored, indexed, docValues } = this.propertiesOf(found);
    const inPlace = docValues && !stored && !indexed && !list && /(Point|^Trie.*)Field$/.test(className);
    const field: Field = { type: found.type, kind, list, stored, inPlace };
    if (kind === 'vector') field.dimensions = Number(this.types.get(found.type)?.vectorDimension);
    return this.has(name) ? field : { ...field, pattern: found.name };
  }

  /** With what it takes from its type, and Solr's defaults. */
  propertiesOf(definition: Definition): Record<'list' | 'stored' | 'indexed' | 'docValues' | 'returned', boolean> {
    const all: Definition = { ...this.types.get(definition.type), ...definition };
    const className = this.classOf(definition.type) ?? '';
    const byDefault =
      (this.document.version ?? 0) >= 1.7 &&
      /^(\w+Point|Trie\w+|Str|Bool|UUID|Enum|LatLonPointSpatial)Field/.test(className);
    const docValues = Boolean(all.docValues ?? byDefault);
    const stored = all.stored !== false;
    const returned = stored || (docValues && all.useDocValuesAsStored !== false);
    return { list: all.multiValued === true, stored, indexed: all.indexed !== false, docValues, returned };
  }

  /** The names and patterns of the fields that are copied to it. */
  sourcesOf(name: string): string[] {
    return this.sources.getOrInsertComputed(name, () =>
      (this.document.copyFields ?? []).filter(({ dest }) => matches(dest, name)).map(({ source }) => source),
    );
  }

  /** Fields and dynamic fields whose values no search gives back, and that nothing is copied to. */
  unreturned(): Definition[] {
    return [...this.document.fields, ...this.document.dynamicFields].filter((field) => {
      const { name, type } = field;
      const { indexed, docValues, returned } = this.propertiesOf(field);
      const isOwn = /^_\w+_$/.test(name) || this.classOf(type) === 'RandomSortField';
      // Solr's default `*_str` is for the copies that field guessing makes.
      return !returned && !isOwn && name !== '*_str' && (indexed || docValues) && this.sourcesOf(name).length === 0;
    });
  }

  /** The longest that matches. */
  dynamicField(name: string): Definition | undefined {
    return this.patterns.find((pattern) => matches(pattern.name, name));
  }
}

export function matches(pattern: string, name: string): boolean {
  if (!pattern.includes('*')) return pattern === name;
  return pattern.startsWith('*') ? name.endsWith(pattern.slice(1)) : name.startsWith(pattern.slice(0, -1));
}
