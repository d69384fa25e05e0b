// What a thread of the pool loads.
import { inPackage } from '../engine/installation.ts';
import { runCached } from './code-cache.ts';
import type * as Thread from './thread.ts';

const { exports: thread, keep } = runCached<typeof Thread>(inPackage('dist/workers/thread.cjs'));

export default (async (assignment) => {
  const outcome = await thread.default(assignment);
  if ('result' in outcome) keep(assignment.name);
  return outcome;
}) satisfies typeof Thread.default;

export const { inspect, diff, trySchedule } = thread;
