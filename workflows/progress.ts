import { setCurrentDetails, setHandler } from '@temporalio/workflow';
import { forTemporal } from '../core/aggregate.ts';
import { advanced, type Phase, type Progress, rateOf } from '../core/progress.ts';
import type { Checkpoint } from '../core/protocol.ts';
import { type Trimmed, trimmed } from '../core/report.ts';
import { summaryOf } from '../core/start.ts';
import { pauseSignal, progressQuery, resumeSignal } from './controls.ts';
import { groupsOf } from './ledger.ts';
import type { State } from './state.ts';

/** The checkpoints at which units of the source's records have stopped, and that the ledger does not yet count. */
function stopped({ passes, stream, results }: State): Checkpoint[] {
  if (stream) return results.round || !stream.resume ? [] : [stream.resume];
  return passes.load?.open.flatMap(({ resume }) => resume ?? []) ?? [];
}

function stagedOf({ plan, phase, taken, tally }: State): Record<string, number> {
  const waiting = (name: string): number => Math.max((taken[name] ?? 0) - (tally.sinks[name]?.written ?? 0), 0);
  return Object.fromEntries(phase === 'done' ? [] : (plan?.staging ?? []).map((name) => [name, waiting(name)]));
}

export function countsOf(state: State): Omit<Progress, 'aggregates'> {
  const { plan, phase, paused, retrying, stalledSince, tally, size, loadingSince, stream } = state;
  const pass = state.current === undefined ? undefined : state.passes[state.current];
  const done = stream?.unit ?? pass?.done ?? 0;
  const finished: Omit<Progress, 'aggregates'> = {
    pipeline: plan?.run.pipeline ?? String(state.input?.pipeline),
    run: plan?.run.id,
    ...{ phase, paused, retrying, stalledSince, continuous: plan?.source === 'stream', files: size.files },
    ...{ ...tally.counts, steps: tally.steps, sinks: state.taken, staged: stagedOf(state), notices: tally.notices },
    units: { done, total: done + (pass?.open.filter(({ result }) => result === undefined).length ?? 0) },
    bytes: { done: pass?.bytes ?? 0, total: size.bytes },
    ...{ loadingSince, rate: 0 },
  };
  const all = stopped(state).reduce((sum, checkpoint) => advanced(sum, checkpoint), finished);
  return { ...all, bytes: state.current === 'load' ? all.bytes : finished.bytes, rate: rateOf(all) };
}

/** This sorts every group, so only a query asks for it. */
function aggregatesOf({ plan, merged }: State): Progress['aggregates'] {
  const rows = Object.entries(merged).map(([name, { groups }]) => {
    const aggregate = plan?.aggregates[name];
    return [name, forTemporal((aggregate && groupsOf(aggregate)?.merge(groups).rows()) ?? [])];
  });
  return Object.fromEntries(rows);
}

/** Refreshes the details that Temporal's web UI shows. */
export function showProgress(state: State): void {
  const { phase, paused, units, read, delivered, filtered, rejected, rate, continuous } = countsOf(state);
  const lines = [
    `**${state.plan?.summary ?? 'Planning'}**`,
    `Started as \`${summaryOf({ ...state.input }).replaceAll(/[`\n\r]/g, ' ')}\`.`,
    ...(state.stalledSince ? [`No progress since ${state.stalledSince}.`] : []),
    `${paused ? 'Paused in' : 'Phase:'} ${phase}. Units done: ${units.done}${continuous ? '' : ` of ${units.total}`}.`,
    `Read ${read}, delivered ${delivered}, filtered ${filtered}, rejected ${rejected}; ${rate} records a second.`,
  ];
  setCurrentDetails(lines.join('\n\n'));
}

export function setPhase(state: State, phase: Phase): void {
  state.phase = phase;
  showProgress(state);
}

/** Answers `progress`, `pause` and `resume`. */
export function serveControls(state: State): void {
  const pausing = (paused: boolean) => (): void => {
    const { pausedAt, loadingSince } = state;
    // The rate leaves out the time of a pause.
    if (!paused && pausedAt && loadingSince)
      state.loadingSince = loadingSince + Date.now() - Math.max(pausedAt, loadingSince);
    [state.paused, state.pausedAt] = [paused, paused ? (pausedAt ?? Date.now()) : undefined];
    showProgress(state);
  };
  const progress = (): Trimmed<Progress> => trimmed({ ...countsOf(state), aggregates: aggregatesOf(state) });
  setHandler(progressQuery, progress, {
    description: 'Phase, units, counts, rate and partial aggregates',
  });
  setHandler(pauseSignal, pausing(true), { description: 'Stop reading at the next checkpoint' });
  setHandler(resumeSignal, pausing(false), { description: 'Go on after a pause' });
  showProgress(state);
}
