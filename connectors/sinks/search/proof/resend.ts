import { Fault } from '../../../../core/faults.ts';
import { RunWriter } from '../../../notes/runs.ts';
import type { Channel } from '../fence/channel.ts';
import { FOUND, RESENT } from '../ids/fates.ts';
import { loadWinners } from '../ids/winners.ts';
import type { Posted } from '../posted.ts';
import { Target } from '../target.ts';
import { isUpTo } from '../versions.ts';
import type { Audit } from './audit.ts';
import type { Inquiry } from './inquiry.ts';

/** Sends documents that an audit wants, and notes the answers for the next audit. */
export async function resend(
  target: Target,
  channel: Channel,
  documents: Posted[],
  { since, notes, shard }: Pick<Audit, 'since'> & { notes: RunWriter; shard: string | undefined },
): Promise<void> {
  // No listing shows a document that is gone. The audit has committed, so one that a search does not find is gone for good.
  const changed = documents.filter(({ kind }) => kind !== undefined).map(({ id }) => id);
  const present = await target.present(changed);
  const { refusals, declined, missing } = await target.post(documents, shard, channel);
  for (const { index, reason } of refusals) {
    if (declined.has(documents[index] as Posted)) continue;
    throw new Fault('permanent', `A document that ${target.driver.title} had taken had to be sent again. ${reason}`);
  }
  for (const document of documents) {
    const kept = declined.get(document);
    const committed = kept !== undefined && isUpTo(kept, since.version);
    const isGone = (document.kind === 'delete' || missing.has(document)) && !present.has(document.id);
    notes.note(document.id, committed || isGone ? FOUND : RESENT);
  }
}

/** Answers an audit from spools. `read` gives the documents at these places of a unit. */
export async function resendSpooled(
  { driver, channel, plan, scope }: Inquiry,
  wanted: Audit,
  read: (unit: number, places: Set<string>) => AsyncIterable<Posted[]>,
): Promise<void> {
  const target = await Target.open(driver, plan, scope);
  const notes = new RunWriter(scope.store, `${wanted.folder}/resent/run`);
  for (const unit of wanted.units) {
    for await (const documents of read(unit, await loadWinners(scope.store, wanted.folder, unit))) {
      while (documents.length > 0) {
        const batch = documents.splice(0, target.pressure.limits.records);
        await resend(target, channel, batch, { since: wanted.since, notes, shard: undefined });
      }
      await notes.saveIfFull();
    }
  }
  await notes.save();
}
