import { saveDocument } from '../../core/documents.ts';
import { messageOf } from '../../core/faults.ts';
import { type Ledger, mergeNotices, type Report, reportOf } from '../../core/report.ts';
import { missingFieldNotices } from '../delivery/field-watch.ts';
import { noteOutstanding } from '../outstanding.ts';
import { readsChangesOnly } from '../pipeline/incremental.ts';
import { clearUp, sweep } from '../retention.ts';
import { approvalKey } from '../store-layout.ts';
import type { Job, Task } from './job.ts';
import { Publisher } from './publish.ts';
import type { Resends } from './split.ts';
import { noteSuccession } from './succession.ts';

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
  await saveDocument(job.store, approvalKey(job.run.id), publication);
  return { report: await complete(job, publisher) };
};

/** Publishes what every sink has approved, and reports. */
export async function complete(job: Job, publisher: Publisher): Promise<Report> {
  const tally = await publisher.publish(async ({ counts }) => {
    await noteSuccession(job, counts.read + counts.expanded);
    for (const { sink, context } of publisher.sinks) await sink.verify?.(context);
  });
  const isEmpty = tally.counts.read === 0 && !(await readsChangesOnly(job.pipeline, job.history, job.run.id));
  const empty = isEmpty ? [job.run.replays ? 'There were no rejects to replay.' : 'The source had no records.'] : [];
  return conclude(job, publisher, { ...tally, notices: mergeNotices(tally.notices, empty) }, { status: 'completed' });
}

export async function conclude(
  job: Job,
  publisher: Publisher,
  tally: Ledger,
  ending: Pick<Report, 'status' | 'error'>,
): Promise<Report> {
  const { history, run } = job;
  const missing = run.replays
    ? []
    : missingFieldNotices(publisher.units.map(({ state }) => state.memory?.fields ?? {}));
  const unswept = await sweep(history, run.id).then(
    () => [],
    (error: unknown) => [job.pipeline.redact(`Old runs could not be removed from the store: ${messageOf(error)}`)],
  );
  const report = reportOf(run, tally, job.stream, ending);
  const earlier = await noteOutstanding(history, report).catch(() => []);
  const waiting = earlier.filter(({ owner }) => owner === job.owner).reduce((sum, one) => sum + one.rejects, 0);
  const left = waiting > 0 ? [`Earlier runs have ${waiting} rejects outstanding. See them with penstock rejects.`] : [];
  report.notices = mergeNotices(tally.notices, missing, unswept, left);
  await history.end(report);
  // What cannot be removed now is left to a later sweep.
  await clearUp(job.store, run.id).catch(() => undefined);
  return report;
}
