import { ApplicationFailure } from '@temporalio/workflow';
import { Groups, REDUCERS } from '../core/aggregate.ts';
import { plusByName, tooManyRejects } from '../core/counts.ts';
import type { AggregatePlan, Checkpoint } from '../core/protocol.ts';
import { plusUnit } from '../core/report.ts';
import type { Planned } from './state.ts';

export const TOO_MANY_REJECTS = 'TooManyRejects';

const MERGED_CHARACTERS = 48_000;

/** Adds a unit of the source's records to the run's ledger. */
export function addToLedger(state: Planned, checkpoint: Checkpoint): void {
  state.tally = plusUnit(state.tally, checkpoint);
  state.taken = plusByName(state.taken, checkpoint.sinks);
}

/** Undefined where a reducer is the user's, since workflows load no user code. */
export function groupsOf({ by, values }: AggregatePlan): Groups | undefined {
  const operations = Object.entries(values);
  if (operations.some(([, operation]) => operation === 'script')) return undefined;
  return new Groups(
    by,
    Object.fromEntries(operations.map(([name, operation]) => [name, REDUCERS[operation as 'count']])),
  );
}

/**
 * Merges a unit's partial aggregates. Units come here in order, so the result does not depend on timing. From the
 * first partial that is too large, the rest stay in the store, where the receipts refer to them.
 */
export function mergePartials({ plan, merged }: Planned, unit: number, partials: Record<string, string>): void {
  const share = MERGED_CHARACTERS / Object.keys(plan.aggregates).length;
  for (const [name, aggregate] of Object.entries(plan.aggregates)) {
    const { groups = '[]', through = 0 } = merged[name] ?? {};
    const partial = partials[name];
    if (partial === undefined || through !== unit || groups.length > share) continue;
    const text = groupsOf(aggregate)?.merge(groups).merge(partial).toText();
    if (text !== undefined) merged[name] = { groups: text, through: unit + 1 };
  }
}

export function rejectsFailure(
  { tally, plan }: Planned,
  ended: boolean,
  changesOnly?: boolean,
): ApplicationFailure | undefined {
  const why = tooManyRejects(tally.counts, plan.maxRejects, ended, changesOnly);
  return why === undefined ? undefined : ApplicationFailure.nonRetryable(why, TOO_MANY_REJECTS);
}

export function checkRejects(state: Planned, ended: boolean, changesOnly?: boolean): void {
  const failure = rejectsFailure(state, ended, changesOnly);
  if (failure) throw failure;
}
