import { setTimeout as sleep } from 'node:timers/promises';
import type { Attempt } from '../../../core/attempt.ts';
import { findDocument, saveDocument } from '../../../core/documents.ts';
import { Fault } from '../../../core/faults.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Preparation } from '../../../core/sink.ts';
import type { Driver, Located, Traits } from './driver.ts';
import { aliasesInto, closeEarlier, fenceOf, raiseFence } from './fence/aliases.ts';
import { ROW_FIELD } from './ids/kept-rows.ts';
import { MARK_FIELD } from './ids/marks.ts';
import { SHARED_FIELDS } from './keep-updates.ts';
import type { Plan } from './plan.ts';
import { takeBaseline } from './proof/inquiry.ts';
import { beginSpan, traceOrigin } from './replay/spans.ts';
import { compareDeclared } from './schema/declared.ts';
import { fieldName, type Naming, OWN_ID } from './schema/flatten.ts';
import type { NewField, Schema } from './schema/schema.ts';
import type { SearchSettings } from './settings.ts';
import { takeSnapshot } from './sync.ts';
import { FIRST_UPDATE_WAITS_MS, UPDATED } from './updated.ts';

/** Of an index that Penstock is about to create. */
export const NEW_INDEX = { ascii: false, fresh: true, ours: true };

export interface Inspection extends Traits {
  fresh: boolean;
  /** Declared fields that the schema lacks, and what stands against the others. */
  missing: NewField[];
  /** Those that a rebuild gives another type, in its own copy of the schema. */
  retyped: NewField[];
  conflicts: string[];
  /** See `Schema.objection`. */
  objection: string | undefined;
}

export function namingOf({
  fields,
  cutsTimes,
  vectors,
  children,
}: SearchSettings): Pick<Naming & Plan, 'declared' | 'cutsTimes' | 'vectors' | 'children'> {
  return { declared: Object.keys(fields), cutsTimes, vectors, children };
}

/** With `rebuilding`, the run's index starts empty. */
export async function inspect(
  driver: Driver,
  located: Located,
  settings: SearchSettings,
  rebuilding: boolean,
): Promise<Inspection> {
  const traits = await driver.inspect(located);
  const { schema, ours, ascii, routed, copied } = traits;
  const fresh = ours && (rebuilding || (await driver.count(located.name)) === 0);
  const { missing, conflicts } = compareDeclared(settings.fields, schema, { ascii, fresh });
  const objection =
    routed && settings.mode === 'update'
      ? 'an id alone does not say which shard has its document, so mode: update cannot find it'
      : schema.objection(settings);
  const inspection: Inspection = { ...traits, fresh, missing, retyped: [], conflicts: [], objection };
  const isFree = rebuilding && copied;
  for (const { field, dynamic, message } of conflicts) {
    if (dynamic && (isFree || (await driver.count(settings.collection, { has: field.name })) === 0)) {
      if (field.type !== 'vector') missing.push(field);
    } else if (isFree) inspection.retyped.push(field);
    else inspection.conflicts.push(message);
  }
  return inspection;
}

/** Those that a run needs beside the records' own. */
function ownFields({ mode, children }: SearchSettings, { incremental }: RunScope, schema?: Schema): NewField[] {
  const lists = Object.keys(children).flatMap((name): NewField[] => [
    { name, type: 'children', list: true },
    ...(schema ? [{ name: schema.childPrefix(name) + schema.uniqueKey, type: 'string' as const, list: false }] : []),
  ]);
  if (mode === 'update') return [...lists, ...SHARED_FIELDS];
  return mode === 'sync' ? [...lists, MARK_FIELD, ...(incremental ? [ROW_FIELD] : [])] : lists;
}

/** Whether a survey is sure to come before the first write, so that the index can wait for its fields. */
async function canDefer(driver: Driver, { fields }: SearchSettings, { stream, run }: RunScope): Promise<boolean> {
  const declares = Object.values(fields).some(({ type }) => type !== 'vector');
  return !stream && !run.replays && !declares && (await driver.template?.()) !== undefined;
}

/** The part of a plan that the settings decide. */
function outline(
  settings: SearchSettings,
  { run, stream }: RunScope,
): Pick<Plan, 'mode' | 'missing' | 'deletes' | 'surveyed'> {
  const { mode, missing } = settings;
  return {
    ...namingOf(settings),
    mode: run.replays && mode !== 'update' ? 'upsert' : mode,
    missing,
    deletes: (settings.delete !== undefined && !stream && !run.replays) || undefined,
    surveyed: false,
  };
}

