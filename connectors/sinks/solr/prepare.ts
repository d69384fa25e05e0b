import type { Attempt } from '../../../core/attempt.ts';
import { Fault } from '../../../core/faults.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Preparation } from '../../../core/sink.ts';
import { chainTraits } from './cluster/chain.ts';
import { type SolrClient, SolrError } from './cluster/client.ts';
import { admin, CREATED, countDocuments, isHalfMade, type Located, locate } from './cluster/collections.ts';
import { hasOneShard } from './cluster/documents.ts';
import { type Create, creator, NEW_COLLECTION, ownFields } from './create.ts';
import { closeEarlier, fenceOf, raiseFence } from './fence/aliases.ts';
import { marksCoverOwnIds } from './ids/marks.ts';
import type { Plan } from './plan.ts';
import { takeBaseline } from './proof/baseline.ts';
import { createGeneration, generationOf, isCopied } from './rebuild.ts';
import { beginSpan, traceOrigin } from './replay/spans.ts';
import { addFields, type NewField, retypeFields } from './schema/additions.ts';
import { compareDeclared } from './schema/declared.ts';
import type { Naming } from './schema/flatten.ts';
import { Schema } from './schema/schema.ts';
import { Template } from './schema/template.ts';
import type { SolrSettings } from './settings.ts';
import { takeSnapshot } from './sync.ts';

type Existing = Exclude<Located, { kind: 'missing' }>;

export interface Inspection extends Naming {
  schema: Schema;
  ours: boolean;
  ignores?: boolean;
  /** Declared fields that the schema lacks, and what stands against the others. */
  missing: NewField[];
  /** Those that a rebuild gives another type, in its own copy of the schema. */
  retyped: NewField[];
  conflicts: string[];
}

/** Finds what `collection` names, and refuses a mode that it cannot serve. */
export async function locateFor(client: SolrClient, { collection, mode }: SolrSettings): Promise<Located> {
  const located = await locate(client, collection);
  if (located.kind === 'core' && mode === 'rebuild') {
    throw new Fault(
      'pipeline',
      `mode: rebuild swaps an alias, and Solr at ${client.url} is standalone. Use mode: sync.`,
    );
  }
  if (located.kind === 'hidden' && mode !== 'upsert') {
    throw new Fault(
      'permanent',
      `mode: ${mode} reads the cluster's state. Give this user Solr's collection-admin-read permission.`,
    );
  }
  return located;
}

/** With `rebuilding`, the run's collection starts empty. */
export async function inspect(
  client: SolrClient,
  located: Existing,
  settings: SolrSettings,
  rebuilding: boolean,
): Promise<Inspection> {
  const { name } = located;
  const ours = located.kind === 'collection' && located.state[CREATED] !== undefined;
  const [schema, { ascii, ignores }, fresh] = await Promise.all([
    Schema.load(client, name),
    chainTraits(client, name),
    ours && (rebuilding || isEmpty(client, name)),
  ]).catch((error: unknown) => {
    if (located.kind === 'collection' || !(error instanceof SolrError) || error.status !== 404) throw error;
    throw new Fault(
      'permanent',
      `Solr at ${client.url} has no ${name}, and Penstock cannot create it there. Create it with: bin/solr create -c ${name}`,
    );
  });
  if (!schema.document.uniqueKey) {
    throw new Fault(
      'permanent',
      `The schema of ${name} has no uniqueKey, so a retry would index records twice. Give it one.`,
    );
  }
  const { missing, conflicts } = compareDeclared(settings.fields, schema, { ascii, fresh });
  const copied = rebuilding && located.kind === 'collection' && isCopied(located.state);
  const inspection: Inspection = { schema, ours, ascii, ignores, fresh, missing, retyped: [], conflicts: [] };
  for (const { field, dynamic, message } of conflicts) {
    if (dynamic && (copied || (await isUnused(client, settings.collection, field.name)))) missing.push(field);
    else if (copied) inspection.retyped.push(field);
    else inspection.conflicts.push(message);
  }
  return inspection;
}

async function isUnused(client: SolrClient, collection: string, field: string): Promise<boolean> {
  return (await countDocuments(client, collection, `${field.replace(/\W/gu, '\\$&')}:*`)) === 0;
}

async function isEmpty(client: SolrClient, name: string): Promise<boolean> {
  return (await countDocuments(client, name)) === 0;
}

async function isRouted(client: SolrClient, located: Existing): Promise<boolean> {
  if (located.kind !== 'collection') return located.kind === 'hidden' && !(await hasOneShard(client, located.name));
  const { router, shards } = located.state;
  return Object.keys(shards).length > 1 && (router.name !== 'compositeId' || router.field !== undefined);
}

