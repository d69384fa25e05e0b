import { Fault } from '../../../../core/faults.ts';
import type { NewField } from '../../search/schema/schema.ts';
import { NO_VECTORS } from '../settings.ts';
import type { Mappings, Property } from './mapping.ts';
import { templateFor } from './templates.ts';

/** The most UTF-16 units that are sure to fit the 32,766 bytes of a term. */
const LONGEST_KEYWORD = 10_922;

const DEFINITIONS: Record<string, Property> = {
  text: { type: 'text' },
  title: { type: 'text', fields: { keyword: { type: 'keyword', ignore_above: LONGEST_KEYWORD } } },
  string: { type: 'keyword' },
  long: { type: 'long', coerce: false },
  double: { type: 'double', coerce: false },
  boolean: { type: 'boolean' },
  date: { type: 'date' },
  location: { type: 'geo_point' },
  children: { type: 'nested' },
};

/** So that a plain `q=alien` finds `Alien` there too. */
const LABEL: Property = { type: 'keyword', fields: { text: { type: 'text', norms: false } } };

/** How a new field is mapped in an index that has these mappings. */
export function definitionOf(field: NewField, mappings: Mappings): Property {
  // A real-time get reads only `_source` and stored fields.
  if (field.hidden) return { type: 'keyword', store: true };
  const isLabel = field.type === 'string' && mappings._meta?.penstock?.ours && !/(^|\.)id$/.test(field.name);
  const own = isLabel ? LABEL : DEFINITIONS[field.type];
  if (!own) throw new Fault('pipeline', `${field.name} is a vector, and ${NO_VECTORS}. Drop it in the sink's steps.`);
  return structuredClone(templateFor(field, own, mappings.dynamic_templates ?? []) ?? own);
}
