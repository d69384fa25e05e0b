import { condition, sleep } from '@temporalio/workflow';
import { STALLED_AFTER_MS } from '../core/protocol.ts';
import { startNotifying } from './notify.ts';
import { call } from './profiles.ts';
import { countsOf, showProgress } from './progress.ts';
import type { State } from './state.ts';

/** Marks the run while it is stalled, and tells of each stall once. It goes on until the history ends. */
export async function watchForStalls(state: State): Promise<never> {
  const given = (): number | undefined => state.plan?.notify?.stalledAfter;
  // Most runs are over before there is anything to watch.
  if (await condition(() => given() !== undefined, STALLED_AFTER_MS / 10)) await sleep((given() as number) / 10);
  for (;;) {
    const stall = await call('watch', {
      stalledAfter: given() ?? STALLED_AFTER_MS,
      isStalled: Boolean(state.stalledSince),
    });
    state.stalledSince = stall?.stalledSince;
    showProgress(state);
    // A run with no plan does not know yet what its pipeline asks for.
    const isWanted = state.plan === undefined || state.plan.notify?.events.includes('stalled');
    if (stall && isWanted && state.phase !== 'done')
      await startNotifying(state, { event: 'stalled', report: { ...countsOf(state), ...stall } }, `-${Date.now()}`);
  }
}
