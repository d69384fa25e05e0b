import { Fault, messageOf } from '../../../core/faults.ts';
import type { Item } from '../../../core/records.ts';
import type { SolrClient } from './cluster/client.ts';
import { type Inspection, inspect, locateFor } from './prepare.ts';
import { type NewField, withFields } from './schema/additions.ts';
import { compareDeclared } from './schema/declared.ts';
import { Misfit, Serializer } from './schema/document.ts';
import { Flattener } from './schema/flatten.ts';
import { Profiler } from './schema/profile.ts';
import { Schema } from './schema/schema.ts';
import type { SolrSettings } from './settings.ts';

const DOES = {
  upsert: 'A run adds and replaces documents.',
  sync: 'A run writes new and changed documents, and deletes those of its own that left the feed.',
  rebuild: 'A run loads a new collection and points this name at it.',
};

function beforeCreation(settings: SolrSettings): Inspection {
  const schema = new Schema({
    fields: [{ name: 'id', type: 'string' }],
    dynamicFields: [],
    fieldTypes: [{ name: 'string', class: 'solr.StrField' }],
  });
  const naming = { ascii: false, fresh: true };
  return {
    schema,
    ours: true,
    ...naming,
    missing: compareDeclared(settings.fields, schema, naming).missing,
    retyped: [],
    conflicts: [],
  };
}

/** Says what a run would do to the live schema, and which of the sample's values would not fit it. */
export async function checkSample(client: SolrClient, settings: SolrSettings, sample: Item[]): Promise<string[]> {
  const { collection, mode } = settings;
  const located = await locateFor(client, settings);
  const inspection =
    located.kind === 'missing'
      ? beforeCreation(settings)
      : await inspect(client, located, settings, mode === 'rebuild');
  const schema = withFields(inspection.schema, [...inspection.missing, ...inspection.retyped]);
  const flattener = new Flattener(schema, {
    ...inspection,
    declared: Object.keys(settings.fields),
    cutsTimes: settings.cutsTimes,
  });
  const serializer = new Serializer(schema);
  const profiler = new Profiler(schema);
  const problems = new Map<string, { message: string; records: number }>();
  const note = (error: unknown): void => {
    if (error instanceof Fault) throw error;
    const key = error instanceof Misfit ? error.field : messageOf(error);
    const problem = problems.get(key) ?? { message: messageOf(error), records: 0 };
    problem.records++;
    problems.set(key, problem);
  };
  const attempt = <T>(action: () => T): T | undefined => {
    try {
      return action();
    } catch (error) {
      note(error);
      return undefined;
    }
  };
  for (const { record, id } of sample) {
    const columns = attempt(() => flattener.flatten(record, id)) ?? [];
    profiler.see(columns);
    if (id === undefined || attempt(() => serializer.serialize(id, [])) === undefined) continue;
    for (const column of columns) attempt(() => serializer.serialize(id, [column]));
  }

  const found = located.kind === 'missing' ? `has no ${collection} yet, which a run creates` : `has ${collection}`;
  const alias = located.kind === 'collection' && located.name !== collection ? `, an alias of ${located.name}` : '';
  const line = ({ name, type, list }: NewField): string => {
    const shown = type === 'dynamic' ? schema.field(name)?.type : type === 'title' ? 'sortable text' : type;
    return `${name} (${list ? 'list of ' : ''}${shown})`;
  };
  return [
    `Solr at ${client.url} ${found}${alias}. ${DOES[mode]}`,
    ...[...inspection.missing, ...profiler.fields(false)].map((field) => `Field to add: ${line(field)}`),
    ...inspection.retyped.map((field) => `Field to change in the new collection: ${line(field)}`),
    ...inspection.conflicts.map((conflict) => `Conflict: ${conflict}. A run would fail.`),
    ...[...problems.values()].map(
      ({ message, records }) =>
        `Conflict: ${message} ${records} of ${sample.length} sampled records would be rejected.`,
    ),
  ];
}
