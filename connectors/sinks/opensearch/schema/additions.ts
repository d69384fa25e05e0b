import { Fault } from '../../../../core/faults.ts';
import type { Client } from '../../search/client.ts';
import { ReplyError } from '../../search/reply-error.ts';
import type { NewField } from '../../search/schema/schema.ts';
import { administer } from '../client.ts';
import { loadIndex } from '../indexes.ts';
import { Mapping, type Property } from './mapping.ts';

/** What `grown` has and `known` lacks. An object that is on the way keeps its type, which may be `nested`. */
function difference(grown: Property, known: Property): Property | undefined {
  const added = Object.entries(grown.properties ?? {}).flatMap(([key, property]) => {
    const before = known.properties && Object.hasOwn(known.properties, key) ? known.properties[key] : undefined;
    const change = before ? difference(property, before) : property;
    return change ? [[key, change]] : [];
  });
  return added.length > 0
    ? { ...(grown.type && { type: grown.type }), properties: Object.fromEntries(added) }
    : undefined;
}

/** Adds those that are missing, in one request. Where another writer is first with a field, its choice stands. */
export async function addFields(client: Client, index: string, known: Mapping, fields: NewField[]): Promise<Mapping> {
  const change = difference(known.withFields(fields).mappings, known.mappings);
  if (!change) return known;
  const refusal = await administer(client, 'PUT', `${index}/_mapping`, change).catch((error: unknown) => {
    if (error instanceof ReplyError && error.kind !== 'transient' && !error.isAbsence) return error;
    throw error;
  });
  const mapping = new Mapping((await loadIndex(client, index)).mappings);
  if (!refusal) return mapping;
  if (mapping.names.length > known.names.length) return addFields(client, index, mapping, fields);
  const names = fields.map(({ name }) => name).filter((name) => !mapping.has(name));
  throw new Fault(
    'permanent',
    `Cannot add the fields ${names.slice(0, 20).join(', ')} to ${index}. ${refusal.message} Add them to its mapping yourself, or leave them out of the records.`,
  );
}
