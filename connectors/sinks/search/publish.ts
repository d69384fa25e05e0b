import { findDocument, saveDocument } from '../../../core/documents.ts';
import { Fault } from '../../../core/faults.ts';
import type { PublishContext, Published } from '../../../core/sink.ts';
import { carryOver } from './carry-over.ts';
import type { Driver, Engine } from './driver.ts';
import { closeFence } from './fence/aliases.ts';
import { doubtNotices, withChannel } from './fence/channel.ts';
import { figuresOf } from './figures.ts';
import { guardDeletes } from './guard.ts';
import { holdings } from './holdings.ts';
import { verdictOf } from './ids/reconcile.ts';
import { findTwins } from './ids/twins.ts';
import { keepLateUpdates, keepUpdates } from './keep-updates.ts';
import type { Plan, Progress } from './plan.ts';
import { lastAudit } from './proof/review.ts';
import { proveRound } from './proof/round.ts';
import { discardOlder, refuseIfRebuilt, swap } from './rebuild.ts';
import { keepSpan } from './replay/spans.ts';
import { OWN_ID } from './schema/flatten.ts';
import type { SearchSettings } from './settings.ts';
import { deleteVanished } from './sync.ts';
import { verify } from './verify.ts';

/** Why a document that the feed lacks may yet belong to it. */
function whySpared({ hasGaps }: PublishContext, nameless = 0): string | undefined {
  if (hasGaps) return 'the source may have missed their records';
  return nameless > 0 ? `${nameless} rejected records have no id, and could be any of them` : undefined;
}

/** Throws unless the deletes or the swap may go ahead. */
export async function approveRun(driver: Driver, settings: SearchSettings, context: PublishContext): Promise<void> {
  const { mode, collection } = context.plan as Plan;
  const { accepted, scope } = context;
  if (mode === 'upsert' || mode === 'update')
    return scope.stream ? undefined : refuseIfRebuilt(driver, context.plan as Plan);
  const { held, vanished, nameless, kept = 0, deleted = 0 } = await verdictOf(context);
  const lost = whySpared(context, nameless) || vanished === 0 ? 0 : vanished + deleted;
  if (mode === 'sync') return guardDeletes(settings, scope.run, { accepted: accepted + kept, held, lost });

  const live = await driver.locate();
  if (live?.name === collection) return;
  await approveGeneration(driver, settings, context, live?.name);
  await verify(driver, collection, settings.verify, 'The alias was not swapped.');
}

/** Checks the new index's size, and gives it what it must keep of the live one. */
async function approveGeneration(
  driver: Driver,
  settings: SearchSettings,
  context: PublishContext,
  live: string | undefined,
): Promise<void> {
  const { accepted, scope } = context;
  const { collection } = context.plan as Plan;
  const { duplicates } = await verdictOf(context);
  await driver.commit(context.plan as Plan);
  const count = await driver.count(collection);
  // Once documents have been carried over, the count says nothing of the load.
  const counted = `${scope.scratch}/counted`;
  if (count !== accepted - duplicates && !(await findDocument(scope.store, counted))) {
    throw new Fault(
      'permanent',
      `The new index ${collection} has ${count} documents, where the run delivered ${accepted - duplicates} different ids. The alias was not swapped. Check that id gives the same value each time, and that nothing else adds or drops documents.`,
    );
  }
  if (live === undefined) return guardDeletes(settings, scope.run, { accepted, held: 0, lost: 0 });
  await saveDocument(scope.store, counted, true);
  const before = await driver.count(live);
  await carryOver(driver, settings, context, live, async () => {
    const lost = Math.max(before - (await driver.count(collection)), 0);
    guardDeletes(settings, scope.run, { accepted, held: before, lost });
  });
  await keepUpdates(driver, context, live);
}

