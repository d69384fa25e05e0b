import { Fault } from '../../core/faults.ts';
import { fromJson } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import type { History } from '../../engine/history.ts';
import { GROUPS_PER_PAGE } from './api.ts';

/** One page of an aggregate that is too large for its run's report. */
export async function storedGroups(history: History, run: string, name: string, start: number): Promise<Fields[]> {
  const result = (await history.withRejects(run))?.report?.aggregates[name];
  if (!result || !('stored' in result))
    throw new Fault('pipeline', `The store has no aggregate ${name} of run ${run}.`);
  const pieces: Buffer[] = [];
  let line = 0;
  for await (const chunk of history.store.read(result.stored)) {
    for (let from = 0, to = 0; from < chunk.length && line < start + GROUPS_PER_PAGE; from = to) {
      to = chunk.indexOf(10, from) + 1 || chunk.length;
      if (line >= start) pieces.push(Buffer.from(chunk.subarray(from, to)));
      if (chunk[to - 1] === 10) line++;
    }
    if (line === start + GROUPS_PER_PAGE) break;
  }
  const lines = Buffer.concat(pieces).toString().split('\n');
  return lines.filter(Boolean).map((text) => fromJson(text) as Fields);
}
