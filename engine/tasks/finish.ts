import type { Attempt } from '../../core/attempt.ts';
import { findDocument, saveDocument } from '../../core/documents.ts';
import { messageOf } from '../../core/faults.ts';
import type { Publication } from '../../core/protocol.ts';
import { type Ledger, mergeNotices, type Report, reportOf } from '../../core/report.ts';
import { missingFieldNotices } from '../delivery/field-watch.ts';
import { persistent } from '../delivery/persist.ts';
import { readRejects } from '../history.ts';
import { clearUp, sweep } from '../retention.ts';
import { publishingKey } from '../store-layout.ts';
import type { Job, Task } from './job.ts';
import { Publisher } from './publish.ts';
import type { Resends } from './split.ts';
import { noteSuccession } from './succession.ts';

/** Holds the publication, from the moment at which every sink has approved it. */
const approvalKey = (job: Job): string => `${job.folder}/approved.json`;

/** Publishes a healthy run: every sink approves before any does what cannot be undone. */
export const finish: Task<'finish'> = async (job, publication, attempt) => {
  const publisher = await Publisher.gather(job, publication, true, attempt);
  if (!job.stream) {
    const resends: Resends = {};
    for (const { name, sink, context } of publisher.sinks) {
      const units = (await sink.review?.(context, Number(publication.resent))) ?? [];
      if (units.length > 0) resends[name] = units;
    }
    const resend = `${job.folder}/resend-${attempt.token}.json`;
    const from = Object.keys(resends).flatMap((name) => job.pipeline.definition.settings.sinks[name]?.from ?? []);
    if (Object.keys(resends).length > 0 && (await saveDocument(job.store, resend, resends))) return { resend, from };
  }
  for (const { sink, context } of publisher.sinks) await sink.approve?.(context);
  attempt.signal.throwIfAborted();
  await saveDocument(job.store, approvalKey(job), publication);
  return { report: await complete(job, publisher) };
};

async function complete(job: Job, publisher: Publisher): Promise<Report> {
  const tally = await publisher.publish();
  await noteSuccession(job, tally.counts.read + tally.counts.expanded);
  await verify(job, publisher, tally);
  const isEmpty =
    tally.counts.read === 0 && !(job.scope().incremental && (await job.history.find(job.run.id))?.partial);
  const empty = isEmpty ? [job.run.replays ? 'There were no rejects to replay.' : 'The source had no records.'] : [];
  return conclude(job, publisher, { ...tally, notices: mergeNotices(tally.notices, empty) }, { status: 'completed' });
}

/** Holds the figures of a run that has published, and then failed its sinks' checks. */
const publishedKey = (job: Job): string => `${job.folder}/published.json`;

async function verify(job: Job, publisher: Publisher, tally: Ledger): Promise<void> {
  try {
    for (const { sink, context } of publisher.sinks) await sink.verify?.(context);
  } catch (error) {
    await saveDocument(job.store, publishedKey(job), tally);
    throw error;
  }
}

/** What an attempt was stopped from doing is the next one's to do. */
function throwIfInterrupted(attempt: Attempt): void {
  attempt.assertLive();
  attempt.signal.throwIfAborted();
}

/** A cancellation that comes once publishing has begun is too late. Undefined if it has not, or cannot be finished. */
async function completeIfApproved(job: Job, attempt: Attempt): Promise<Report | undefined> {
  const approved = await findDocument<Publication>(job.store, approvalKey(job));
  if (approved === undefined) return undefined;
  try {
    return await complete(job, await Publisher.gather(job, approved, true, attempt));
  } catch {
    throwIfInterrupted(attempt);
    return undefined;
  }
}

/** Ends a run that failed or was cancelled. It keeps the rejects, and begins to publish nothing else. */
export const abandon: Task<'abandon'> = async (job, publication, attempt) => {
  const completed = publication.status === 'cancelled' && (await completeIfApproved(job, attempt));
  if (completed) return completed;
  const publisher = await Publisher.gather(job, publication, false, attempt);
  const published = await findDocument<Ledger>(job.store, publishedKey(job));
  let { notices } = published ?? publisher;
  // The owner's next run ends a publication that the source has yet to remember, and needs what was staged for it.
  const isLeftToNext = await job.store.stat(publishingKey(job.run.id));
  // A run that never had its turn has written nothing, and another is writing there now.
  for (const { name, sink, context } of publication.hadTurn ? publisher.sinks : []) {
    try {
      const recovered = await persistent(attempt, attempt.signal)(
        async () => sink.recover?.(context.scope, attempt),
        true,
      );
      notices = mergeNotices(notices, recovered?.map(job.pipeline.redact));
      if (!isLeftToNext) await sink.abandon?.(context.scope, context.plan);
    } catch (error) {
      throwIfInterrupted(attempt);
      notices = mergeNotices(notices, [
        job.pipeline.redact(`sinks.${name} could not be cleared up: ${messageOf(error)}`),
      ]);
    }
  }
  let { error } = publication;
  const [file] = publication.blamesRejects ? await job.history.rejectFiles(job.run.id) : [];
  const [first] = file ? await readRejects(job.store, file.key) : [];
  if (first)
    error += job.pipeline.redact(` The first is ${first.file}, line ${first.line}: ${first.reason.slice(0, 500)}`);
  return conclude(
    job,
    publisher,
    { ...(published ?? publication.tally), notices },
    { status: publication.status, error },
  );
};

async function conclude(
  job: Job,
  publisher: Publisher,
  tally: Ledger,
  ending: Pick<Report, 'status' | 'error'>,
): Promise<Report> {
  const missing = job.run.replays
    ? []
    : missingFieldNotices(publisher.units.map(({ state }) => state.memory?.fields ?? {}));
  const unswept = await sweep(job.history, job.run.id).then(
    () => [],
    (error: unknown) => [job.pipeline.redact(`Old runs could not be removed from the store: ${messageOf(error)}`)],
  );
  const notices = mergeNotices(tally.notices, missing, unswept);
  const report = reportOf(job.run, { ...tally, notices }, job.stream, ending);
  await job.history.end(report);
  // What cannot be removed now is left to a later sweep.
  await clearUp(job.store, job.run.id).catch(() => undefined);
  return report;
}
