import type { SearchSettings } from '../../search/settings.ts';
import { NEST_PATH, VERSION } from '../cluster/documents.ts';
import type { SolrSchema } from './schema.ts';

/** See `Schema.objection`. */
export function objectionTo(
  schema: SolrSchema,
  { mode, children }: Pick<SearchSettings, 'mode' | 'children'>,
): string | undefined {
  const toChildren = Object.keys(children).length > 0 ? objectionToChildren(schema) : undefined;
  return toChildren ?? (mode === 'update' ? objectionToUpdates(schema) : undefined);
}

function objectionToChildren(schema: SolrSchema): string | undefined {
  const lacking = ['_root_', NEST_PATH].filter((name) => !schema.has(name));
  if (lacking.length > 0)
    return `children needs the field ${lacking.join(' and ')}, which Solr's _default configset has. Load a new collection with it`;
  if (schema.field(schema.uniqueKey)?.kind === 'text') return undefined;
  return `a child's id is text, and the unique key ${schema.uniqueKey} is not`;
}

/** Solr makes the updated document of what it can read back of the old one, and then fills its copy fields again. */
function objectionToUpdates(schema: SolrSchema): string | undefined {
  if (!schema.has(VERSION)) return `mode: update needs the field ${VERSION} and an updateLog`;
  const lost = schema.unreturned().map(({ name }) => name);
  if (lost.length > 0)
    return `an update would lose ${lost.join(', ')}, which Solr does not give back. Set stored="true" there and load the documents again`;
  const targets = new Set(schema.document.copyFields?.map(({ dest }) => dest));
  const doubled = [...targets].filter((name) => schema.field(name.replace('*', 'x'))?.stored);
  if (doubled.length === 0) return undefined;
  return `an update could double or lose the values of ${doubled.join(', ')}, which is both copied to and stored. Set stored="false" there`;
}
