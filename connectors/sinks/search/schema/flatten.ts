import { ExactNumber } from '../../../../core/numbers.ts';
import { copyOf, type Fields, isFields } from '../../../../core/records.ts';
import { Column } from './column.ts';
import { commandCheck, refuseUpdate } from './commands.ts';
import type { Schema } from './schema.ts';
import type { Scalar } from './values.ts';

export type { Column };

export interface Naming {
  /** The collection's update chain rewrites every other character in a field's name, as Solr's default one does. */
  ascii: boolean;
  /** Nothing is indexed yet, so a dynamic field is a hint at a type, and binds no name. */
  fresh: boolean;
  /** Penstock created the collection, so nobody chose its dynamic fields. */
  ours?: boolean;
  /** The keys of the `fields` setting. A plan of version 0.1 lacks them. */
  declared?: string[] | undefined;
  /** See `SearchSettings`. */
  cutsTimes?: boolean | undefined;
  vectors?: string[] | undefined;
  children?: Record<string, string> | undefined;
}

/** A place in the records, such as `author.name`. Remembering them spares building names for each record. */
interface Path {
  dotted: string;
  /** Undefined for a field that is left out. */
  column: Column | undefined;
  /** It is the unique key, and a value other than the document's id is kept as `OWN_ID`. */
  isId: boolean;
  /** A list of child documents, which are flattened one by one. */
  isChildren: boolean;
  /** An object here is a point. */
  spatial: boolean;
  refuseCommand: ReturnType<typeof commandCheck>;
  children: Map<string, Path>;
}

/** Solr's own bookkeeping and ours, which records exported from another index may carry. */
const LEFT_OUT = /^_(version|root|nest_path|nest_parent|penstock_\w+)_$/;
const MOST_PATHS = 20_000;

/** Holds a record's `id` field where the pipeline's id is another. */
export const OWN_ID = 'id_original';

/** The name under which the index holds a path. */
export function fieldName(dotted: string, schema: Schema, ascii: boolean): string {
  if (!ascii && schema.has(dotted)) return dotted;
  const name = dotted.replace(ascii ? /[^\w.-]/gu : /[^\p{L}\p{M}\p{N}_.-]/gu, '_') || '_';
  const allowed = schema.nameOf?.(name) ?? name;
  return LEFT_OUT.test(allowed) ? allowed.slice(0, -1) : allowed;
}

/** Turns nested records into flat fields: dotted names, and a list for whatever lies inside an array. */
export class Flattener {
  private readonly schema: Schema;
  private readonly naming: Naming;
  private readonly declared: Set<string>;
  private readonly columns = new Map<string, Column>();
  private readonly top = new Map<string, Path>();
  private paths = 0;
  private turn = 0;
  private id: string | undefined;
  private filled: Column[] = [];

  private readonly vectors: Set<string>;
  private readonly isChild: boolean;
  private readonly prefix: string;

  /** With `list`, it is for the child documents of that name. */
  constructor(schema: Schema, naming: Naming, list?: string) {
    this.schema = schema;
    this.naming = naming;
    this.isChild = list !== undefined;
    this.prefix = list === undefined ? '' : schema.childPrefix(list);
    this.vectors = new Set(naming.vectors?.map((path) => fieldName(path, schema, naming.ascii)));
    this.declared = new Set(naming.declared?.map((path) => fieldName(path, schema, naming.ascii)));
  }

  /** The columns that have values, good until the next call. Null and empty text are no values. */
  flatten(record: Fields, id?: string): Column[] {
    if (this.paths > MOST_PATHS) {
      this.columns.clear();
      this.top.clear();
      this.paths = 0;
    }
    this.turn++;
    this.id = id;
    this.filled = [];
    this.object(record, undefined, false);
    return this.filled;
  }

  private object(record: Fields, parent: Path | undefined, listed: boolean): void {
    const known = parent ? parent.children : this.top;
    for (const key in record) {
      const value = record[key];
      if (isAbsent(value)) continue;
      const path = known.get(key) ?? this.discover(key, parent);
      if (path.isChildren) continue;
      path.refuseCommand?.(value, record);
      if (typeof value === 'object' && !parent && !this.isChild) refuseUpdate(key, value);
      this.value(value, path, listed);
    }
  }

