// Which runs of a pipeline may bring less than the whole feed.
import type { SplitSource } from '../../core/source.ts';
import type { History } from '../history.ts';
import type { Pipeline } from './pipeline.ts';

export const changesOf = ({ source }: Pipeline): SplitSource['changes'] =>
  source.kind === 'splits' ? source.changes : undefined;

/** Its runs never know the whole feed, so its sinks only add. */
export const readsOnlyNew = (pipeline: Pipeline): boolean =>
  pipeline.source.remembers !== undefined && !changesOf(pipeline);

/** The sink or aggregate that must have every record in every run. A sink of rejects can add to its output. */
export function needsEveryRow({ sinks, definition: { settings } }: Pipeline): string | undefined {
  const [aggregate] = Object.keys(settings.aggregates);
  if (aggregate !== undefined) return `aggregates.${aggregate}`;
  const [sink] =
    [...sinks].find(([name, { replaces, needsWholeFeed }]) =>
      settings.sinks[name]?.from === 'rejects' ? needsWholeFeed : replaces && !replaces.byRow,
    ) ?? [];
  return sink && `sinks.${sink}`;
}

/** Its runs may leave out the rows that have not changed. */
export const isIncremental = (pipeline: Pipeline): boolean =>
  Boolean(changesOf(pipeline)?.tracked) && needsEveryRow(pipeline) === undefined;

/** Whether this run, which has been planned, does leave them out. */
export const readsChangesOnly = async (pipeline: Pipeline, history: History, runId: string): Promise<boolean> =>
  isIncremental(pipeline) && Boolean((await history.find(runId))?.partial);
