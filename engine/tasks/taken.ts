import type { Checkpoint } from '../../core/protocol.ts';
import type { UnitState } from '../delivery/unit.ts';
import type { Taken } from '../trail.ts';
import type { Job } from './job.ts';

/** What each sink has of a unit that is not yet published. */
export function takenBy(job: Job, checkpoint: Checkpoint | undefined, { writers }: UnitState): Record<string, Taken> {
  const taken = [...job.pipeline.sinks].map(([name, sink]): [string, Taken] => {
    const accepted = checkpoint?.sinks[name] ?? 0;
    const direct = job.pipeline.definition.settings.sinks[name]?.from === undefined;
    if (sink.stages?.(job.run)) return [name, { accepted, direct }];
    return [name, { accepted, direct, figures: { written: accepted, ...sink.figures?.(writers[name], accepted) } }];
  });
  return Object.fromEntries(taken);
}
