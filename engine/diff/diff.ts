// `penstock diff` is a whole run, whose store and sinks keep their writes to themselves.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Attempt } from '../../core/attempt.ts';
import type { ServiceName } from '../../core/connector.ts';
import { type Counts, tooManyRejects } from '../../core/counts.ts';
import { Fault } from '../../core/faults.ts';
import type { IngestInput } from '../../core/protocol.ts';
import type { Reject } from '../../core/records.ts';
import type { Changes, SinkFigures } from '../../core/sink.ts';
import { History } from '../history.ts';
import { findPipeline } from '../pipeline/catalog.ts';
import { readsChangesOnly } from '../pipeline/incremental.ts';
import { openFile } from '../pipeline/open.ts';
import { type Redact, redactedFault, redactor } from '../pipeline/redact.ts';
import type { Host } from '../tasks/job.ts';
import { harmless } from './harmless.ts';
import { LocalRun, newRunId } from './local-run.ts';
import { Overlay } from './overlay.ts';

export interface Diff extends Counts {
  pipeline: string;
  /** The search sinks. */
  sinks: Record<string, SinkFigures & Changes>;
  /** Why the run would fail, if it would. The figures are then those of a run that is let through. */
  refusals: string[];
  rejects: Pick<Reject, 'file' | 'line' | 'stage' | 'reason'>[];
  notices: string[];
}

export interface DiffOptions extends Pick<Attempt, 'signal' | 'report'> {
  input: Omit<IngestInput, 'replay'> & { params: Record<string, string> };
  /** How many to show of each kind of change, and of the rejects. */
  samples: number;
  /** Values to keep out of the result beside the pipeline's own secrets, each with what stands for it. */
  secrets?: ReadonlyMap<string, string>;
}

/** Of the local services that a run needs, those that its diff does. A stream is refused, and only search sinks are asked. */
export const servicesToCompare = (names: ServiceName[]): ServiceName[] =>
  names.filter((name) => name !== 'kafka' && name !== 'amqp');

/** What a run would do to each search sink. */
export async function diff(host: Host, options: DiffOptions): Promise<Diff> {
  try {
    return await inTemporaryFolder((folder) => dryRun(host, folder, options));
  } catch (error) {
    // Every guard names the flag that lifts it.
    if (options.input.force || !(error instanceof Fault && error.message.includes('--force'))) throw error;
    const forced = await diff(host, { ...options, input: { ...options.input, force: true } });
    return { ...forced, refusals: [...forced.refusals, error.message] };
  }
}

async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), 'penstock-diff-'));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

async function dryRun(host: Host, folder: string, options: DiffOptions): Promise<Diff> {
  const { input, samples, secrets = new Map(), signal } = options;
  const id = newRunId();
  const { registry, dryRuns } = harmless(host.registry, id);
  const opened = await openFile(await findPipeline(host, input.pipeline), input.params, registry);
  const hide = redactor(secrets);
  const redact: Redact = (text) => hide(opened.redact(text));
  if (opened.source.kind === 'stream' || dryRuns.size === 0) {
    const why = dryRuns.size > 0 ? 'reads a stream, and diff needs a whole feed' : 'has no search sink to compare with';
    throw new Fault('pipeline', `${input.pipeline} ${why}. To see its records, use penstock preview.`);
  }
  const store = new Overlay(host.store, await registry.storage(folder));
  const local = new LocalRun({ ...host, registry, store }, options);
  const { pipeline, read, expanded, delivered, filtered, rejected, sinks, notices } = await local.run(id, input);
  await opened.readScripts();
  const counts = { read, expanded, delivered, filtered, rejected };
  const history = History.of(store, local.plan.run);
  const changesOnly = await readsChangesOnly(opened, history, id);
  const refusals = [tooManyRejects(counts, local.plan.maxRejects, true, changesOnly) ?? []].flat();
  const result: Diff = { pipeline, ...counts, sinks: {}, refusals, rejects: [], notices };
  for (const [name, dry] of dryRuns) {
    const changes = await dry.changes(samples, redact, signal).catch((error: unknown) => {
      throw redactedFault(error, redact);
    });
    notices.push(...dry.notices);
    result.sinks[name] = { ...(sinks[name] as SinkFigures), ...changes };
  }
  for await (const rejects of history.rejects(id)) {
    const first = rejects.slice(0, samples - result.rejects.length);
    result.rejects.push(
      ...first.map(({ file, line, stage, reason }) => ({ file: redact(file), line, stage, reason: redact(reason) })),
    );
    if (result.rejects.length === samples) break;
  }
  return result;
}