export async function publishRun(
  engine: Engine,
  driver: Driver,
  settings: SearchSettings,
  context: PublishContext,
): Promise<Published> {
  const { scope, attempt, accepted, final } = context;
  const plan = context.plan as Plan;
  const states = context.outputs.map(({ state }) => state as Progress | undefined);
  const verdict = scope.stream ? undefined : await verdictOf(context);
  const audit = scope.stream ? await proveRound(driver, context) : await lastAudit(scope);
  const notices: string[] = [];
  let deleted = 0;
  const spared = whySpared(context, verdict?.nameless);
  if (verdict?.vanished && spared) {
    notices.push(
      `${verdict.vanished} documents in ${settings.collection} are not in the feed, but none was deleted: ${spared}.`,
    );
  } else if (verdict && !spared) {
    const remove = async (count: number, runs: string[]): Promise<void> => {
      if (count > 0)
        await withChannel(driver, context, (channel) =>
          deleteVanished({ driver, channel, plan, scope, attempt }, runs),
        );
      deleted += count;
    };
    await remove(verdict.vanished, verdict.vanishedRuns);
    const twins = await findTwins({ driver, plan, scope, attempt }, verdict);
    await remove(twins.count, twins.runs);
  }
  if (final) await closeFence(driver.aliases, plan.fence, attempt);
  attempt.assertLive();
  // A finite run's audit and its deletes have committed.
  if (final && (scope.stream || !audit)) await driver.commit(plan);
  const behind = final ? await driver.behind(plan) : [];
  await keepSpan(driver, context);
  notices.push(...(await doubtNotices(scope, settings.collection, engine)));
  if (audit?.blind) {
    notices.push(
      `${driver.title} shows this user neither when ${settings.collection} last started nor its documents' versions, so a loss in its crash would go unseen. Give the user core-admin-read, or the core an updateLog.`,
    );
  }
  if (plan.mode === 'rebuild') notices.push(...(await publishGeneration(driver, settings, context)));
  if (behind.length > 0) {
    notices.push(
      `Some replicas are down or recovering (${behind.join(', ')}). Until they catch up, the documents have fewer copies than usual.`,
    );
  }
  if (states.some((state) => state?.displacedId)) {
    notices.push(
      `Unchanged documents that Penstock 0.1 wrote lack their record's own id. To write them again with it, set fields: { ${OWN_ID}: string }.`,
    );
  }
  // Only a survey shows which deletes met a document.
  const figures = figuresOf(states, accepted, plan.deletes ? (verdict?.deleted ?? 0) : undefined);
  const superseded = figures.duplicates;
  if (states.some((state) => state?.skipped))
    notices.push(
      `Some updates were skipped, since ${settings.collection} lacks their documents. They count as unchanged.`,
    );
  if (superseded > 0) {
    notices.push(
      `${superseded} replayed records were not written to ${settings.collection}, since later records with their ids are there. They count as duplicates.`,
    );
  }
  const duplicates = (plan.mode === 'update' ? 0 : (verdict?.duplicates ?? 0)) + superseded;
  const link = driver.link();
  const holds = context.keptRows && verdict && (await holdings(driver, settings, scope, verdict));
  return { ...figures, deleted: deleted + figures.deleted, duplicates, notices, link, holds };
}

/** Swaps the alias, and gives notices. */
async function publishGeneration(
  driver: Driver,
  { collection }: SearchSettings,
  context: PublishContext,
): Promise<string[]> {
  const plan = context.plan as Plan;
  const { duplicates, nameless } = await verdictOf(context);
  const carried = (await driver.count(plan.collection)) - (context.accepted - duplicates);
  context.attempt.assertLive();
  await swap(driver, collection, plan);
  await keepLateUpdates(driver, context);
  await closeFence(driver.aliases, plan.fence, context.attempt);
  const notices = await discardOlder(driver, collection, plan, context.scope);
  if (carried <= 0) return notices;
  const others = nameless ? ` ${nameless} rejected records have no id, and could be any that the feed lacks.` : '';
  return [
    `${carried} documents were copied from the old ${collection}, in place of ${context.hasGaps ? 'records that may have been missed' : 'rejected records'}.${others}`,
    ...notices,
  ];
}
