import type { PublishContext } from '../../../../core/sink.ts';
import { RunWriter } from '../../../notes/runs.ts';
import type { Driver } from '../driver.ts';
import { forgetErasedBefore } from '../erased-updates.ts';
import { withChannel } from '../fence/channel.ts';
import { WRITTEN } from '../ids/fates.ts';
import { placeOf } from '../ids/winners.ts';
import type { Baseline, Plan, Progress } from '../plan.ts';
import { type Audit, audit, type Claim, claimAfter } from './audit.ts';
import { resendSpooled } from './resend.ts';
import { readSpool, removeSpoolsBefore, spoolFolder, spoolsOf } from './spool.ts';

/** Commits a stream's round, and sends from its spools whatever the engine has lost. Undefined if the round sent nothing. */
export async function proveRound(driver: Driver, context: PublishContext): Promise<Audit | undefined> {
  const { scope, attempt, outputs } = context;
  const plan = context.plan as Plan;
  const spools = spoolsOf(scope, outputs);
  const unit = outputs[0]?.unit ?? 0;
  await removeSpoolsBefore(scope, unit);
  if (plan.mode === 'update') await forgetErasedBefore(scope, unit);
  if (spools.length === 0) return void (await driver.commit(plan, true));
  const folder = `${spoolFolder(scope, unit)}/review-${attempt.token}`;

  // In these notes a spool stands for a unit, and a document's place in it for its row.
  async function notes(): Promise<string[]> {
    const sent = new RunWriter(scope.store, `${folder}/sent`);
    for (const [number, key] of spools.entries()) {
      for (const [at, { id }] of (await readSpool(scope, key)).entries()) sent.note(id, WRITTEN, number, at);
      await sent.saveIfFull();
    }
    await sent.save();
    return sent.keys;
  }

  return withChannel(driver, context, async (channel) => {
    const inquiry = { driver, channel, plan, scope, attempt };
    let claim: Claim = { since: commonBaseline(context), notes, inOrder: true };
    for (let resent = 0; ; resent++) {
      const result = await audit(inquiry, claim, `${folder}/${resent}`, resent);
      if (result.documents === 0) return result;
      await resendSpooled(inquiry, result, async function* (number, places) {
        yield (await readSpool(scope, spools[number] as string)).filter((_, at) => places.has(placeOf(at, 0)));
      });
      claim = claimAfter(inquiry, result);
    }
  });
}

/** An aggregate's results may come in several units, each with a baseline of its own. */
function commonBaseline({ outputs }: PublishContext): Baseline {
  const [first = {}, ...others] = outputs.flatMap(({ state }) => (state as Progress | undefined)?.since ?? []);
  const agreed = (part: keyof Baseline): string | undefined =>
    others.every((other) => other[part] === first[part]) ? first[part] : undefined;
  return { epoch: agreed('epoch'), version: agreed('version') };
}
