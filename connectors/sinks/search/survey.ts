import { type InlineOrStored, inlined, storeIfLarge } from '../../../core/documents.ts';
import type { BatchWriter, Outputs, SurveyContext, WriterContext } from '../../../core/sink.ts';
import { idHash, RunWriter, readRun, WORDS } from '../../notes/runs.ts';
import { hasRecordId, looksLikeRecordId, type RecordIds } from './copies.ts';
import type { Deleting } from './deletes.ts';
import { type Driver, IDS_A_QUERY } from './driver.ts';
import { guardDeletes } from './guard.ts';
import { DELETED, EXISTED, WRITTEN } from './ids/fates.ts';
import { hexOf, snapshotKey } from './ids/marks.ts';
import type { Plan } from './plan.ts';
import { Encoder } from './schema/encoder.ts';
import { fieldName } from './schema/flatten.ts';
import { type Profile, Profiler } from './schema/profile.ts';
import type { NewField, Schema } from './schema/schema.ts';
import type { SearchSettings } from './settings.ts';
import type { Target } from './target.ts';

/** The profile of the fields that the schema lacks. Of a suspect feed, also the hashes of its ids; and of one that may delete, runs of notes. */
type Findings =
  Profile[] | { profiles: Profile[]; ids: InlineOrStored<string[]>; recordIds?: RecordIds; runs?: string[] };

// No error message makes so many records.
const MOST_IDS = 40_000;

export function findingsOf(state: unknown): Exclude<Findings, Profile[]> {
  const findings = (state ?? []) as Findings;
  return Array.isArray(findings) ? { profiles: findings, ids: { value: [] } } : findings;
}

/** Types for the fields that the schema lacks, which fit all that the survey saw. */
export function inferFields(outputs: Outputs, schema: Schema, { ascii }: Plan): NewField[] {
  const profiler = new Profiler(schema);
  for (const { state } of outputs) {
    // A survey from before the collection existed did not know how it spells names.
    const profiles = findingsOf(state).profiles.map((one) => ({ ...one, name: fieldName(one.name, schema, ascii) }));
    profiler.merge(profiles.filter(({ name }) => !schema.has(name)));
  }
  return profiler.fields(false);
}

/** Writes nothing. There is no `target` if the collection is still to be created. */
export async function surveyor(
  schema: Schema,
  { scope, plan, state, unit, attempt }: WriterContext,
  deleting: Deleting,
  target?: Target,
): Promise<BatchWriter<{ size: number; route: string; id: string }>> {
  const { suspect, mayCopy, deletes, mode, missing } = plan as Plan;
  const encoder = new Encoder(schema, plan as Plan);
  const notes = new RunWriter(scope.store, `${scope.scratch}/survey/${unit}-${attempt.token}-ids`);
  const restores = mode !== 'update' || missing === 'create';
  let turn = 0;
  const profiler = new Profiler(schema);
  const earlier = findingsOf(state);
  const ids = [...(await inlined(scope.store, earlier.ids))];
  profiler.merge(earlier.profiles);
  let fractional: readonly string[] = [];
  const recordIds = { present: 0, adds: false, ...earlier.recordIds };
  return {
    limits: { records: IDS_A_QUERY, bytes: 512 * 1024, concurrency: 2 },
    repeatable: true,
    encode(item) {
      const { record, id = '' } = item;
      if (deleting(item)) {
        notes.note(id, DELETED, unit, item.row.seq, turn++);
        return { size: id.length, id, route: 'delete' };
      }
      encoder.visit(record, id, (columns) => profiler.see(columns));
      // A record that the load will reject undoes no delete.
      if (deletes) encoder.serialize(record, id);
      if (deletes && restores) notes.note(id, WRITTEN, unit, item.row.seq, turn++);
      fractional = item.row.origin.fractional ?? fractional;
      if (suspect && ids.length < MOST_IDS) ids.push(hexOf(idHash(id, 0), idHash(id, 1)));
      return mayCopy && looksLikeRecordId(id)
        ? { size: id.length, id, route: hasRecordId(item) ? 'made' : 'alike' }
        : undefined;
    },
    async send(entries) {
      const asked = [...new Set(entries.map(({ id }) => id))];
      if (entries[0]?.route === 'delete') {
        for (const id of (await target?.present(asked)) ?? []) notes.note(id, EXISTED);
        return [];
      }
      const present = (await target?.explained(() => target.driver.count(target.plan.collection, { ids: asked }))) ?? 0;
      recordIds.present += present;
      recordIds.adds ||= present < asked.length && entries[0]?.route === 'made';
      return [];
    },
    async seal() {
      await notes.save();
      profiler.expectFractions(fractional.map((path) => fieldName(path, schema, (plan as Plan).ascii)));
      const key = `${scope.scratch}/survey/${unit}-${attempt.token}-${ids.length}.json`;
      return {
        profiles: profiler.state(),
        ids: await storeIfLarge(scope.store, key, [...ids]),
        recordIds: { ...recordIds },
        runs: [...(earlier.runs ?? []), ...notes.keys],
      };
    },
    close: async () => {},
  };
}

/** Refuses now a suspect feed that would be refused once it was loaded. */
export async function judgeSurvey(driver: Driver, settings: SearchSettings, context: SurveyContext): Promise<void> {
  const { scope, outputs, rejected } = context;
  const all = (await Promise.all(outputs.map(({ state }) => inlined(scope.store, findingsOf(state).ids)))).flat();
  if (all.length >= MOST_IDS) return;
  const ids = new Set(all);
  let [held, kept] = [0, rejected];
  if (settings.mode === 'rebuild') [held, kept] = [await driver.count(settings.collection), ids.size];
  else {
    for await (const notes of readRun(scope.store, snapshotKey(scope))) {
      for (let at = 0; at < notes.length; at += WORDS, held++)
        if (ids.has(hexOf(...notes.subarray(at, at + 2)))) kept++;
    }
  }
  guardDeletes(settings, scope.run, { accepted: all.length + rejected, held, lost: Math.max(held - kept, 0) });
}
