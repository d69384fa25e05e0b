import type { Generation } from '../../search/driver.ts';
import type { Field, NewField, Schema } from '../../search/schema/schema.ts';
import type { Kind } from '../../search/schema/values.ts';
import type { SearchSettings } from '../../search/settings.ts';
import { definitionOf } from './definitions.ts';
import { type DynamicTemplate, matches } from './templates.ts';

export interface Property {
  /** Absent for a plain object. */
  type?: string;
  properties?: Record<string, Property>;
  enabled?: boolean;
  format?: string;
  [parameter: string]: unknown;
}

/** What Penstock notes in an index that it creates. */
export interface Origin extends Partial<Omit<Generation, 'name'>> {
  index?: string;
  /** Its mapping is Penstock's, and no copy of a user's. */
  ours?: boolean;
}

export interface Mappings extends Property {
  _source?: { enabled?: boolean; includes?: string[]; excludes?: string[] };
  _routing?: { required?: boolean };
  _meta?: { penstock?: Origin };
  dynamic_templates?: Record<string, DynamicTemplate>[];
}

/** The names of Penstock's own fields. */
export const HIDDEN = '_penstock_*';

/** `_source` keeps a number's digits, however few of them its type searches by. Other types are left to OpenSearch. */
const KINDS: [RegExp, Kind][] = [
  [/^(text|match_only_text|search_as_you_type|keyword|constant_keyword|wildcard)$/, 'text'],
  [/^(integer|short|byte)$/, 'int'],
  [/^(long|unsigned_long)$/, 'long'],
  [/^(double|float|half_float|scaled_float)$/, 'double'],
  [/^boolean$/, 'boolean'],
  [/^date$/, 'date'],
  [/^geo_point$/, 'location'],
];
/** Types whose values are objects that have no mapping of their own. */
const OPAQUE = /^(flat_object|flattened|rank_features|join|completion|percolator|(geo_|xy_)?shape|\w+_range)$/;
/** OpenSearch's own fields. */
const RESERVED =
  /^_(id|index|source|routing|version|seq_no|primary_term|field_names|ignored|nested_path|feature|doc_count|data_stream_timestamp|recovery_source|tombstone|_soft_deletes)$/;
const MOST_LEVELS = 20;

const isObject = (property: Property | undefined): boolean =>
  property !== undefined && (property.type ?? 'object') === 'object';
const isOpaque = ({ type = '', enabled }: Property): boolean => enabled === false || OPAQUE.test(type);

function kindOf({ type = '', format = 'date_optional_time' }: Property): Kind {
  const takesIso = /(^|\|)(strict_)?date_optional_time/.test(format);
  return (takesIso && KINDS.find(([types]) => types.test(type))?.[1]) || 'other';
}

/** An index's mapping, by dotted names. */
export class Mapping implements Schema {
  readonly uniqueKey = 'id';
  readonly keepsLists = true;
  readonly names: string[];
  readonly mappings: Mappings;
  private readonly properties = new Map<string, Property>();

  constructor(mappings: Mappings) {
    this.mappings = mappings;
    this.list(mappings, '');
    this.names = [...this.properties.keys()].filter((name) => !isObject(this.properties.get(name)));
  }

  has(name: string): boolean {
    return this.field(name) !== undefined;
  }

  field(name: string): Field | undefined {
    const property = this.opaqueAround(name) ?? this.properties.get(name);
    if (!property || (isObject(property) && !isOpaque(property))) return undefined;
    const stored = this.keeps(name);
    // An update rebuilds a document from `_source`, so it leaves a mark that is in there.
    const inPlace = stored && this.keeps('_penstock_mark_');
    return {
      type: property.type ?? 'object',
      kind: isOpaque(property) ? 'object' : kindOf(property),
      list: true,
      stored,
      inPlace,
    };
  }

  property(name: string): Property | undefined {
    return this.properties.get(name);
  }

  /** A dynamic template is only asked once the values are known. */
  isDynamic(): boolean {
    return false;
  }

  childPrefix(list: string): string {
    return `${list}.`;
  }

