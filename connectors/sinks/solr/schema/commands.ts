import type { NewField } from '../../search/schema/schema.ts';
import type { Definition, FieldType, SolrSchema } from './schema.ts';

/** With `used`, documents have it already, by a dynamic field, whose way of indexing it must keep. */
export type Addition = NewField & { used?: boolean };

/** Beside a location in a collection that Penstock created, since heat maps need a prefix tree. */
export const HEAT_SUFFIX = '__heat';

export const CATCH_ALL = '_text_';
const analyzer = {
  tokenizer: { class: 'solr.StandardTokenizerFactory' },
  filters: [{ class: 'solr.LowerCaseFilterFactory' }],
};

/** Under the names that Solr's default configuration gives them. One that a schema lacks is added. */
const TYPES = {
  text: { name: 'text_general', class: 'solr.TextField', positionIncrementGap: 100, analyzer },
  title: { name: 'text_gen_sort', class: 'solr.SortableTextField', positionIncrementGap: 100, analyzer },
  string: { name: 'string', class: 'solr.StrField', sortMissingLast: true },
  long: { name: 'plong', class: 'solr.LongPointField' },
  double: { name: 'pdouble', class: 'solr.DoublePointField' },
  boolean: { name: 'boolean', class: 'solr.BoolField', sortMissingLast: true },
  date: { name: 'pdate', class: 'solr.DatePointField' },
  location: { name: 'location', class: 'solr.LatLonPointSpatialField' },
} satisfies Record<string, FieldType>;

function vectorType(dimensions: number | undefined): FieldType {
  return {
    name: `vector_${dimensions}`,
    class: 'solr.DenseVectorField',
    vectorDimension: dimensions,
    similarityFunction: 'cosine',
  };
}

type Commands = {
  'add-field-type': FieldType[];
  'add-field': Definition[];
  'add-copy-field': { source: string; dest: string }[];
};

export function commandsFor(schema: SolrSchema, fields: Addition[], ours: boolean): Commands {
  const commands: Commands = { 'add-field-type': [], 'add-field': [], 'add-copy-field': [] };
  const typeName = (wanted: FieldType): string => {
    if (`solr.${schema.classOf(wanted.name)}` === wanted.class && !wanted.vectorDimension) return wanted.name;
    const name = `penstock_${wanted.name}`;
    const added = commands['add-field-type'];
    if (!schema.classOf(name) && !added.some((type) => type.name === name)) added.push({ ...wanted, name });
    return name;
  };
  for (const { name, type, list, hidden, used, dimensions } of fields) {
    if (type === 'children') continue;
    if (type === 'vector') {
      commands['add-field'].push({ name, type: typeName(vectorType(dimensions)), indexed: true, stored: true });
      continue;
    }
    if (used) {
      commands['add-field'].push({ ...(schema.dynamicField(name) as Definition), name, stored: true });
      continue;
    }
    const matched = schema.field(name);
    const field: Definition =
      type === 'dynamic'
        ? { name, type: matched?.type ?? '' }
        : { name, type: typeName(TYPES[type]), docValues: type !== 'text' };
    Object.assign(field, { multiValued: list, indexed: true, stored: !hidden });
    commands['add-field'].push(hidden ? { ...field, useDocValuesAsStored: false, omitNorms: true } : field);
    if (!ours || hidden) continue;
    const kind = type === 'dynamic' ? matched?.kind : type;
    if ((kind === 'text' || kind === 'title' || kind === 'string') && schema.has(CATCH_ALL)) {
      commands['add-copy-field'].push({ source: name, dest: CATCH_ALL });
    } else if (kind === 'location' && schema.classOf('location_rpt') && !schema.has(name + HEAT_SUFFIX)) {
      commands['add-field'].push({ name: name + HEAT_SUFFIX, type: 'location_rpt', multiValued: true, stored: false });
      commands['add-copy-field'].push({ source: name, dest: name + HEAT_SUFFIX });
    }
  }
  return commands;
}
