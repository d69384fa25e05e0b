// Finds, describes and makes the collection that a run writes to.
import { Fault } from '../../../core/faults.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Client } from '../search/client.ts';
import type { Located, Traits } from '../search/driver.ts';
import { MARK } from '../search/ids/marks.ts';
import { generationOf } from '../search/rebuild.ts';
import { ReplyError } from '../search/reply-error.ts';
import { OWN_ID } from '../search/schema/flatten.ts';
import type { NewField } from '../search/schema/schema.ts';
import type { SearchSettings } from '../search/settings.ts';
import { chainTraits } from './cluster/chain.ts';
import { admin, CREATED, type Found, isHalfMade, locate } from './cluster/collections.ts';
import { hasOneShard } from './cluster/documents.ts';
import { type Create, creator } from './create.ts';
import { createGeneration, isCopied } from './generations.ts';
import { SolrSchema } from './schema/schema.ts';

export type Existing = Exclude<Found, { kind: 'missing' }> & Located;

function existing(found: Found): Existing | undefined {
  return found.kind === 'missing' ? undefined : { ...found, unaliased: found.kind !== 'collection' };
}

/** Finds what `collection` names, and refuses a mode that it cannot serve. */
export async function locateFor(client: Client, { collection, mode }: SearchSettings): Promise<Existing | undefined> {
  const found = await locate(client, collection);
  if (found.kind === 'core' && mode === 'rebuild') {
    throw new Fault(
      'pipeline',
      `mode: rebuild swaps an alias, and Solr at ${client.url} is standalone. Use mode: sync.`,
    );
  }
  if (found.kind === 'hidden' && (mode === 'sync' || mode === 'rebuild')) {
    throw new Fault(
      'permanent',
      `mode: ${mode} reads the cluster's state. Give this user Solr's collection-admin-read permission.`,
    );
  }
  return existing(found);
}

export async function traitsOf(client: Client, located: Existing): Promise<Traits> {
  const { name } = located;
  const state = located.kind === 'collection' ? located.state : undefined;
  const [schema, chain] = await Promise.all([SolrSchema.load(client, name), chainTraits(client, name)]).catch(
    (error: unknown) => {
      if (state || !(error instanceof ReplyError) || error.status !== 404) throw error;
      throw new Fault(
        'permanent',
        `Solr at ${client.url} has no ${name}, and Penstock cannot create it there. Create it with: bin/solr create -c ${name}`,
      );
    },
  );
  if (!schema.document.uniqueKey) {
    throw new Fault(
      'permanent',
      `The schema of ${name} has no uniqueKey, so a retry would index records twice. Give it one.`,
    );
  }
  return {
    schema,
    ...chain,
    ours: state?.[CREATED] !== undefined,
    cloud: state !== undefined,
    copied: state !== undefined && isCopied(state),
    routed: await isRouted(client, located),
    // Where version 0.1 made the mark's field, that has no `omitNorms`.
    coversOwnIds:
      schema.has(OWN_ID) || !schema.document.fields.some(({ name, omitNorms }) => name === MARK && !omitNorms),
  };
}

async function isRouted(client: Client, located: Existing): Promise<boolean> {
  if (located.kind !== 'collection') return located.kind === 'hidden' && !(await hasOneShard(client, located.name));
  const { router, shards } = located.state;
  return Object.keys(shards).length > 1 && (router.name !== 'compositeId' || Boolean(router.field));
}

/** See `Driver.provide`. */
export async function provide(
  client: Client,
  settings: SearchSettings,
  scope: RunScope,
  live: Existing | undefined,
  fields: NewField[],
): Promise<Existing> {
  const create = creator(client, settings, scope, fields);
  return provideOnce(client, settings, scope, live, create).catch(async (error: unknown) => {
    // A Solr that died while copying a configuration fails once more, and only then clears the copy away.
    if (!(error instanceof ReplyError && /core creation failed/i.test(error.said))) throw error;
    return provideOnce(client, settings, scope, await locateFor(client, settings), create);
  });
}

async function provideOnce(
  client: Client,
  { collection, mode }: SearchSettings,
  scope: RunScope,
  live: Existing | undefined,
  create: Create,
): Promise<Existing> {
  const { run } = scope;
  let name = collection;
  if (mode === 'rebuild' && !run.replays) {
    await createGeneration(client, collection, live ?? { kind: 'missing' }, scope, create);
    name = generationOf(collection, run);
  } else if (live?.kind === 'collection' && live.state[CREATED] === run.id && (await isHalfMade(client, live.name))) {
    await admin(client, 'DELETE', { name: collection });
    await create(collection);
  } else if (live) {
    return live;
  } else {
    await create(collection);
  }
  const made = existing(await locate(client, name));
  if (!made) throw new Fault('transient', `Solr has not finished creating ${name}.`);
  return made;
}
