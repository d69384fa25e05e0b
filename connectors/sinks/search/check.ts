import { Fault, messageOf } from '../../../core/faults.ts';
import type { Item } from '../../../core/records.ts';
import type { Deleting } from './deletes.ts';
import type { Driver } from './driver.ts';
import { type Inspection, inspect, NEW_INDEX, namingOf } from './prepare.ts';
import { compareDeclared } from './schema/declared.ts';
import { Misfit } from './schema/document.ts';
import { Encoder } from './schema/encoder.ts';
import { Profiler } from './schema/profile.ts';
import type { NewField, Schema } from './schema/schema.ts';
import type { SearchSettings } from './settings.ts';

const DOES = {
  upsert: 'A run adds and replaces documents.',
  sync: 'A run writes new and changed documents, and deletes those of its own that left the feed.',
  rebuild: 'A run loads a new index and points this name at it.',
  update: "A run sets its records' fields on documents, and leaves their other fields.",
};

function beforeCreation(settings: SearchSettings, schema: Schema): Inspection {
  const { missing } = compareDeclared(settings.fields, schema, NEW_INDEX);
  return {
    ...NEW_INDEX,
    schema,
    cloud: true,
    copied: false,
    missing,
    retyped: [],
    conflicts: [],
    objection: undefined,
  };
}

/** Says what a run would do to the live schema, and which of the sample's values would not fit it. */
export async function checkSample(
  driver: Driver,
  settings: SearchSettings,
  sample: Item[],
  { blank, deleting }: { blank: Schema; deleting: Deleting },
): Promise<string[]> {
  const { collection, mode } = settings;
  const located = await driver.locate();
  const inspection = located
    ? await inspect(driver, located, settings, mode === 'rebuild').catch(async (error: unknown) => {
        throw await driver.explain(error, located.name, true);
      })
    : beforeCreation(settings, blank);
  const known = [...inspection.missing, ...inspection.retyped].filter(({ type }) => type !== 'vector');
  const schema = inspection.schema.withFields(known);
  const encoder = new Encoder(schema, { ...inspection, ...namingOf(settings) });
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
  for (const item of sample) {
    if (attempt(() => deleting(item)) !== false) continue;
    const see: Parameters<Encoder['visit']>[2] = (columns, id, serializer) => {
      profiler.see(columns);
      if (item.id === undefined || attempt(() => serializer.serialize(id, [])) === undefined) return;
      for (const column of columns) attempt(() => serializer.serialize(id, [column]));
    };
    attempt(() => encoder.visit(item.record, item.id ?? String(item.record.id), see));
  }

  const found = located ? `has ${collection}` : `has no ${collection} yet, which a run creates`;
  const alias = located && located.name !== collection ? `, an alias of ${located.name}` : '';
  const line = ({ name, type, list }: NewField): string => {
    const shown = type === 'dynamic' ? schema.field(name)?.type : type === 'title' ? 'sortable text' : type;
    return `${name} (${list ? 'list of ' : ''}${shown})`;
  };
  return [
    `${driver.title} at ${driver.url} ${found}${alias}. ${DOES[mode]}`,
    ...[...inspection.missing, ...profiler.fields(false)].map((field) => `Field to add: ${line(field)}`),
    ...inspection.retyped.map((field) => `Field to change in the new index: ${line(field)}`),
    ...[...inspection.conflicts, ...[inspection.objection ?? []].flat()].map(
      (conflict) => `Conflict: ${conflict}. A run would fail.`,
    ),
    ...[...problems.values()].map(
      ({ message, records }) =>
        `Conflict: ${message} ${records} of ${sample.length} sampled records would be rejected.`,
    ),
  ];
}
