import type { Attempt } from '../../core/attempt.ts';
import { findDocument, saveDocument } from '../../core/documents.ts';
import { asFault, Fault } from '../../core/faults.ts';
import type { Publication } from '../../core/protocol.ts';
import { type Ledger, reportOf } from '../../core/report.ts';
import { History } from '../history.ts';
import { clearUp } from '../retention.ts';
import { publishingKey } from '../store-layout.ts';
import { terminatedReport } from '../trail.ts';
import { Job } from './job.ts';
import { allMemories, type SourceMemory, sharesOutput } from './memory.ts';
import { Publisher } from './publish.ts';

/**
 * Ends the owner's last run, if that was terminated or failed between publishing and remembering. Otherwise this run
 * would read again what some sinks have, or clear away what others still lack. It also gives a terminated run a report,
 * so that its rejects, which no later run will read again, can be replayed.
 */
export async function endInterruptedRuns(job: Job, attempt: Attempt): Promise<void> {
  const { store } = job;
  for (const memory of await allMemories(job)) {
    const { run, published } = memory;
    if (run.id === job.run.id || !sharesOutput(job, memory)) continue;
    const finished = await finishPublishing(job, memory, attempt);
    const history = History.of(store, run);
    const past = await history.find(run.id);
    const tally = finished ?? (published?.by === run.id ? published.tally : undefined);
    const report = await history.report(run.id);
    if (past && tally && !past.continuous && report?.status !== 'completed')
      await history.end(reportOf(run, tally, false, { status: 'completed' }));
    else if (past && tally && (finished || !report))
      await history.end(reportOf(run, tally, true, { status: report?.status ?? 'terminated', error: report?.error }));
    else if (past && !report) await history.end(await terminatedReport(store, past));
    await store.remove(publishingKey(run.id));
    await clearUp(store, run.id);
  }
}

async function finishPublishing(job: Job, memory: SourceMemory, attempt: Attempt): Promise<Ledger | undefined> {
  const begun = await findDocument<Publication & { final: boolean }>(job.store, publishingKey(memory.run.id));
  if (!begun) return undefined;
  try {
    return await (await Publisher.gather(await Job.open(job.host, begun.run), begun, begun.final, attempt)).publish();
  } catch (error) {
    const { kind, message } = asFault(error);
    attempt.assertLive();
    attempt.signal.throwIfAborted();
    // The earlier run's destination may be gone for good, so `fresh` does not wait for it.
    if (kind === 'transient' && !job.run.fresh) throw error;
    const repeatsMatter = [...job.pipeline.sinks.values()].some(({ needsId }) => !needsId);
    if (repeatsMatter && !job.run.fresh && !job.run.force) {
      const advice = 'Mend that, or use --force to read its last records again, which some sinks may then get twice.';
      throw new Fault(
        'permanent',
        `Run ${begun.run.id} ended as it published, and cannot be finished: ${message} ${advice}`,
      );
    }
    const warning = `Run ${begun.run.id} ended as it published, so some sinks may get its last records twice: ${message}`;
    await saveDocument(job.store, memory.key, { ...memory, warning: job.pipeline.redact(warning) });
    return undefined;
  }
}
