// `meta.recordId` changes with a record's place and content, so `upsert` adds a changed feed beside the last one.
import { Fault } from '../../../core/faults.ts';
import { type Item, isFields } from '../../../core/records.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Plan } from './plan.ts';
import type { Target } from './target.ts';

const DIGITS = 24;
export const RECORD_ID = new RegExp(`[0-9a-f]{${DIGITS}}`);

/** What a survey found of the ids that could be made of a `meta.recordId`. */
export type RecordIds = {
  /** The documents that the index has with these ids. */
  present: number;
  /** One is so made, and the index lacks it. */
  adds: boolean;
};

export const looksLikeRecordId = (id: string): boolean => id.length >= DIGITS && RECORD_ID.test(id);

export function hasRecordId(item: Item): boolean {
  const { id = '' } = item;
  return looksLikeRecordId(id) && id.includes(item.recordId.slice(0, DIGITS));
}

/** Whether nobody has said that this run's records are to be added to those that are there. */
export function mayCopy(written: unknown, { partial, from, run }: RunScope, { mode, since, deferred }: Plan): boolean {
  const isChosen = (isFields(written) && written.mode !== undefined) || run.force === true;
  const isEmpty = deferred || since?.version === '0';
  return mode === 'upsert' && !isChosen && !isEmpty && !partial && !run.replays && from === undefined;
}

/** The same feed again, or one that has only grown at its end, leaves no such document behind. */
export async function refuseCopies({ driver, plan }: Target, sink: string, found: RecordIds[]): Promise<void> {
  if (!found.some(({ adds }) => adds)) return;
  const held = await driver.count(plan.collection, { idHolds: RECORD_ID.source });
  const left = held - found.reduce((sum, { present }) => sum + present, 0);
  if (left <= 0) return;
  throw new Fault(
    'pipeline',
    `sinks.${sink}: the id is made of meta.recordId, which changes with a record's place and content, and ${plan.collection} has ${left} such documents that this feed does not give. They may be older copies of its records. Set mode: rebuild to replace them, or mode: upsert to add to them.`,
  );
}
