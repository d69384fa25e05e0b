import type { Attempt } from '../../core/attempt.ts';
import { findDocument } from '../../core/documents.ts';
import { messageOf } from '../../core/faults.ts';
import type { Publication, Receipt } from '../../core/protocol.ts';
import { type Ledger, mergeNotices, NO_FIGURES, plusUnit, type Report } from '../../core/report.ts';
import { persistent } from '../delivery/persist.ts';
import { readRejects } from '../history.ts';
import { approvalKey, publishingKey } from '../store-layout.ts';
import { lessRejects, type UnitNote, unitNotes, withUnpublished } from '../trail.ts';
import { complete, conclude } from './finish.ts';
import type { Args, Job, Task } from './job.ts';
import { type Interrupted, interruptedKey, Publisher } from './publish.ts';
import { eachReceipt } from './receipts.ts';
import { takenBy } from './taken.ts';

/** Ends a run that failed or was cancelled. It keeps the rejects, and begins to publish nothing else. */
export const abandon: Task<'abandon'> = async (job, given, attempt) => {
  const completed = (given.status === 'cancelled' || given.timedOut) && (await completeIfApproved(job, attempt));
  if (completed) return completed;
  const unfinished = await unfinishedUnits(job, given);
  const publication = withUnits(given, unfinished);
  const publisher = await Publisher.gather(job, publication, false, attempt);
  // A run that never had its turn has written nothing, and another is writing there now.
  const { notices, recovered } = given.hadTurn
    ? await clearSinks(job, publisher, attempt)
    : { notices: [], recovered: [] };
  const found = await findDocument<Interrupted>(job.store, interruptedKey(job));
  const begun = found?.round === given.round ? found : undefined;
  const before = begun?.tally ?? { ...publication.tally, notices: publisher.notices };
  const published = begun?.sinks ?? [];
  const isPublished = begun !== undefined && published.length === job.pipeline.sinks.size && published.length > 0;
  let tally = isPublished
    ? { ...before, discarded: 0 }
    : finalLedger(job, before, publisher, unfinished, { published, recovered });
  if (!isPublished && (await isReadAgain(job))) tally = await dropRejects(job, publisher, tally);

  let { error } = given;
  const [file] = given.blamesRejects ? await job.history.rejectFiles(job.run.id) : [];
  const [first] = file ? await readRejects(job.store, file.key) : [];
  if (first)
    error += job.pipeline.redact(` The first is ${first.file}, line ${first.line}: ${first.reason.slice(0, 500)}`);
  tally.notices = mergeNotices(tally.notices, notices);
  return conclude(job, publisher, tally, { status: given.status, error });
};

/** What an attempt was stopped from doing is the next one's to do. */
function throwIfInterrupted(attempt: Attempt): void {
  attempt.assertLive();
  attempt.signal.throwIfAborted();
}

/** A cancellation that comes once publishing has begun is too late. Undefined if it has not, or cannot be finished. */
async function completeIfApproved(job: Job, attempt: Attempt): Promise<Report | undefined> {
  const approved = await findDocument<Publication>(job.store, approvalKey(job.run.id));
  if (approved === undefined) return undefined;
  try {
    return await complete(job, await Publisher.gather(job, approved, true, attempt));
  } catch {
    throwIfInterrupted(attempt);
    return undefined;
  }
}

/** The units that began and have no receipt, in order. */
async function unfinishedUnits(job: Job, { receipts: [receipts], round }: Args<'abandon'>): Promise<UnitNote[]> {
  const finished = new Set<number>();
  for await (const { unit } of receipts ? eachReceipt(job, receipts) : []) finished.add(unit);
  const notes = await unitNotes(job.store, job.run.id, round);
  return notes.filter(({ unit }) => !finished.has(unit)).sort((a, b) => a.unit - b.unit);
}

/** Takes each unit's last checkpoint for its receipt, so that it is counted and its rejects are kept. */
function withUnits(publication: Publication, notes: UnitNote[]): Publication {
  const reached = notes.filter((note): note is UnitNote & Receipt => note.checkpoint !== undefined);
  const [own = { name: 'load', pages: 0, latest: [] }, ...others] = publication.receipts;
  const tally = reached.reduce((sum, { checkpoint }) => plusUnit(sum, checkpoint), publication.tally);
  return { ...publication, tally, receipts: [{ ...own, latest: [...own.latest, ...reached] }, ...others] };
}

/** `recovered` names the sinks whose publication was cut short, and has now been ended. */
async function clearSinks(
  job: Job,
  publisher: Publisher,
  attempt: Attempt,
): Promise<{ notices: string[]; recovered: string[] }> {
  const [notices, recovered]: [string[], string[]] = [[], []];
  // The owner's next run ends a publication that the source has yet to remember, and needs what was staged for it.
  const isLeftToNext = await job.store.stat(publishingKey(job.run.id));
  for (const { name, sink, context } of publisher.sinks) {
    try {
      const recover = async (): Promise<string[]> => (await sink.recover?.(context.scope, attempt)) ?? [];
      notices.push(...(await persistent(attempt, attempt.signal)(recover, true)));
      if (await sink.hasBegun?.(context)) recovered.push(name);
      if (!isLeftToNext) await sink.abandon?.(context.scope, context.plan);
    } catch (error) {
      throwIfInterrupted(attempt);
      notices.push(`sinks.${name} could not be cleared up: ${messageOf(error)}`);
    }
  }
  return { notices: notices.map(job.pipeline.redact), recovered };
}

/** The ledger with what each destination is left with. It has the figures of the sinks that have `published` already. */
function finalLedger(
  job: Job,
  before: Ledger,
  { lists }: Publisher,
  unfinished: UnitNote[],
  { published, recovered }: Record<'published' | 'recovered', string[]>,
): Ledger {
  const names = [...job.pipeline.sinks.keys()];
  const units = lists.flatMap((list, at) =>
    list.map(({ checkpoint, state }) => {
      const sinks = takenBy(job, checkpoint, state);
      for (const [name, taken] of Object.entries(sinks)) {
        if (published.includes(name)) taken.figures = {};
        else if (recovered.includes(name)) taken.figures = { written: taken.accepted };
      }
      return { checkpoint: at === 0 ? checkpoint : undefined, sinks, reached: state.memory?.reached, open: false };
    }),
  );
  const sinks = Object.fromEntries(names.map((name) => [name, before.sinks[name] ?? NO_FIGURES]));
  const unsure = unfinished.map(({ open, sinks }) => ({ checkpoint: undefined, open, sinks: nothingOf(sinks) }));
  return withUnpublished({ ...before, sinks }, [...units, ...unsure]);
}

/** Whether the next run reads this stream's unpublished round, and so would reject the same records. */
async function isReadAgain({ stream, store, run, pipeline: { source } }: Job): Promise<boolean> {
  return stream && source.kind === 'stream' && !source.forgets && !(await store.stat(publishingKey(run.id)));
}

/** Two copies of a reject would both be replayed. They go back to the run's folder, where a retry looks for them. */
async function dropRejects(job: Job, publisher: Publisher, tally: Ledger): Promise<Ledger> {
  for (const { staged, kept } of publisher.rejectFiles()) await job.store.move(kept, staged);
  return lessRejects(tally, publisher.units);
}

function nothingOf(sinks: UnitNote['sinks']): UnitNote['sinks'] {
  const none = Object.entries(sinks).map(([name, taken]) => [name, { ...taken, figures: taken.figures && {} }]);
  return Object.fromEntries(none);
}
