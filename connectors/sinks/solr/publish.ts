import { findDocument, saveDocument } from '../../../core/documents.ts';
import { Fault } from '../../../core/faults.ts';
import type { PublishContext, Published } from '../../../core/sink.ts';
import { carryOver } from './carry-over.ts';
import type { SolrClient } from './cluster/client.ts';
import { countDocuments, locate } from './cluster/collections.ts';
import { commit, ensureLeaders } from './cluster/commit.ts';
import { closeFence } from './fence/aliases.ts';
import { doubtNotices, withChannel } from './fence/channel.ts';
import { guardDeletes } from './guard.ts';
import { holdings } from './holdings.ts';
import { verdictOf } from './ids/reconcile.ts';
import { findTwins } from './ids/twins.ts';
import type { Plan, Progress } from './plan.ts';
import { lastAudit } from './proof/review.ts';
import { proveRound } from './proof/round.ts';
import { swap } from './rebuild.ts';
import { keepSpan } from './replay/spans.ts';
import { OWN_ID } from './schema/flatten.ts';
import type { SolrSettings } from './settings.ts';
import { deleteVanished } from './sync.ts';

/** Why a document that the feed lacks may yet belong to it. */
function whySpared({ hasGaps }: PublishContext, nameless = 0): string | undefined {
  if (hasGaps) return 'the source may have missed their records';
  return nameless > 0 ? `${nameless} rejected records have no id, and could be any of them` : undefined;
}

/** Throws unless the deletes or the swap may go ahead. */
export async function approveRun(client: SolrClient, settings: SolrSettings, context: PublishContext): Promise<void> {
  const { mode, collection } = context.plan as Plan;
  if (mode === 'upsert') return;
  const { accepted, scope } = context;
  const { duplicates, held, vanished, nameless, kept = 0 } = await verdictOf(context);
  const lost = whySpared(context, nameless) ? 0 : vanished;
  if (mode === 'sync') return guardDeletes(settings, scope.run, { accepted: accepted + kept, held, lost });

  const live = await locate(client, settings.collection);
  if (live.kind === 'collection' && live.name === collection) return;
  await commit(client, context.plan as Plan);
  const count = await countDocuments(client, collection);
  // Once documents have been carried over, the count says nothing of the load.
  const counted = `${scope.scratch}/counted`;
  if (count !== accepted - duplicates && !(await findDocument(scope.store, counted))) {
    throw new Fault(
      'permanent',
      `The new collection ${collection} has ${count} documents, where the run delivered ${accepted - duplicates} different ids. The alias was not swapped. Check that id gives the same value each time, and that nothing else adds or drops documents.`,
    );
  }
  if (live.kind === 'missing') return guardDeletes(settings, scope.run, { accepted, held: 0, lost: 0 });
  await saveDocument(scope.store, counted, true);
  const before = await countDocuments(client, live.name);
  await carryOver(client, settings, context, live.name, async () => {
    const lost = Math.max(before - (await countDocuments(client, collection)), 0);
    guardDeletes(settings, scope.run, { accepted, held: before, lost });
  });
}

export async function publishRun(
  client: SolrClient,
  settings: SolrSettings,
  context: PublishContext,
): Promise<Published> {
  const { scope, attempt, accepted, final } = context;
  const plan = context.plan as Plan;
  const states = context.outputs.map(({ state }) => state as Progress | undefined);
  const verdict = scope.stream ? undefined : await verdictOf(context);
  const audit = scope.stream ? await proveRound(client, context) : await lastAudit(scope);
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
        await withChannel(client, context, (channel) =>
          deleteVanished({ client, channel, plan, scope, attempt }, runs),
        );
      deleted += count;
    };
    await remove(verdict.vanished, verdict.vanishedRuns);
    const twins = await findTwins({ client, plan, scope, attempt }, verdict);
    await remove(twins.count, twins.runs);
  }
  if (final) await closeFence(client, plan.fence, attempt);
  attempt.assertLive();
  // A finite run's audit and its deletes have committed.
  const behind = final ? await (scope.stream || !audit ? commit : ensureLeaders)(client, plan) : [];
  await keepSpan(client, context);
  notices.push(...(await doubtNotices(scope, settings.collection)));
  if (audit?.blind) {
    notices.push(
      `Solr shows this user neither when ${settings.collection} last started nor its documents' versions, so a loss in a crash of Solr would go unseen. Give the user core-admin-read, or the core an updateLog.`,
    );
  }
  if (plan.mode === 'rebuild') {
    const carried = (await countDocuments(client, plan.collection)) - (accepted - (verdict?.duplicates ?? 0));
    if (carried > 0) {
      const others = verdict?.nameless
        ? ` ${verdict.nameless} rejected records have no id, and could be any that the feed lacks.`
        : '';
      notices.push(
        `${carried} documents were copied from the old ${settings.collection}, in place of ${context.hasGaps ? 'records that may have been missed' : 'rejected records'}.${others}`,
      );
    }
    attempt.assertLive();
    notices.push(...(await swap(client, settings.collection, plan, scope)));
  }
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
  const total = (figure: 'unchanged' | 'present' | 'superseded'): number =>
    states.reduce((sum, state) => sum + (state?.[figure] ?? 0), 0);
  const [unchanged, superseded] = [total('unchanged') + total('present'), total('superseded')];
  if (superseded > 0) {
    notices.push(
      `${superseded} replayed records were not written to ${settings.collection}, since later records with their ids are there. They count as duplicates.`,
    );
  }
  const duplicates = (verdict?.duplicates ?? 0) + superseded;
  const link = `${client.url}/${settings.collection}/select?q=*:*`;
  const holds = context.keptRows && verdict && (await holdings(client, settings, scope, verdict));
  return { written: accepted - unchanged - superseded, unchanged, deleted, duplicates, notices, link, holds };
}
