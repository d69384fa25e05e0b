import { ActivityCancellationType, type ActivityOptions, scheduleActivity, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { HEARTBEAT_TIMEOUT_MS, unitQueue } from '../core/protocol.ts';
import { asCancellation } from './failures.ts';

/** Tried until it succeeds or meets a permanent fault. A dead worker shows in its heartbeats, so work may take any time. */
const patient: ActivityOptions = {
  startToCloseTimeout: '365 days',
  heartbeatTimeout: HEARTBEAT_TIMEOUT_MS,
  retry: { initialInterval: '250ms', maximumInterval: '30s' },
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

const PROFILES: Partial<Record<keyof Activities, () => ActivityOptions>> = {
  load: () => ({ ...patient, taskQueue: unitQueue(workflowInfo().taskQueue) }),
  // The workflow retries this itself. Temporal forgets the checkpoint of an activity that is cancelled between two
  // attempts, and a queue does not give again what that checkpoint covers.
  follow: () => ({ ...patient, retry: { maximumAttempts: 1 } }),
  refuse: () => ({ ...patient, retry: { ...patient.retry, maximumAttempts: 6 } }),
  send: () => ({
    ...patient,
    scheduleToCloseTimeout: '1 day',
    retry: { initialInterval: '1s', maximumInterval: '5m' },
  }),
  watch: () => ({ ...patient, heartbeatTimeout: '3m' }),
  abandon: () => ({ ...patient, retry: { ...patient.retry, maximumAttempts: 6 } }),
};

/** Runs an activity. The web UI shows `summary` beside it. */
export function call<Name extends keyof Activities>(
  name: Name,
  args: Parameters<Activities[Name]>[0],
  summary?: string,
): ReturnType<Activities[Name]> {
  const options = { ...(PROFILES[name]?.() ?? patient), summary };
  return scheduleActivity(name, [args], options).catch((error: unknown) => {
    throw asCancellation(error) ?? error;
  }) as ReturnType<Activities[Name]>;
}
