import { setCurrentDetails, setHandler } from '@temporalio/workflow';
import { forTemporal } from '../core/aggregate.ts';
import type { Phase, Progress } from '../core/report.ts';
import { pauseSignal, progressQuery, resumeSignal } from './controls.ts';
import { groupsOf } from './ledger.ts';
import type { State } from './state.ts';

function countsOf(state: State): Omit<Progress, 'aggregates'> {
  const { plan, phase, paused, retrying, tally, size, loadingSince, stream } = state;
  const pass = state.current === undefined ? undefined : state.passes[state.current];
  const done = stream?.unit ?? pass?.done ?? 0;
  const seconds = loadingSince === undefined ? 0 : (Date.now() - loadingSince) / 1000;
  return {
    pipeline: plan?.run.pipeline ?? String(state.input?.pipeline),
    run: plan?.run.id,
    ...{ phase, paused, retrying, continuous: plan?.source === 'stream', files: size.files },
    ...{ ...tally.counts, steps: tally.steps, sinks: state.taken, notices: tally.notices },
    units: { done, total: done + (pass?.open.filter(({ result }) => result === undefined).length ?? 0) },
    bytes: { done: pass?.bytes ?? 0, total: size.bytes },
    rate: seconds > 0 ? Math.round(tally.counts.read / seconds) : 0,
  };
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
    state.paused = paused;
    showProgress(state);
  };
  setHandler(progressQuery, () => ({ ...countsOf(state), aggregates: aggregatesOf(state) }), {
    description: 'Phase, units, counts, rate and partial aggregates',
  });
  setHandler(pauseSignal, pausing(true), { description: 'Stop reading at the next checkpoint' });
  setHandler(resumeSignal, pausing(false), { description: 'Go on after a pause' });
  showProgress(state);
}
