// Settings that cannot go with a source that never ends.
import type { Source } from '../../core/source.ts';
import { isWindowed } from '../aggregates/aggregate.ts';
import type { Definition } from './definition.ts';

const isEndless = (source: Source): boolean => source.kind === 'stream' && source.endless;

export function refuseEndlessTimeout({ settings, file }: Definition, source: Source): void {
  if (settings.timeout !== undefined && isEndless(source))
    throw file.fault(['timeout'], 'the source never ends, so no run could meet it.');
}

export function refuseEndlessTotals({ settings, file }: Definition, source: Source): void {
  for (const [name, aggregate] of Object.entries(settings.aggregates)) {
    const emits = Object.values(settings.sinks).some(({ from }) => from === name);
    if (emits && !isWindowed(aggregate) && isEndless(source))
      throw file.fault(['aggregates', name], 'the source never ends, so this needs every or size.');
  }
}