/** The collection to write to, created if need be. */
async function provide(
  client: SolrClient,
  settings: SolrSettings,
  scope: RunScope,
  live: Located,
  create: Create,
): Promise<Existing> {
  const { run } = scope;
  const { collection, mode } = settings;
  let name = collection;
  if (mode === 'rebuild' && !run.replays) {
    await createGeneration(client, collection, live, scope, create);
    name = generationOf(collection, run);
  } else if (live.kind === 'collection' && live.state[CREATED] === run.id && (await isHalfMade(client, live.name))) {
    await admin(client, 'DELETE', { name: collection });
    await create(collection);
  } else if (live.kind !== 'missing') {
    return live;
  } else if (mode === 'rebuild') {
    throw new Fault('permanent', `There is no ${collection} to replay rejects into. Run the pipeline first.`);
  } else {
    await create(collection);
  }
  const made = await locate(client, name);
  if (made.kind === 'missing') throw new Fault('transient', `Solr has not finished creating ${name}.`);
  return made;
}

/** Whether a survey is sure to come before the first write, so that the collection can wait for its fields. */
async function canDefer(client: SolrClient, { fields }: SolrSettings, { stream, run }: RunScope): Promise<boolean> {
  return !stream && !run.replays && Object.keys(fields).length === 0 && (await Template.load(client)) !== undefined;
}

/** `inferred` is given once the survey for a deferred collection has been made. */
export async function prepareRun(
  client: SolrClient,
  settings: SolrSettings,
  scope: RunScope,
  attempt: Attempt,
  feed: Preparation,
  inferred?: NewField[],
): Promise<Plan> {
  const { collection, mode } = settings;
  const live = await locateFor(client, settings);
  if (live.kind === 'missing' && !inferred && (await canDefer(client, settings, scope))) {
    return {
      ...NEW_COLLECTION,
      collection,
      mode,
      tag: undefined,
      cloud: true,
      declared: [],
      surveyed: false,
      deferred: true,
    };
  }
  const create = creator(client, settings, scope, inferred ?? []);
  const located = await provide(client, settings, scope, live, create).catch(async (error: unknown) => {
    // A Solr that died while copying a configuration fails once more, and only then clears the copy away.
    if (!(error instanceof SolrError && /core creation failed/i.test(error.said))) throw error;
    return provide(client, settings, scope, await locateFor(client, settings), create);
  });
  const fence = fenceOf(collection, scope);
  const state = located.kind === 'collection' ? located.state : undefined;
  // Solr takes a tenth of a second over any alias, so the rest is done meanwhile.
  const raising = state ? raiseFence(client, fence, located.name, attempt) : Promise.resolve(false);
  const raised = raising.catch(() => false);
  try {
    const [plan, key] = await fitSchema(client, located, settings, scope, feed);
    if (state) await closeEarlier(client, fence, attempt);
    // Only now, since a request of an earlier run could get in until its fence was closed.
    plan.since = await takeBaseline(client, plan, key);
    const replacing =
      plan.mode === 'sync'
        ? (await takeSnapshot({ client, plan, state, scope, attempt })) > 0
        : plan.mode === 'rebuild' && live.kind !== 'missing';
    plan.suspect = feed.suspect && replacing && !scope.run.force;
    plan.origin = await traceOrigin(scope);
    plan.fence = (await raising) ? fence : undefined;
    await beginSpan(scope, plan);
    return plan;
  } finally {
    await raised;
  }
}

/** Adds the declared fields. Gives the plan so far, and the unique key. */
async function fitSchema(
  client: SolrClient,
  located: Existing,
  settings: SolrSettings,
  scope: RunScope,
  { inherited }: Preparation,
): Promise<[Plan, string]> {
  const mode = scope.run.replays ? 'upsert' : settings.mode;
  const { schema, missing, retyped, conflicts, ...traits } = await inspect(
    client,
    located,
    settings,
    mode === 'rebuild',
  );
  if (conflicts.length > 0) {
    throw new Fault(
      'pipeline',
      `In ${settings.collection}, ${conflicts.join('; ')}. Penstock never alters a field that is in use: change fields, or load a new collection.`,
    );
  }
  const marked = settings.mode === 'sync';
  const plan: Plan = {
    ...traits,
    collection: located.name,
    mode,
    tag: marked ? scope.tag : undefined,
    inherited,
    spooled: scope.from === 'rejects',
    cloud: located.kind === 'collection',
    routed: await isRouted(client, located),
    declared: Object.keys(settings.fields),
    cutsTimes: settings.cutsTimes,
    surveyed: false,
  };
  const current = retyped.length > 0 ? await retypeFields(client, plan.collection, schema, retyped) : schema;
  const fitted = await addFields(client, plan, current, [...missing, ...ownFields(settings, scope)]);
  return [{ ...plan, coversOwnIds: marksCoverOwnIds(fitted) }, schema.uniqueKey];
}
