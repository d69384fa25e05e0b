import { existsSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { Fault } from '../core/faults.ts';
import type { Reject } from '../core/records.ts';
import type { Sink } from '../core/sink.ts';
import type { History, PastRun } from './history.ts';
import { outstanding, settledBy } from './outstanding.ts';
import type { Identity } from './ownership/identity.ts';
import { startedFrom } from './ownership/own-runs.ts';

/** A replay does not parse such text again, and so can only reject it again. */
export const isUnparsed = ({ text, tombstone }: Reject): boolean => text !== undefined && tombstone === undefined;

/** Why a run's rejects cannot be replayed, whatever later runs have done. */
export function barToReplay({ report, continuous }: PastRun): string | undefined {
  if (report === undefined) return 'it has not ended. Wait for it, or cancel it.';
  return report.status === 'completed' || continuous
    ? undefined
    : 'it did not complete, so its other records are missing too. Run the pipeline again.';
}

/** The runs whose outstanding rejects can be replayed, in the order in which they should be: the oldest first. */
export async function dueForReplay(history: History): Promise<PastRun[]> {
  return (await outstanding(history)).filter((past) => barToReplay(past) === undefined).reverse();
}

/**
 * The run with this id, or else the first that is due, or else the latest. Throws where a replay could undo something
 * newer, or double something.
 */
export async function replayable(history: History, runId: string | undefined): Promise<PastRun> {
  const past = await history.withRejects(runId ?? (await dueForReplay(history))[0]?.run.id);
  if (!past)
    throw new Fault(
      'permanent',
      `The store has no ${runId ? `run ${runId}` : 'run'} of ${history.pipeline} to replay.`,
    );
  let why = barToReplay(past);
  for await (const later of history.runs()) {
    if (why || later.run.id <= past.run.id) break;
    why = settledBy(later, past);
  }
  if (why) throw new Fault('permanent', `The rejects of run ${past.run.id} cannot be replayed: ${why}`);
  return past;
}

/** A run with no `pipelineId` that was started from another path is this pipeline's only if it wrote to the same places. */
export function assertSameDestinations({ run, report }: PastRun, { paths }: Identity, sinks: Map<string, Sink>): void {
  if (run.pipelineId !== undefined || startedFrom(run, paths) !== false) return;
  const isElsewhere = (link: string, { destination }: Sink): boolean =>
    isAbsolute(link) ? link !== destination && existsSync(link) : !link.includes(basename(destination));
  for (const [name, link] of Object.entries(report?.links ?? {})) {
    const sink = sinks.get(name);
    if (sink && !isElsewhere(link, sink)) continue;
    throw new Fault(
      'permanent',
      `Run ${run.id} was started from another file named ${run.pipeline}, and wrote to ${link}. Replay its rejects from that file.`,
    );
  }
}
