import type { Run, RunScope } from '../../../core/run.ts';
import type { Request, SolrClient } from './cluster/client.ts';
import { createCollection } from './cluster/collections.ts';
import { deleteConfigset, deriveConfigset, OWN_CONFIG } from './cluster/configsets.ts';
import { ROW_FIELD } from './ids/kept-rows.ts';
import { MARK_FIELD } from './ids/marks.ts';
import type { NewField } from './schema/additions.ts';
import { compareDeclared } from './schema/declared.ts';
import { SCHEMA_FILE, Template } from './schema/template.ts';
import type { SolrSettings } from './settings.ts';

/** Of a collection that Penstock is about to create. */
export const NEW_COLLECTION = { ascii: false, fresh: true, ours: true };

export type Create = (name: string, properties?: Request['query']) => Promise<void>;

/** It has the run's id, since another run may be creating the same collection with other fields. */
export function configsetOf({ collection }: SolrSettings, run: Run): string {
  return `${collection}.${run.id}${OWN_CONFIG}`;
}

export function ownFields({ mode }: SolrSettings, { incremental }: RunScope): NewField[] {
  return mode === 'sync' ? [MARK_FIELD, ...(incremental ? [ROW_FIELD] : [])] : [];
}

/** Creates a collection with its fields where Solr allows that. Otherwise they are left for the Schema API. */
export function creator(client: SolrClient, settings: SolrSettings, scope: RunScope, inferred: NewField[]): Create {
  const { run } = scope;
  return async (name, properties) => {
    const template = await Template.load(client);
    const declared = template ? compareDeclared(settings.fields, template.schema, NEW_COLLECTION).missing : [];
    const fields = [...declared, ...inferred, ...ownFields(settings, scope)];
    const xml = fields.length > 0 ? template?.withFields(fields) : undefined;
    const config = configsetOf(settings, run);
    const derived = xml !== undefined && (await deriveConfigset(client, config, SCHEMA_FILE, xml));
    const query = { ...properties, 'collection.configName': derived ? config : undefined };
    if (!(await createCollection(client, name, run.id, query)) && derived) await deleteConfigset(client, config);
  };
}