/** `inferred` is given once the survey for a deferred index has been made. */
export async function prepareRun(
  driver: Driver,
  settings: SearchSettings,
  scope: RunScope,
  attempt: Attempt,
  feed: Preparation,
  inferred?: NewField[],
): Promise<Plan> {
  const { collection, mode } = settings;
  const live = await driver.locate();
  if (!live && mode === 'rebuild' && scope.run.replays)
    throw new Fault('permanent', `There is no ${collection} to replay rejects into. Run the pipeline first.`);
  if (!live && !inferred && (await canDefer(driver, settings, scope)))
    return { ...NEW_INDEX, ...outline(settings, scope), collection, tag: undefined, cloud: true, deferred: true };
  const marks = mode === 'rebuild' ? [MARK_FIELD] : [];
  const located = await driver.provide(scope, live, [...(inferred ?? []), ...ownFields(settings, scope), ...marks]);
  const fence = fenceOf(collection, scope);
  const { aliases } = driver;
  // Solr takes a tenth of a second over any alias, so the rest is done meanwhile.
  const raising = located.unaliased ? Promise.resolve(false) : raiseFence(aliases, fence, located.name, attempt);
  const raised = raising.catch(() => false);
  try {
    const beginsSharing = mode === 'update' && live && (await isFirstUpdate(driver, located, scope));
    const plan = await fitSchema(driver, located, settings, scope, feed);
    // The owner may sync later, and a sync deletes only documents that have its mark.
    if (mode === 'rebuild' && (await takesMarks(driver, plan))) plan.tag = scope.tag;
    if (!located.unaliased) await closeEarlier(aliases, fence, attempt);
    if (beginsSharing) await waitForWriters(driver, located, plan, fence, attempt);
    // Only now, since a request of an earlier run could get in until its fence was closed.
    plan.since = await takeBaseline(driver, plan);
    const replacing =
      plan.mode === 'sync'
        ? (await takeSnapshot({ driver, plan, scope, attempt })) > 0
        : plan.mode === 'rebuild' && live !== undefined;
    plan.suspect = feed.suspect && replacing && !scope.run.force;
    plan.origin = await traceOrigin(scope);
    plan.fence = (await raising) ? fence : undefined;
    await beginSpan(scope, plan);
    return plan;
  } finally {
    await raised;
  }
}

/** A schema that cannot be edited can still be rebuilt, though never synced. */
async function takesMarks(driver: Driver, plan: Plan): Promise<boolean> {
  const schema = await driver.schema(plan.collection);
  try {
    await driver.addFields(plan, schema, [MARK_FIELD]);
    return true;
  } catch (error) {
    if (error instanceof Fault && error.kind === 'permanent') return false;
    throw error;
  }
}

/** Remembered, since a retry finds the field that an earlier attempt has added. */
async function isFirstUpdate(driver: Driver, { name }: Located, { store, scratch }: RunScope): Promise<boolean> {
  const key = `${scratch}/first-update`;
  if (!(await driver.schema(name)).has(UPDATED)) await saveDocument(store, key, true);
  return (await findDocument<boolean>(store, key)) === true;
}

/** See `FIRST_UPDATE_WAITS_MS`. A run shows by its aliases, where the server has those. */
async function waitForWriters(
  { aliases }: Driver,
  { name, unaliased }: Located,
  { cloud }: Plan,
  fence: string,
  { signal }: Attempt,
): Promise<void> {
  const mayHaveWriters = async (): Promise<boolean> =>
    unaliased ? !cloud : (await aliasesInto(aliases, name)).some((alias) => !alias.startsWith(fence));
  const deadline = Date.now() + FIRST_UPDATE_WAITS_MS;
  while (Date.now() < deadline && (await mayHaveWriters())) await sleep(200, undefined, { signal });
}

/** Adds the declared fields, and gives the plan so far. */
async function fitSchema(
  driver: Driver,
  located: Located,
  settings: SearchSettings,
  scope: RunScope,
  { inherited }: Preparation,
): Promise<Plan> {
  const decided = outline(settings, scope);
  const rebuilding = decided.mode === 'rebuild';
  const {
    schema,
    missing,
    retyped,
    conflicts,
    objection,
    copied,
    coversOwnIds = true,
    ...traits
  } = await inspect(driver, located, settings, rebuilding);
  if (objection) throw new Fault('pipeline', `In ${settings.collection}, ${objection}. Nothing was written.`);
  if (conflicts.length > 0) {
    throw new Fault(
      'pipeline',
      `In ${settings.collection}, ${conflicts.join('; ')}. Penstock never alters a field that is in use: change fields, or load a new index.`,
    );
  }
  const plan: Plan = {
    ...traits,
    ...decided,
    collection: located.name,
    tag: settings.mode === 'sync' ? scope.tag : undefined,
    inherited,
    spooled: scope.from === 'rejects',
  };
  // Another model may make vectors of another length, so a rebuild takes theirs from its records.
  const vectors = (rebuilding && copied ? (settings.vectors ?? []) : [])
    .map((path): NewField => ({ name: fieldName(path, schema, traits.ascii), type: 'vector', list: false }))
    .filter(({ name }) => schema.has(name) && schema.field(name)?.kind === 'vector');
  const changed = [...retyped, ...vectors];
  const current = (changed.length > 0 && (await driver.retypeFields?.(plan, schema, changed))) || schema;
  const fitted = await driver.addFields(plan, current, [...missing, ...ownFields(settings, scope, schema)]);
  return { ...plan, coversOwnIds: coversOwnIds || fitted.has(OWN_ID) };
}
