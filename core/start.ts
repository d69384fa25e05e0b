// What every start of a run has in common, whether a client or a workflow makes it.
import type { IngestInput } from './protocol.ts';

/** A worker that dies with a workflow task in hand holds the run up for this long. */
export const WORKFLOW_TASK_TIMEOUT = '5s';

export function summaryOf({ pipeline, params, replay }: IngestInput): string {
  return [pipeline, ...(replay ? ['(replay of rejects)'] : []), ...pairsOf(params)].join(' ').slice(0, 120);
}

/** Each parameter as `name=value`. */
export function pairsOf(params: IngestInput['params']): string[] {
  return Object.entries(params ?? {}).map(([name, value]) => `${name}=${value}`);
}
