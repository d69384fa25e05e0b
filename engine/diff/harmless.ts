// Connectors that leave everything outside the store as it is.
import type { Connector, Connectors, Context, Registry } from '../../core/connector.ts';
import type { DryRun, Sink } from '../../core/sink.ts';
import type { Source } from '../../core/source.ts';
import { DISCARDING } from '../delivery/outlet.ts';

function wrapped<Made>(
  kinds: Record<string, Connector<Made>>,
  wrap: (made: Made, context: Context) => Made,
): typeof kinds {
  const entries = Object.entries(kinds).map(([kind, connector]): [string, Connector<Made>] => [
    kind,
    { ...connector, create: async (settings, context) => wrap(await connector.create(settings, context), context) },
  ]);
  return Object.fromEntries(entries);
}

/** It never connects, and keeps what decides how the source is read. */
function standIn({ destination, files, needsWholeFeed, needsId, reads, replaces }: Sink): Sink {
  return {
    ...{ destination, files, needsWholeFeed, needsId, reads },
    replaces: replaces && { ...replaces, tags: async () => [] },
    check: async () => [],
    prepare: async () => undefined,
    open: async () => DISCARDING,
    publish: async () => ({}),
  };
}

/** A run first ends a publication that an earlier one left, which is no part of what this one changes. */
function forRun(dry: DryRun, runId: string): DryRun {
  const publish = dry.sink.publish.bind(dry.sink);
  dry.sink.publish = async (context) => (context.scope.run.id === runId ? publish(context) : {});
  return dry;
}

/** `dryRuns` has, by name, those of the sinks that have been made and that offer one. */
export function harmless(real: Registry, runId: string): { registry: Registry; dryRuns: Map<string, DryRun> } {
  const dryRuns = new Map<string, DryRun>();
  const adopt = (added: Connectors): Connectors => ({
    ...added,
    sources: wrapped<Source>(added.sources, (source) => Object.assign(source, { release: undefined })),
    sinks: wrapped(added.sinks, (sink, { name }) => {
      if (sink.dryRun && !dryRuns.has(name)) dryRuns.set(name, forRun(sink.dryRun(), runId));
      return dryRuns.get(name)?.sink ?? standIn(sink);
    }),
  });
  return { registry: { ...real, ...adopt(real), adopt }, dryRuns };
}