  /** A dot makes an object of what stands before it, and one name cannot be both an object and a value. */
  nameOf(wanted: string): string {
    const [first = '', ...rest] = wanted.replace(/^\.|\.$|\.(?=\.)/g, '_').split('.');
    let name = RESERVED.test(first) ? `${first}_original` : first;
    for (const [level, part] of rest.entries())
      name += (level + 1 >= MOST_LEVELS || this.holdsValues(name) ? '_' : '.') + part;
    while (isObject(this.properties.get(name)) && !this.has(name)) name += '_value';
    return name;
  }

  /** Whether the mapping looks into objects under this name, so that `a.b` and `{ a: { b } }` mean the same. */
  isPlainObject(name: string): boolean {
    const property = this.properties.get(name);
    return property === undefined || (isObject(property) && !this.has(name));
  }

  isNested(name: string): boolean {
    return this.properties.get(name)?.type === 'nested';
  }

  withFields(fields: NewField[]): Mapping {
    const mappings = structuredClone(this.mappings);
    const grown = new Mapping(mappings);
    grown.add(fields);
    return new Mapping(mappings);
  }

  without(names: string[]): Mapping {
    const copy = new Mapping(structuredClone(this.mappings));
    for (const name of names) {
      const dot = name.lastIndexOf('.');
      delete (dot < 0 ? copy.mappings : copy.properties.get(name.slice(0, dot)))?.properties?.[name.slice(dot + 1)];
    }
    return new Mapping(copy.mappings);
  }

  /** Why `_source` may lack some of what a document was sent with, if so. */
  get gap(): string | undefined {
    const { enabled, includes = [], excludes = [] } = this.mappings._source ?? {};
    if (enabled === false) return 'its mapping turns _source off';
    if (includes.length > 0) return `its mapping keeps only ${includes.join(', ')} in _source`;
    const left = excludes.filter((pattern) => pattern !== HIDDEN);
    return left.length > 0 ? `its mapping leaves ${left.join(', ')} out of _source` : undefined;
  }

  objection({ mode, children }: Pick<SearchSettings, 'mode' | 'children'>): string | undefined {
    if (mode === 'update' && this.gap)
      return `${this.gap}, so mode: update would lose fields. Load an index that keeps its whole _source`;
    const list = Object.keys(children).find((name) => this.properties.has(name) && !this.isNested(name));
    return list && mode !== 'rebuild'
      ? `${list} is not mapped as nested, so its children's fields would run together. Use mode: rebuild, or a new index`
      : undefined;
  }

  private list({ properties = {} }: Property, prefix: string): void {
    for (const [key, property] of Object.entries(properties)) {
      this.properties.set(prefix + key, property);
      this.list(property, `${prefix}${key}.`);
    }
  }

  /** The shorter name comes first, so that of `a` and `a.b` it is the one that keeps its name. */
  private add(fields: NewField[]): void {
    for (const field of fields.toSorted((one, other) => one.name.length - other.name.length)) {
      const name = this.nameOf(field.name);
      if (this.has(name)) continue;
      const parts = name.split('.');
      let parent: Property = this.mappings;
      for (const [level, part] of parts.entries()) {
        const path = parts.slice(0, level + 1).join('.');
        const property = this.properties.get(path) ?? (path === name ? definitionOf(field, this.mappings) : {});
        parent.properties = { ...parent.properties, [part]: property };
        this.properties.set(path, property);
        parent = property;
      }
    }
  }

  private holdsValues(name: string): boolean {
    const property = this.properties.get(name);
    return property !== undefined && !isObject(property) && property.type !== 'nested' && !isOpaque(property);
  }

  private opaqueAround(name: string): Property | undefined {
    for (let dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
      const property = this.properties.get(name.slice(0, dot));
      if (!property || isOpaque(property)) return property;
    }
    return undefined;
  }

  private keeps(name: string): boolean {
    const { enabled = true, includes = [], excludes = [] } = this.mappings._source ?? {};
    const covers = (pattern: string): boolean => matches(pattern, name) || matches(`${pattern}.*`, name);
    return enabled && (includes.length === 0 || includes.some(covers)) && !excludes.some(covers);
  }
}
