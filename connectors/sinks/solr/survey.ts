import { type InlineOrStored, inlined, storeIfLarge } from '../../../core/documents.ts';
import type { BatchWriter, Outputs, SurveyContext, WriterContext } from '../../../core/sink.ts';
import { idHash, readRun, WORDS } from '../../notes/runs.ts';
import type { SolrClient } from './cluster/client.ts';
import { countDocuments } from './cluster/collections.ts';
import { IDS_A_QUERY } from './cluster/documents.ts';
import { countPresent, hasRecordId, looksLikeRecordId, type RecordIds } from './copies.ts';
import { guardDeletes } from './guard.ts';
import { hexOf, snapshotKey } from './ids/marks.ts';
import type { Plan } from './plan.ts';
import type { NewField } from './schema/additions.ts';
import { Flattener, fieldName } from './schema/flatten.ts';
import { type Profile, Profiler } from './schema/profile.ts';
import type { Schema } from './schema/schema.ts';
import type { SolrSettings } from './settings.ts';
import type { Target } from './target.ts';

/** The profile of the fields that the schema lacks. Of a suspect feed, also the hashes of its ids. */
type Findings = Profile[] | { profiles: Profile[]; ids: InlineOrStored<string[]>; recordIds?: RecordIds };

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
  target?: Target,
): Promise<BatchWriter<{ size: number; route: string; id: string }>> {
  const { suspect, mayCopy } = plan as Plan;
  const flattener = new Flattener(schema, plan as Plan);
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
      profiler.see(flattener.flatten(record, id));
      fractional = item.row.origin.fractional ?? fractional;
      if (suspect && ids.length < MOST_IDS) ids.push(hexOf(idHash(id, 0), idHash(id, 1)));
      return mayCopy && looksLikeRecordId(id)
        ? { size: id.length, id, route: hasRecordId(item) ? 'made' : 'alike' }
        : undefined;
    },
    async send(entries) {
      const asked = [...new Set(entries.map(({ id }) => id))];
      const present = (await target?.explained(() => countPresent(target, asked))) ?? 0;
      recordIds.present += present;
      recordIds.adds ||= present < asked.length && entries[0]?.route === 'made';
      return [];
    },
    async seal() {
      profiler.expectFractions(fractional.map((path) => fieldName(path, schema, (plan as Plan).ascii)));
      const key = `${scope.scratch}/survey/${unit}-${attempt.token}-${ids.length}.json`;
      return {
        profiles: profiler.state(),
        ids: await storeIfLarge(scope.store, key, [...ids]),
        recordIds: { ...recordIds },
      };
    },
    close: async () => {},
  };
}

/** Refuses now a suspect feed that would be refused once it was loaded. */
export async function judgeSurvey(client: SolrClient, settings: SolrSettings, context: SurveyContext): Promise<void> {
  const { scope, outputs, rejected } = context;
  const all = (await Promise.all(outputs.map(({ state }) => inlined(scope.store, findingsOf(state).ids)))).flat();
  if (all.length >= MOST_IDS) return;
  const ids = new Set(all);
  let [held, kept] = [0, rejected];
  if (settings.mode === 'rebuild') [held, kept] = [await countDocuments(client, settings.collection), ids.size];
  else {
    for await (const notes of readRun(scope.store, snapshotKey(scope))) {
      for (let at = 0; at < notes.length; at += WORDS, held++)
        if (ids.has(hexOf(...notes.subarray(at, at + 2)))) kept++;
    }
  }
  guardDeletes(settings, scope.run, { accepted: all.length + rejected, held, lost: Math.max(held - kept, 0) });
}
