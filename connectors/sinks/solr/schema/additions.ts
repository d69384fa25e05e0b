import pMap from 'p-map';
import { Fault } from '../../../../core/faults.ts';
import type { Client } from '../../search/client.ts';
import { ReplyError } from '../../search/reply-error.ts';
import type { NewField } from '../../search/schema/schema.ts';
import { countMatches, escaped } from '../cluster/documents.ts';
import { type Addition, commandsFor, HEAT_SUFFIX } from './commands.ts';
import { SolrSchema } from './schema.ts';

/** Only for a collection that is empty and has its configuration to itself. The fields keep what they are copied to. */
export async function retypeFields(
  client: Client,
  collection: string,
  schema: SolrSchema,
  fields: NewField[],
): Promise<SolrSchema> {
  const { 'add-field': replaced, 'add-field-type': types } = commandsFor(
    schema,
    fields.filter(({ type }) => type !== 'vector'),
    false,
  );
  const vectors = fields.flatMap(({ name, type }) => (type === 'vector' ? { name } : []));
  const stale = (schema.document.copyFields ?? []).filter(({ source, dest }) =>
    fields.some(
      ({ name, type }) =>
        name === source && (type === 'vector' || (dest === source + HEAT_SUFFIX && type !== 'location')),
    ),
  );
  await edit(client, collection, {
    'add-field-type': types,
    'delete-copy-field': stale,
    'delete-field': vectors,
    'replace-field': replaced,
  });
  return SolrSchema.load(client, collection);
}

async function edit(client: Client, collection: string, commands: Record<string, unknown[]>): Promise<void> {
  const body = JSON.stringify(Object.fromEntries(Object.entries(commands).filter(([, list]) => list.length > 0)));
  await client.json({ path: `${collection}/schema`, query: { updateTimeoutSecs: 60 }, body });
}

async function withUse(client: Client, collection: string, schema: SolrSchema, field: NewField): Promise<Addition> {
  const matched = schema.field(field.name);
  if (!matched || matched.type === 'ignored' || field.hidden) return field;
  return { ...field, used: (await countMatches(client, collection, `${escaped(field.name)}:*`)) > 0 };
}

/** Adds those that are missing, in one request. Where another writer is first with a field, its choice stands. */
export async function addFields(
  client: Client,
  { collection, ours, fresh }: { collection: string; ours: boolean; fresh: boolean },
  known: SolrSchema,
  fields: NewField[],
): Promise<SolrSchema> {
  const missing = fields.filter(({ name, type }) => !known.has(name) && type !== 'children');
  if (missing.length === 0) return known;
  const inUse = (field: NewField): Promise<Addition> => withUse(client, collection, known, field);
  const added = ours && !fresh ? await pMap(missing, inUse, { concurrency: 4 }) : missing;
  let refusal: ReplyError | undefined;
  try {
    await edit(client, collection, commandsFor(known, added, ours));
  } catch (error) {
    if (!(error instanceof ReplyError) || error.kind === 'transient') throw error;
    refusal = error;
  }
  const schema = await SolrSchema.load(client, collection);
  const lacking = missing.filter(({ name }) => !schema.has(name));
  const grew = lacking.length < missing.length || schema.document.fieldTypes.length > known.document.fieldTypes.length;
  if (grew) return addFields(client, { collection, ours, fresh }, schema, lacking);
  if (!refusal || /already exists/.test(refusal.said)) {
    throw new Fault('transient', `The new fields of ${collection} have not reached all its replicas yet.`);
  }
  const names = lacking.map(({ name }) => name).slice(0, 20);
  throw new Fault(
    'permanent',
    `Cannot add the fields ${names.join(', ')} to ${collection}. ${refusal.message} Add them to its schema yourself, or leave them out of the records.`,
  );
}
