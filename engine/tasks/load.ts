import type { Attempt } from '../../core/attempt.ts';
import { loadDocument } from '../../core/documents.ts';
import { Fault } from '../../core/faults.ts';
import type { Checkpoint, LoadResult, Plans } from '../../core/protocol.ts';
import type { Batch } from '../../core/records.ts';
import { SurveyNeeded, type WriterContext } from '../../core/sink.ts';
import type { AggregatorState } from '../aggregates/aggregator.ts';
import { deliver } from '../delivery/loop.ts';
import { timed } from '../delivery/timed.ts';
import { Unit, type UnitOptions } from '../delivery/unit.ts';
import { digest } from '../digest.ts';
import { aggregateRoute } from '../pipeline/flow.ts';
import { unitFolder } from '../store-layout.ts';
import { noteUnit } from '../trail.ts';
import type { Job, Task } from './job.ts';
import { type Resends, splitOf, splitterOf } from './split.ts';
import { takenBy } from './taken.ts';

const CHECKPOINT_MS = 1000;
const SMALL_PARTIAL = 8000;

interface UnitPlace {
  plans: Plans;
  unit: number;
  pass: WriterContext['pass'];
  sequence: string;
  /** Which sinks take part. */
  includes?(sink: string): boolean;
}

/** The options that finite units and streams share. */
export function unitOptions(
  job: Job,
  place: UnitPlace,
  attempt: Attempt,
  resume: Checkpoint | undefined,
): Omit<UnitOptions, 'flow' | 'folder'> {
  const { plans, unit, pass, sequence, includes } = place;
  const own = attempt as unknown as Attempt<Checkpoint>;
  return {
    number: unit,
    store: job.store,
    attempt: own,
    redact: job.pipeline.redact,
    resume: own.resume ?? resume,
    counted: pass === 'load',
    open({ name, sink }, state, lent) {
      if (includes?.(name) === false) return undefined;
      const own = `${job.run.id}-${digest(`${name}/${sequence}`).slice(0, 12)}`;
      return sink?.open({ scope: job.scope(name), plan: plans[name], unit, sequence: own, state, pass, attempt: lent });
    },
  };
}

/** For a unit of the source's records, which counts in the ledger. */
export function noting(job: Job, unit: number): UnitOptions['note'] {
  return (checkpoint, state, open) =>
    noteUnit(
      job.store,
      job.run.id,
      { unit, checkpoint, sinks: takenBy(job, checkpoint, state), reached: state.memory?.reached, open },
      job.stream,
    );
}

/** The groups of the aggregates that are small enough for the workflow to hold. */
export function smallPartials(job: Job, unit: Unit): LoadResult['partials'] {
  const partials = Object.keys(job.pipeline.definition.settings.aggregates).flatMap((name) => {
    const state = unit.state.writers[aggregateRoute(name)] as AggregatorState | undefined;
    return state && state.open.length <= SMALL_PARTIAL ? [[name, state.open]] : [];
  });
  return Object.fromEntries(partials);
}

/** Takes one split to the sinks. */
export const load: Task<'load'> = async (job, { plans, manifest, unit: ref, pass, only, resume }, attempt) => {
  const [flow, splitter, split] = await Promise.all([
    job.pipeline.flow(manifest.from),
    splitterOf(job, manifest),
    splitOf(job, manifest, ref),
  ]);
  const resends = only === undefined ? undefined : await loadDocument<Resends>(job.store, only);
  const includes = (name: string): boolean =>
    pass === 'survey'
      ? job.pipeline.sinks.get(name)?.adapt !== undefined
      : !resends || Boolean(resends[name]?.includes(ref.unit));
  const place = { plans, unit: ref.unit, pass, sequence: `${manifest.key}/${ref.unit}`, includes };
  const folder = job.stream
    ? `${manifest.key}.units/${ref.unit}`
    : unitFolder(job.run.id, `${pass}-${manifest.from ?? ''}`, ref.unit);
  const note = pass === 'load' && manifest.from === undefined ? noting(job, ref.unit) : undefined;
  const unit = new Unit({ ...unitOptions(job, place, attempt, resume), flow, folder, note });
  try {
    await unit.open();
    const read = (): AsyncIterable<Batch> =>
      timed(splitter.read(split, unit.state.position as never, flow.need, flow.stride, attempt), flow.stride);
    const pace = { intervalMs: CHECKPOINT_MS, waits: false, isOver: () => attempt.signal.aborted };
    const ended = await deliver(read, unit, pace);
    return {
      outcome: ended ? 'done' : 'stopped',
      checkpoint: unit.checkpoint,
      partials: ended ? smallPartials(job, unit) : {},
    };
  } catch (error) {
    const lasting = error instanceof Fault && error.kind !== 'transient';
    if (!(error instanceof SurveyNeeded) && (lasting || !attempt.signal.aborted)) throw error;
    return { outcome: error instanceof SurveyNeeded ? 'survey' : 'stopped', checkpoint: unit.checkpoint, partials: {} };
  } finally {
    await unit.close();
  }
};
