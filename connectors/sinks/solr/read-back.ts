// Documents as Solr gives them back, made fit to be sent again.
import { type Fields, isFields } from '../../../core/records.ts';
import type { Client } from '../search/client.ts';
import { IDS_A_QUERY, type Stored } from '../search/driver.ts';
import {
  CHILDREN,
  countMatches,
  escaped,
  idsQuery,
  NEST_PATH,
  searchParents,
  VERSION,
  versionOf,
} from './cluster/documents.ts';
import { matches, type SolrSchema } from './schema/schema.ts';

const BOOKKEEPING = /^_(version|root|nest_path|nest_parent)_$/;

/** An `fl`, and how to read the documents that it gives. */
export class FieldList {
  readonly fl: string;
  private readonly schema: SolrSchema;
  private readonly names = new Map<string, string>();

  /** Only a function reads the hidden doc values of a document that is not yet committed. */
  constructor(schema: SolrSchema, fields: string[], whole: boolean) {
    this.schema = schema;
    const asked = fields.map((name, at) => {
      this.names.set(`_penstock_${at}_`, name);
      return `_penstock_${at}_:field(${JSON.stringify(name)})`;
    });
    const all = whole ? ['*', ...unaskedOf(schema), ...(schema.has(NEST_PATH) ? [CHILDREN] : [])] : [];
    this.fl = [schema.uniqueKey, VERSION, ...asked, ...all].join(',');
  }

  read(document: Fields): Stored {
    return {
      id: String(document[this.schema.uniqueKey]),
      version: versionOf(document),
      fields: this.fieldsOf(document),
    };
  }

  private fieldsOf(document: Fields): Fields {
    const own = Object.entries(document).filter(
      ([name]) => !BOOKKEEPING.test(name) && copyingOf(this.schema, document, name) !== 'copy',
    );
    const plain = (value: unknown): unknown =>
      isFields(value) ? this.fieldsOf(value) : Array.isArray(value) ? value.map(plain) : value;
    return Object.fromEntries(own.map(([name, value]) => [this.names.get(name) ?? name, plain(value)]));
  }
}

/** Doc values that `*` leaves out, and that a search gives by name. */
function unaskedOf(schema: SolrSchema): string[] {
  return schema
    .unreturned()
    .flatMap((field) => (schema.propertiesOf(field).docValues && /^\w+$/.test(field.name) ? field.name : []));
}

/** Solr fills its copy fields again, so only a field's own values may be sent. */
function copyingOf(schema: SolrSchema, document: Fields, name: string): 'own' | 'copy' | 'mixed' {
  const sources = schema.sourcesOf(name);
  if (sources.length === 0) return 'own';
  const copied = Object.keys(document).filter(
    (other) => other !== name && sources.some((source) => matches(source, other)),
  );
  if (copied.length === 0) return 'own';
  return [document[name]].flat().length <= copied.flatMap((other) => document[other]).length ? 'copy' : 'mixed';
}

export async function findDocuments(
  client: Client,
  collection: string,
  schema: SolrSchema,
  ids: string[],
  hidden: string[],
): Promise<Stored[]> {
  if (ids.length === 0) return [];
  const list = new FieldList(
    schema,
    hidden.filter((name) => schema.has(name)),
    true,
  );
  const params = { q: idsQuery(schema.uniqueKey, ids), fl: list.fl, rows: 2 * IDS_A_QUERY };
  return (await searchParents(client, collection, params)).response.docs.map((document) => list.read(document));
}

export async function whyIncomplete(
  client: Client,
  collection: string,
  schema: SolrSchema,
  ids: string[],
): Promise<string | undefined> {
  const readable = unaskedOf(schema);
  for (const { name } of schema.unreturned()) {
    if (readable.includes(name)) continue;
    const query = `+${idsQuery(schema.uniqueKey, ids)} +${escaped(name)}:*`;
    if (name.includes('*') || (await countMatches(client, collection, query)) > 0)
      return `Solr does not store the field ${name}.`;
  }
  for (const { id, fields } of await findDocuments(client, collection, schema, ids, [])) {
    const mixed = Object.keys(fields).find((name) => copyingOf(schema, fields, name) === 'mixed');
    if (mixed !== undefined) return `${id}: The field ${mixed} mixes its own values with copied ones.`;
  }
  return undefined;
}
