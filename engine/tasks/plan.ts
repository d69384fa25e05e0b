import type { Attempt } from '../../core/attempt.ts';
import { saveDocument } from '../../core/documents.ts';
import { Fault } from '../../core/faults.ts';
import type { AggregatePlan } from '../../core/protocol.ts';
import type { Run } from '../../core/run.ts';
import type { Sink } from '../../core/sink.ts';
import { isWindowed, operationOf } from '../aggregates/aggregate.ts';
import { digest } from '../digest.ts';
import { historyOf, recognise, register } from '../ownership/identity.ts';
import { pathOf } from '../ownership/location.ts';
import { defaultOwner } from '../ownership/tags.ts';
import { findPipeline } from '../pipeline/catalog.ts';
import { nextRuns } from '../pipeline/chain.ts';
import { refuseEndlessTotals } from '../pipeline/endless.ts';
import { readsOnlyNew } from '../pipeline/incremental.ts';
import { notifyOf } from '../pipeline/notify.ts';
import { openFile } from '../pipeline/open.ts';
import { graphHash, snapshot } from '../pipeline/pin.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { redactedFault } from '../pipeline/redact.ts';
import { fetchTable } from '../pipeline/remote-tables.ts';
import { assertSameDestinations, replayable } from '../replayable.ts';
import { retentionMs } from '../retention.ts';
import { identityOfRun } from '../store-layout.ts';
import { checkInput, paramsOf, servedQueue } from './input.ts';
import type { Args, Host, Result } from './job.ts';
import { positionLocks } from './memory.ts';

/** Pins the pipeline and tries its destinations. */
export async function plan(host: Host, args: Args<'plan'>, attempt: Attempt): Result<'plan'> {
  const { input, id, workflowId, runId, startedAt, taskQueue } = args;
  checkInput(input);
  retentionMs();
  const file = await findPipeline(host, input.pipeline);
  const served = servedQueue(taskQueue);
  const identity = await (input.replay ? recognise(host.store, file) : register(host.store, file, served));
  const history = historyOf(host.store, identity);
  const replayed = input.replay
    ? await replayable(history, input.replay === true ? undefined : input.replay)
    : undefined;
  const params = replayed?.run.params ?? paramsOf(input);
  const pipeline = await openFile(file, params, host.registry);
  const { definition, source, sinks } = pipeline;
  if (replayed) assertSameDestinations(replayed, identity, sinks);
  const aggregates = planAggregates(pipeline, replayed !== undefined);
  const pinned = await snapshot(file, definition);
  const owner = definition.owner?.key ?? defaultOwner(identity.seed, definition.params);
  const run: Run = {
    id,
    workflowId,
    runId,
    pipeline: definition.name,
    pipelineId: identity.id,
    folder: identity.folder,
    owner,
    pin: pinned.hash,
    graph: graphHash(file, params),
    params,
    startedAt,
    replays: replayed?.run.id,
    force: input.force || undefined,
    fresh: (input.fresh && !replayed) || undefined,
  };
  const { destinations, ordered } = await trySinks(pipeline);
  const stream = source.kind === 'stream' && !replayed;
  const { timeout, notify } = definition.settings;
  const next = await nextRuns(host, file, params);
  // The workflow learns of the timeout only from the plan.
  const late = timeout === undefined ? undefined : abortAt(Date.parse(startedAt) + timeout);
  const signal = late ? AbortSignal.any([attempt.signal, late]) : attempt.signal;
  await pinned
    .save(host.store, id, (table, folder) =>
      fetchTable(pipeline, table, { store: host.store, folder }, { ...attempt, signal }),
    )
    .catch((error: unknown) => {
      throw late?.aborted ? new Fault('permanent', 'The run reached its timeout as it fetched its tables.') : error;
    });
  await Promise.all([
    saveDocument(host.store, identityOfRun(id), identity),
    history.begin({ run, owner, continuous: stream, partial: readsOnlyNew(pipeline) }),
  ]);
  // Several pipelines may declare one owner.
  const holders = [identity.seed, ...(definition.owner ? [owner] : [])];
  return {
    run,
    path: pathOf(file),
    source: stream ? 'stream' : 'files',
    endless: stream && source.endless,
    captures: stream && source.capture !== undefined,
    locks: [
      ...holders.flatMap((holder) => destinations.map((one) => `lock-${holder}-${digest(one).slice(0, 12)}`)),
      ...positionLocks(pipeline, owner),
    ],
    aggregates,
    parallel: Math.min(
      definition.settings.units.parallel,
      ordered ? 1 : (source.kind === 'splits' && source.parallel) || Infinity,
    ),
    // What a replay cannot mend stays a reject, which is no reason to keep back what it did mend.
    maxRejects: replayed ? { percent: 100 } : definition.settings.rejects?.max,
    summary: `${definition.name}: ${replayed ? 'rejects' : Object.keys(definition.settings.source)[0]} → ${[...sinks.keys(), ...Object.keys(aggregates)].join(', ')}`,
    root: host.root,
    staging: [...sinks].flatMap(([name, sink]) => (sink.stages?.(run) ? name : [])),
    timeoutMs: timeout,
    notify: notifyOf(notify),
    next: replayed ? [] : next.map((input) => ({ input, key: digest(JSON.stringify([taskQueue, input])).slice(0, 8) })),
  };
}

/** A timer of Node's holds no more than 24 days. */
const abortAt = (time: number): AbortSignal =>
  AbortSignal.timeout(Math.min(Math.max(time - Date.now(), 0), 2 ** 31 - 1));

/** `destinations` has every name of each, in the order of locking. A run of 0.1.0 locks only the one that is spelt. */
async function trySinks({ sinks, redact }: Pipeline): Promise<{ destinations: string[]; ordered: boolean }> {
  const ask = async (sink: Sink): Promise<{ names: string[]; ordered: boolean | undefined }> => {
    await sink.check([]);
    const [names = [], ordered] = await Promise.all([sink.identify?.(), sink.needsOrder?.()]);
    return { names: [sink.destination, ...names], ordered };
  };
  const answers = await Promise.all([...sinks.values()].map(ask)).catch((error: unknown) => {
    throw redactedFault(error, redact);
  });
  return {
    destinations: [...new Set(answers.flatMap(({ names }) => names))].sort(),
    ordered: answers.some(({ ordered }) => ordered),
  };
}

function planAggregates({ definition, source }: Pipeline, replay: boolean): Record<string, AggregatePlan> {
  refuseEndlessTotals(definition, source);
  const { aggregates, sinks } = definition.settings;
  const plans = Object.entries(aggregates).map(([name, settings]): [string, AggregatePlan] => {
    const windowed = isWindowed(settings);
    const emits = Object.values(sinks).some(({ from }) => from === name);
    const values = Object.entries(settings.values).map(([field, value]) => [field, operationOf(value)[0]]);
    // The totals of a replay cover only the rejects, and must not replace those of the feed.
    return [
      name,
      { by: Object.keys(settings.by ?? {}), values: Object.fromEntries(values), windowed, emits: emits && !replay },
    ];
  });
  return Object.fromEntries(plans);
}
