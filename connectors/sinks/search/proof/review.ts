import { findDocument, loadDocument, saveDocument } from '../../../../core/documents.ts';
import type { RunScope } from '../../../../core/run.ts';
import type { PublishContext } from '../../../../core/sink.ts';
import type { Driver } from '../driver.ts';
import { closeAliases, openAlias } from '../fence/aliases.ts';
import { withChannel } from '../fence/channel.ts';
import { notesOf, verdictOf } from '../ids/reconcile.ts';
import type { Plan } from '../plan.ts';
import { type Audit, audit, type Claim, claimAfter } from './audit.ts';
import { resendSpooled } from './resend.ts';
import { readSpool, type Spooled, spoolsOf } from './spool.ts';

const auditsFolder = ({ scratch }: RunScope): string => `${scratch}/audits`;

/** The audit that a finite run's resend pass answers; or, once the run publishes, the one that wanted nothing. */
export async function lastAudit(scope: RunScope): Promise<Audit | undefined> {
  const numbers = (await scope.store.children(auditsFolder(scope))).map(Number).filter(Number.isInteger);
  return numbers.length > 0 ? loadDocument(scope.store, `${auditsFolder(scope)}/${Math.max(...numbers)}`) : undefined;
}

/** The units that hold a record which the index lacks, or which an earlier one with its id may have overtaken. */
export async function reviewRun(driver: Driver, context: PublishContext, resent: number): Promise<number[]> {
  const { scope, attempt } = context;
  const plan = context.plan as Plan;
  const key = `${auditsFolder(scope)}/${resent}`;
  const before = await lastAudit(scope);
  if (before?.units.length === 0) return [];
  const saved = await findDocument<Audit>(scope.store, key);
  if (saved) return saved.units;

  const first = before ? undefined : await claimOfLoad(context);
  const closing = closeAliases(driver.aliases, first && plan.fence !== undefined ? [`${plan.fence}load`] : [], attempt);
  closing.catch(() => {});
  // With no id twice, a late request can only repeat what the index has, so the commit need not wait.
  if (!first?.inOrder || plan.routed || plan.mode === 'update') await closing;
  const result = await withChannel(driver, context, async (channel) => {
    const inquiry = { driver, channel, plan, scope, attempt };
    let claim = first ?? claimAfter(inquiry, before as Audit);
    for (let pass = resent; ; pass++) {
      const found = await audit(inquiry, claim, `${scope.scratch}/review/${attempt.token}-${pass}`, pass);
      if (!plan.spooled || found.documents === 0) return found;
      await resendSpooled(inquiry, found, (unit, places) => spooledAt(context, unit, places));
      claim = claimAfter(inquiry, found);
    }
  });
  await closing;
  if (plan.fence !== undefined && result.units.length > 0)
    await openAlias(driver.aliases, `${plan.fence}resend`, plan.collection, attempt);
  attempt.assertLive();
  const isFirst = await saveDocument(scope.store, key, result, { exclusive: true });
  return (isFirst ? result : await loadDocument<Audit>(scope.store, key)).units;
}

async function claimOfLoad(context: PublishContext): Promise<Claim> {
  const { duplicates } = await verdictOf(context);
  const { since = {}, mode } = context.plan as Plan;
  return { since, notes: async () => notesOf(context), inOrder: duplicates === 0 || mode === 'update' };
}

/** A spool has each document's row, so the other records of a wanted row go with it. */
async function* spooledAt(
  { scope, outputs }: PublishContext,
  unit: number,
  places: Set<string>,
): AsyncIterable<Spooled[]> {
  const rows = new Set([...places].map((place) => Number.parseInt(place, 10)));
  for (const key of spoolsOf(
    scope,
    outputs.filter((output) => output.unit === unit),
  )) {
    yield (await readSpool(scope, key)).filter(({ turn }) => rows.has(turn >>> 0));
  }
}
