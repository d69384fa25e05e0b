// A rebuild starts from nothing, so the fields that update feeds have set are copied from the live index.
import { findDocument, saveDocument } from '../../../core/documents.ts';
import { Fault } from '../../../core/faults.ts';
import type { PublishContext } from '../../../core/sink.ts';
import { Copier } from './copier.ts';
import { type Driver, IDS_A_QUERY } from './driver.ts';
import { aliasesInto } from './fence/aliases.ts';
import { withChannel } from './fence/channel.ts';
import { ROW_FIELD } from './ids/kept-rows.ts';
import { MARK_FIELD } from './ids/marks.ts';
import type { Plan } from './plan.ts';
import { MOST_REPEATS, takeBaseline } from './proof/inquiry.ts';
import { UPDATED, UPDATED_FIELD, updatedFields } from './updated.ts';

/** Lets a finite run end. A stream never does. */
const WAIT_MS = 120_000;

/** An update carries a document's marks over, so it must know those fields before any feed writes them. */
export const SHARED_FIELDS = [UPDATED_FIELD, MARK_FIELD, ROW_FIELD];

/** The live index, and its version when its updates were copied. */
type Copied = { live: string; version?: string | undefined };

const keyOf = ({ scope }: PublishContext): string => `${scope.scratch}/updates-copied`;

/** Before the swap. May be repeated. */
export async function keepUpdates(driver: Driver, context: PublishContext, live: string): Promise<void> {
  const isShared = (await driver.schema(live)).has(UPDATED);
  if (isShared) await waitForOthers(driver, context, live);
  const version = isShared ? await copyUpdates(driver, context, { live }) : undefined;
  await saveDocument(context.scope.store, keyOf(context), { live, version } satisfies Copied);
}

/** After it: an update run may have begun and ended since they were copied. One that is still open fails. */
export async function keepLateUpdates(driver: Driver, context: PublishContext): Promise<void> {
  const { store } = context.scope;
  const copied = await findDocument<Copied>(store, keyOf(context));
  // An alias of the same name hides it now.
  const isHidden = copied && (await driver.aliases.list()).has(copied.live);
  if (copied && !isHidden && (await driver.schema(copied.live)).has(UPDATED))
    await copyUpdates(driver, context, copied);
  await store.remove(keyOf(context));
}

async function waitForOthers(driver: Driver, { scope }: PublishContext, live: string): Promise<void> {
  const [alias] = scope.run.force ? [] : await aliasesInto(driver.aliases, live);
  if (alias === undefined) return;
  const key = `${scope.scratch}/waiting-since`;
  await saveDocument(scope.store, key, Date.now(), { exclusive: true });
  const busy = `Run ${alias.split('_')[4]} is writing to ${live}, whose documents an update feed shares.`;
  if (Date.now() - ((await findDocument<number>(scope.store, key)) ?? 0) < WAIT_MS)
    throw new Fault('transient', `${busy} The swap waits for it.`);
  throw new Fault(
    'permanent',
    `${busy} What it writes from now on would be lost, so the alias was not swapped. Stop that run while you rebuild, or use mode: sync. If it was terminated, run its pipeline once, or delete the alias ${alias}.`,
  );
}

/** Copies those above the version, and gives the live index's version from before it read them. */
async function copyUpdates(
  driver: Driver,
  context: PublishContext,
  { live, version: after }: Copied,
): Promise<string | undefined> {
  const plan = context.plan as Plan;
  const { version } = await takeBaseline(driver, { ...plan, collection: live });
  if (after !== undefined && version === after) return version;
  await driver.addFields(plan, await driver.schema(plan.collection), SHARED_FIELDS);
  const complaint = (why: string): string =>
    `rebuild would lose fields that an update feed has set, since it cannot copy them from ${live}. ${why} The alias was not swapped. If that feed added a field during this run, run it again. To let them go, use --force.`;
  const objection = (await driver.schema(plan.collection)).objection({ mode: 'update', children: {} });
  return withChannel(driver, context, async (channel) => {
    const isTooLate = (await driver.locate())?.name === plan.collection;
    const copier = new Copier(driver, context, channel, context.scope.run.force || isTooLate ? undefined : complaint);
    if (objection) return void copier.refuse(objection);
    for (let pass = 0; pass <= MOST_REPEATS; pass++) {
      const epoch = await driver.epoch(plan);
      for await (const page of driver.ids(live, after === undefined ? { has: UPDATED } : { has: UPDATED, after })) {
        while (page.length > 0) {
          context.attempt.signal.throwIfAborted();
          const found = await driver.find(live, page.splice(0, IDS_A_QUERY), [UPDATED]);
          await copier.copy(
            found.map((stored) => ({ id: stored.id, fields: updatedFields(stored) })),
            'update',
          );
        }
      }
      await driver.commit(plan);
      if (epoch === (await driver.epoch(plan))) return version;
    }
    throw new Fault('transient', `${driver.title} keeps restarting while updates are copied to ${plan.collection}.`);
  });
}