  private value(value: unknown, path: Path, listed: boolean): void {
    const type = typeof value;
    if (
      type === 'string' ||
      type === 'number' ||
      type === 'boolean' ||
      type === 'bigint' ||
      value instanceof ExactNumber
    ) {
      this.add(value as Scalar, path, listed);
    } else if (Array.isArray(value) || value instanceof Set) {
      for (const one of value) if (!isAbsent(one)) this.value(one, path, true);
    } else if (!isFields(value) || value instanceof Map || ArrayBuffer.isView(value)) {
      const iso = value instanceof Date ? value.toJSON() : undefined;
      if (!iso)
        throw new Error(
          `The field ${path.dotted} holds ${Object.prototype.toString.call(value)}, which an index cannot store.`,
        );
      this.add(iso, path, listed);
    } else if (typeof value.toJSON === 'function') {
      const plain: unknown = value.toJSON();
      if (!isAbsent(plain)) this.value(plain, path, listed);
    } else if (path.column?.field?.kind === 'object') {
      this.add(copyOf(value) as unknown as Scalar, path, listed);
    } else {
      const point = path.spatial ? pointOf(value) : undefined;
      if (point === undefined) this.object(value, path, listed);
      else if (point) this.add(point, path, listed);
    }
  }

  private add(value: Scalar, path: Path, listed: boolean): void {
    const column =
      path.isId && this.id !== undefined && String(value) !== this.id ? this.column(this.prefix + OWN_ID) : path.column;
    if (!column) return;
    if (column.turn !== this.turn) {
      column.turn = this.turn;
      column.path = path;
      column.count = 0;
      column.listed = listed;
      this.filled.push(column);
    } else if (column.path !== path) {
      throw new Error(`Both ${column.path?.dotted} and ${path.dotted} would be the field ${column.name}. Rename one.`);
    }
    column.values[column.count++] = value;
  }

  private discover(key: string, parent: Path | undefined): Path {
    const dotted = parent ? `${parent.dotted}.${key}` : key;
    const name = fieldName(this.prefix + dotted, this.schema, this.naming.ascii);
    const column = LEFT_OUT.test(dotted) ? undefined : this.column(name);
    const kind = (column?.field ?? column?.hint)?.kind;
    const spatial = kind === 'location' || kind === 'shape';
    const isId = name === this.prefix + this.schema.uniqueKey && (this.isChild || name === 'id');
    const isTop = !parent && !this.isChild;
    const isChildren = isTop && Object.hasOwn(this.naming.children ?? {}, key);
    const refuseCommand = isTop ? commandCheck(key) : undefined;
    const path: Path = { dotted, column, isId, isChildren, spatial, refuseCommand, children: new Map() };
    (parent ? parent.children : this.top).set(key, path);
    this.paths++;
    return path;
  }

  private column(name: string): Column {
    const { naming } = this;
    const declared = this.declared.has(name) || (naming.cutsTimes === true && this.schema.field(name)?.kind === 'date');
    const unchosen = naming.ours === true && naming.declared !== undefined && !declared;
    const column =
      this.columns.get(name) ??
      new Column(name, this.prefix, this.schema, {
        declared,
        unchosen,
        fresh: naming.fresh,
        vector: this.vectors.has(name),
      });
    this.columns.set(name, column);
    return column;
  }
}

/** The columns as a flat record, which outlasts the next `flatten` and flattens to the same again. */
export function recordOf(columns: Column[]): Fields {
  return Object.fromEntries(
    columns.map(({ name, values, count, listed }) => [name, listed ? values.slice(0, count) : values[0]]),
  );
}

export function isAbsent(value: unknown): boolean {
  return value === null || value === undefined || value === '';
}

/** `lat,lon` for a GeoJSON point or a pair of coordinates; empty if both are blank; undefined for any other object. */
function pointOf(value: Fields): string | undefined {
  if (value.type === 'Point' && Array.isArray(value.coordinates))
    return `${value.coordinates[1]},${value.coordinates[0]}`;
  const keys = Object.keys(value);
  const lat = keys.find((key) => /^@?lat(itude)?$/i.test(key));
  const lon = keys.find((key) => /^@?(lon|lng|long|longitude)$/i.test(key));
  if (!lat || !lon || keys.length > 2) return undefined;
  const point = `${value[lat] ?? ''},${value[lon] ?? ''}`;
  return point === ',' ? '' : point;
}
