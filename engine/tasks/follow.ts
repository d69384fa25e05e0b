import { Fault } from '../../core/faults.ts';
import type { Json } from '../../core/json.ts';
import type { Batch } from '../../core/records.ts';
import type { StreamContext, StreamSource } from '../../core/source.ts';
import type { AggregatorState } from '../aggregates/aggregator.ts';
import { HoldingUnit } from '../delivery/holding-unit.ts';
import { deliver } from '../delivery/loop.ts';
import { takesResent } from '../delivery/resend.ts';
import { timed } from '../delivery/timed.ts';
import { stateOf, type UnitState } from '../delivery/unit.ts';
import type { Flow } from '../pipeline/flow.ts';
import { unitFolder } from '../store-layout.ts';
import type { Task } from './job.ts';
import { noting, smallPartials, unitOptions } from './load.ts';
import { streamScope } from './memory.ts';

const CHECKPOINT_MS = 250;
/** How long a unit lasts: from its first record, where no sink's `roll` is shorter; and with no record at all. */
const ACTIVE_MS = 5000;
const IDLE_MS = 600_000;
const ISOLATED_IDLE_MS = 15_000;
const SHORTEST_MS = 500;

/** Reads a stream until there is something to publish. */
export const follow: Task<'follow'> = async (job, { plans, unit: number, after, resume, drain }, attempt) => {
  const { pipeline } = job;
  const alive = `${job.folder}/alive`;
  // The run may be ending because a script never loads, and each try at that would take its whole timeout.
  if (drain && number === 0 && !resume && !(await job.store.stat(alive))) {
    throw new Fault('transient', 'Nothing has been read, so there is nothing to publish.');
  }
  const flow = await pipeline.flow();
  const start = successor(flow, await stateOf(job.store, after));
  const options = unitOptions(job, { plans, unit: number, pass: 'load', sequence: 'stream' }, attempt, resume);
  const source = pipeline.source as StreamSource;
  const scope = await streamScope(job);
  const folder = unitFolder(job.run.id, 'stream', number);
  const unit = new HoldingUnit({ ...options, flow, start, folder, note: noting(job, number) });
  const rolls = [...pipeline.sinks.values()].flatMap(({ roll }) => roll ?? []);
  const roll = rolls.length > 0 ? Math.min(...rolls) : ACTIVE_MS;
  const idle = attempt.isolated ? ISOLATED_IDLE_MS : IDLE_MS;
  const began = Date.now();
  const windowClosed = (): boolean => [...unit.current.aggregators.values()].some(({ isDue }) => isDue);

  function isOver(firstRows: number | undefined): boolean {
    const now = Date.now();
    if (drain || attempt.signal.aborted || (now - began >= SHORTEST_MS && windowClosed())) return true;
    const activeSince = options.resume ? began : firstRows;
    return activeSince === undefined ? now - began >= idle : now - activeSince >= roll;
  }

  let [isCaughtUp, caughtUpAt] = [false, undefined as number | undefined];
  function onTurn(caughtUp: boolean): void {
    if (caughtUp !== isCaughtUp) attempt.report({ caughtUp });
    isCaughtUp = caughtUp;
    if (caughtUp) caughtUpAt = Date.now();
  }

  function read(signal: AbortSignal, onLastCall: StreamContext['onLastCall']): AsyncIterable<Batch> {
    const context = {
      scope,
      reading: pipeline.reading(flow.need),
      token: attempt.token,
      signal,
      onLastCall,
    };
    return timed(source.read(unit.current.state.position, context), flow.stride);
  }

  try {
    // Shows the sweep of old runs that this one is alive, however long it has been idle.
    await job.store.write(alive, Buffer.alloc(0), { scratch: true });
    await unit.current.open();
    const ended = await deliver(read, source.forgets ? unit : unit.current, {
      intervalMs: CHECKPOINT_MS,
      waits: true,
      isOver,
      onTurn,
    });
    return {
      outcome: ended ? 'ended' : 'done',
      checkpoint: unit.current.checkpoint,
      partials: smallPartials(job, unit.current),
      emits: windowClosed(),
      caughtUpAt,
    };
  } finally {
    await unit.current.close();
  }
};

/** A unit inherits the position and the open groups. All else of the unit before is published. */
function successor(flow: Flow, { position, memory, writers }: UnitState): UnitState {
  const carried = flow.routes.flatMap(({ name, aggregate }): [string, Json][] =>
    aggregate && writers[name] ? [[name, { ...(writers[name] as AggregatorState), closed: [] }]] : [],
  );
  return { position, memory: memory && { ...memory, notices: [] }, writers: Object.fromEntries(carried), rejects: [] };
}

export const capture: Task<'capture'> = async (job, _, attempt) => {
  const { pipeline } = job;
  const { need, routes } = await pipeline.flow();
  const source = pipeline.source as StreamSource;
  await source.capture?.(await streamScope(job), attempt, pipeline.reading(need), routes.some(takesResent));
};
