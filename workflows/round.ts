import { CancellationScope, condition, isCancellation, sleep } from '@temporalio/workflow';
import { backoffMs } from '../core/backoff.ts';
import type { Checkpoint, LoadResult } from '../core/protocol.ts';
import type { Report } from '../core/report.ts';
import { causeOf, checkpointOf, isPermanent } from './failures.ts';
import { addToLedger, rejectsFailure } from './ledger.ts';
import { call } from './profiles.ts';
import { setPhase, showProgress } from './progress.ts';
import { emitAggregates, publication } from './results.ts';
import { historyIsLong, LongHistory, once, type Streaming } from './state.ts';

/** Tries to read the next round, through pauses and transient faults. Undefined once the run is to stop. */
export async function readRound(state: Streaming, stop: (why: unknown) => void): Promise<LoadResult | undefined> {
  const interrupted = (): boolean => state.paused || state.ending === true;
  for (let failures = 0; ;) {
    await condition(() => !state.paused || state.ending === true);
    if (historyIsLong(state)) throw new LongHistory();
    // A continue-as-new may have come between reading a round and publishing it.
    if (state.results.round || state.ending) return state.results.round as LoadResult | undefined;
    const before = JSON.stringify(state.stream.resume);
    try {
      return await cancelWhen(interrupted, () => follow(state, false));
    } catch (error) {
      if (isPermanent(error)) stop(error);
      if (isCancellation(error) || state.ending) continue;
      failures = JSON.stringify(state.stream.resume) === before ? failures + 1 : 1;
      state.retrying = causeOf(error).message;
      await condition(interrupted, backoffMs(failures));
    }
  }
}

/** Ends the round at its last checkpoint, and reads no more. Undefined if every try fails. */
export async function drainRound(state: Streaming, tries: number): Promise<LoadResult | undefined> {
  for (let tried = 1; tried <= tries; tried++) {
    try {
      return await follow(state, true);
    } catch (error) {
      state.retrying = causeOf(error).message;
      await sleep(backoffMs(tried));
    }
  }
  return undefined;
}

/** Emits the windows that have closed, and makes the round visible. Gives the report if it was the source's last. */
export async function publishRound(
  state: Streaming,
  { outcome, partials, emits, ...round }: LoadResult,
  stop: (why: unknown) => void,
): Promise<Report | undefined> {
  const { endless, maxRejects } = state.plan;
  const { unit } = state.stream;
  const [checkpoint, ended] = [round.checkpoint as Checkpoint, outcome === 'ended'];
  // A round carries on the groups of the one before, so its partial is the whole so far.
  state.merged = Object.fromEntries(
    Object.entries(partials).map(([name, groups]) => [name, { groups, through: unit + 1 }]),
  );
  const failure = (maxRejects || !endless) && rejectsFailure(state, endless || ended);
  if (failure) stop(failure);

  const last = await once(state, 'last', async () => ended || (endless && state.ending === true));
  const read = { name: 'load', pages: 0, latest: [{ unit, checkpoint }] };
  const receipts = [read, ...(emits || last ? await emitAggregates(state, read, last) : [])];
  if (ended && !state.ending) {
    setPhase(state, 'finish');
    return ((await call('finish', { ...publication(state, receipts), resent: 0 })) as { report: Report }).report;
  }
  const idle = checkpoint.counts.read === 0 && receipts.length === 1;
  const summary = idle ? 'nothing new' : `${checkpoint.counts.read} records`;
  state.tally = await call('publish', { ...publication(state, receipts), caughtUpAt: round.caughtUpAt }, summary);
  [state.stream, state.results, state.passes] = [{ unit: unit + 1, after: checkpoint }, {}, {}];
  showProgress(state);
  return undefined;
}

/** One attempt at the round. If it fails, the next goes on from its last checkpoint. */
async function follow(state: Streaming, drain: boolean): Promise<LoadResult> {
  const { plan, plans, stream } = state;
  try {
    const round = await call('follow', { run: plan.run, plans, ...stream, drain }, `unit ${stream.unit + 1}`);
    [state.retrying, state.results.round] = [undefined, round];
    addToLedger(state, round.checkpoint as Checkpoint);
    return round;
  } catch (error) {
    stream.resume = checkpointOf(error) ?? stream.resume;
    throw error;
  }
}

async function cancelWhen<T>(isDue: () => boolean, work: () => Promise<T>): Promise<T> {
  const scope = new CancellationScope();
  let running = true;
  void condition(() => !running || isDue()).then(() => running && scope.cancel());
  return scope.run(work).finally(() => {
    running = false;
  });
}
