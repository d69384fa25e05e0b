// A rebuild starts from nothing, so a rejected record would cost its document. That is copied from the live index.
import type { PublishContext } from '../../../core/sink.ts';
import { Copier } from './copier.ts';
import { RECORD_ID } from './copies.ts';
import { type Driver, IDS_A_QUERY } from './driver.ts';
import { withChannel } from './fence/channel.ts';
import { guardDeletes, isLenient } from './guard.ts';
import { MARK } from './ids/marks.ts';
import { notesOf, verdictOf } from './ids/reconcile.ts';
import { SentIds } from './ids/sent-ids.ts';
import type { Plan, Progress } from './plan.ts';
import { MOST_REPEATS } from './proof/inquiry.ts';
import type { SearchSettings } from './settings.ts';

type Ids = () => AsyncIterable<string[]>;

/** `guard` is called once the rejects whose ids are known have their documents. May be repeated. */
export async function carryOver(
  driver: Driver,
  settings: SearchSettings,
  context: PublishContext,
  live: string,
  guard: () => Promise<void>,
): Promise<void> {
  const { scope, attempt, accepted } = context;
  const sent = new SentIds(scope.store, { sent: notesOf(context), folder: `${scope.scratch}/carry-${attempt.token}` });
  async function* unsent(pages: AsyncIterable<(string | undefined)[]>): AsyncIterable<string[]> {
    for await (const page of pages) {
      const ids = [...new Set(page)].filter((id) => id !== undefined);
      const written = new Set(ids.length > 0 ? await sent.among(ids) : []);
      const rest = ids.filter((id) => !written.has(id));
      while (rest.length > 0) yield rest.splice(0, IDS_A_QUERY);
    }
  }
  async function* everyId(): AsyncIterable<string[]> {
    // A `meta.recordId` changes with its record, so it says nothing of which document was the reject's.
    for await (const ids of driver.ids(live)) yield ids.filter((id) => !byPlace || !RECORD_ID.test(id));
  }
  const byPlace = context.outputs.some(({ state }) => (state as Progress | undefined)?.recordIds);
  const lenient = isLenient(settings, scope.run);
  const complaint = (why: string): string =>
    `rebuild would lose the documents of rejected${context.hasGaps ? ' or missed' : ''} records, since it cannot copy them from ${live}. ${why} The alias was not swapped. Mend the records; or, to let their documents go, run again with --force or maxDelete: 100%.`;
  try {
    await withChannel(driver, context, async (channel) => {
      const copier = new Copier(driver, context, channel, lenient ? undefined : complaint);
      const copy = (pages: Ids): Promise<void> => copyAll(driver, context.plan as Plan, live, copier, pages);
      await copy(() => unsent(context.rejectedIds()));
      if (context.hasGaps) await copy(() => unsent(everyId()));
      await guard();
      if (context.hasGaps || lenient || (await verdictOf(context)).nameless === 0) return;
      let lost = 0;
      for await (const ids of unsent(everyId())) lost += ids.length;
      if (lost === 0) return;
      guardDeletes(settings, scope.run, { accepted, held: await driver.count(live), lost });
      await copy(() => unsent(everyId()));
    });
  } finally {
    sent.close();
  }
}

/** Resolves once a commit shows them all. */
async function copyAll(driver: Driver, plan: Plan, live: string, copier: Copier, pages: Ids): Promise<void> {
  for (let pass = 0; pass <= MOST_REPEATS; pass++) {
    let copied = 0;
    for await (const ids of pages()) {
      const present = new Set((await Array.fromAsync(driver.ids(plan.collection, { ids }))).flat());
      const absent = ids.filter((id) => !present.has(id));
      const found = absent.length > 0 ? await driver.find(live, absent, plan.tag ? [MARK] : []) : [];
      if (found.length === 0) continue;
      const why = await driver.whyIncomplete(live, absent);
      copied += why === undefined ? await copier.copy(found) : copier.refuse(why);
    }
    if (copied === 0) return;
    await driver.commit(plan);
  }
  copier.refuse(`${driver.title} acknowledges the copies, and does not show them.`);
}
