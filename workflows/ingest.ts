import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  continueAsNew,
  isCancellation,
  patched,
  TemporalFailure,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { type Beginning, type IngestInput, PIPELINE_ATTRIBUTE, type Plan, type Tasks } from '../core/protocol.ts';
import { newLedger, type Report, reportOf, type Trimmed, trimmed } from '../core/report.ts';
import { summaryOf } from '../core/start.ts';
import { startNext } from './chain.ts';
import { causeOf } from './failures.ts';
import { ingestFiles } from './files.ts';
import { TOO_MANY_REJECTS } from './ledger.ts';
import { releaseLocks, takeLocks } from './locks.ts';
import { notifyOfEnd } from './notify.ts';
import { call } from './profiles.ts';
import { serveControls, setPhase } from './progress.ts';
import { publication, unpublished } from './results.ts';
import { watchForStalls } from './stalls.ts';
import { LongHistory, newState, type Planned, type State } from './state.ts';
import { ingestStream } from './stream.ts';
import { TIMED_OUT, withTimeout } from './timeout.ts';

/** Runs a pipeline that the worker has, and returns its report. `carried` comes only from a continue-as-new. */
export async function ingest(input: IngestInput, carried?: State): Promise<Trimmed<Report>> {
  const state = (workflowInfo().continuedFromExecutionRunId && carried) || newState(input);
  serveControls(state);
  const beginning = beginningOf(input);
  // A run that fails to watch itself is still worth finishing.
  if (patched('watched')) CancellationScope.nonCancellable(() => watchForStalls(state)).catch(() => {});
  const report = await attempt(state, beginning).catch((error: unknown) => {
    if (!(error instanceof TemporalFailure)) throw error;
    return CancellationScope.nonCancellable(() => abandon(state, beginning, error));
  });
  const goesOn = !CancellationScope.current().consideredCancelled;
  return CancellationScope.nonCancellable(async () => {
    await end(state);
    await notifyOfEnd(state, report, state.plan?.notify);
    return trimmed(goesOn ? await startNext(state as Planned, report) : report);
  });
}

async function attempt(state: State, beginning: Beginning): Promise<Report> {
  state.plan ??= await plan(beginning);
  const planned = state as Planned;
  return withTimeout(planned, async () => {
    await takeLocks(planned);
    return work(planned);
  });
}

/**
 * A cancellation is not carried into a new history, and the state is read at the call. So nothing is awaited between
 * the look at the one and that call, and a run that is to end goes on from its state in this history instead.
 */
async function work(state: Planned): Promise<Report> {
  for (;;) {
    try {
      return await (state.plan.source === 'files' ? ingestFiles(state) : ingestStream(state));
    } catch (error) {
      if (!(error instanceof LongHistory)) throw error;
      state.ending ||= CancellationScope.current().consideredCancelled;
      if (!state.ending) return continueAsNew(state.input, state);
    }
  }
}

function beginningOf(input: IngestInput): Beginning {
  const { workflowId, runId, runStartTime, taskQueue } = workflowInfo();
  // A workflow that is reset or retried keeps its start and its first run's id, yet is another run to the store.
  const id = `${new Date().toISOString().replace(/[-:.Z]/g, '')}-${runId.slice(-8)}`;
  return { input, id, workflowId, runId, startedAt: runStartTime.toISOString(), taskQueue };
}

async function plan(beginning: Beginning): Promise<Plan> {
  const { searchable, ...planned } = await call('plan', beginning);
  const { run, path, root } = planned;
  upsertMemo({ pipeline: run.pipeline, summary: summaryOf(beginning.input), run: run.id, path, root });
  if (searchable) upsertSearchAttributes([{ key: { name: PIPELINE_ATTRIBUTE, type: 'KEYWORD' }, value: run.pipeline }]);
  return planned;
}

async function end(state: State): Promise<void> {
  await releaseLocks(state);
  setPhase(state, 'done');
}

/**
 * Clears up, and throws the failure with which the workflow ends. Unless that is a cancellation, it holds the report.
 * A run that was stopped as it published has completed after all.
 */
async function abandon(state: State, beginning: Beginning, error: TemporalFailure): Promise<Report> {
  const cause = causeOf(error);
  const type = cause instanceof ApplicationFailure ? (cause.type ?? undefined) : undefined;
  const ending: Ending = isCancellation(error) ? { status: 'cancelled' } : { status: 'failed', error: cause.message };
  const { report, notify } = state.plan
    ? await clearUp(state as Planned, ending, type)
    : await refuse(beginning, ending);
  if (report.status === 'completed' && (ending.status === 'cancelled' || type === TIMED_OUT)) return report;
  await end(state);
  await notifyOfEnd(state, report, notify);
  if (ending.status === 'cancelled') throw new CancelledFailure('The run was cancelled.');
  const message = report.error ?? ending.error;
  throw ApplicationFailure.create({ message, type, nonRetryable: true, details: [trimmed(report)] });
}

type Ending = { status: 'failed' | 'cancelled'; error?: string };
type Ended = ReturnType<Tasks['refuse']>;

async function refuse(beginning: Beginning, ending: Ending): Promise<Ended> {
  const { input, id } = beginning;
  const pipeline = String(input?.pipeline);
  const unsaved = (): Ended => ({
    report: reportOf({ ...beginning, pipeline, params: {} }, newLedger(), false, ending),
    notify: undefined,
  });
  if (!patched('refusals')) return unsaved();
  upsertMemo({ pipeline, summary: summaryOf({ ...input }), run: id });
  return call('refuse', { ...beginning, ...ending }).catch(unsaved);
}

async function clearUp(state: Planned, ending: Ending, type: string | undefined): Promise<Ended> {
  const { run, source, locks, notify } = state.plan;
  const why = {
    ...ending,
    blamesRejects: type === TOO_MANY_REJECTS,
    timedOut: type === TIMED_OUT,
    hadTurn: state.locks.length === locks.length,
    round: state.stream?.unit,
  };
  const unsaved = (): Report => reportOf(run, state.tally, source === 'stream', ending);
  return {
    notify,
    report: await call('abandon', { ...publication(state, unpublished(state)), ...why }).catch(unsaved),
  };
}
