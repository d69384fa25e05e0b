import type { Run, RunScope } from '../../../core/run.ts';
import type { Client, Request } from '../search/client.ts';
import { NEW_INDEX } from '../search/prepare.ts';
import { compareDeclared } from '../search/schema/declared.ts';
import type { NewField } from '../search/schema/schema.ts';
import type { SearchSettings } from '../search/settings.ts';
import { createCollection } from './cluster/collections.ts';
import { deleteConfigset, deriveConfigset, OWN_CONFIG } from './cluster/configsets.ts';
import { SCHEMA_FILE, Template } from './schema/template.ts';

export type Create = (name: string, properties?: Request['query']) => Promise<void>;

/** It has the run's id, since another run may be creating the same collection with other fields. */
export function configsetOf({ collection }: SearchSettings, run: Run): string {
  return `${collection}.${run.id}${OWN_CONFIG}`;
}

/** Creates a collection with its fields where Solr allows that. Otherwise they are left for the Schema API. */
export function creator(client: Client, settings: SearchSettings, scope: RunScope, more: NewField[]): Create {
  const { run } = scope;
  return async (name, properties) => {
    const template = await Template.load(client);
    const declared = template ? compareDeclared(settings.fields, template.schema, NEW_INDEX).missing : [];
    const fields = [...declared, ...more];
    const xml = fields.length > 0 ? template?.withFields(fields) : undefined;
    const config = configsetOf(settings, run);
    const derived = xml !== undefined && (await deriveConfigset(client, config, SCHEMA_FILE, xml));
    const query = { ...properties, 'collection.configName': derived ? config : undefined };
    if (!(await createCollection(client, name, run.id, query)) && derived) await deleteConfigset(client, config);
  };
}
