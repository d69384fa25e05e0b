import { ParentClosePolicy, startChild, workflowInfo } from '@temporalio/workflow';
import type { Notification, Notify, RunEvent } from '../core/protocol.ts';
import type { Report } from '../core/report.ts';
import { call } from './profiles.ts';
import type { State } from './state.ts';

/** Delivers one notification. It is a workflow of its own, so that a webhook that is down keeps no run open. */
export async function notify(notification: Notification): Promise<void> {
  await call('send', { ...notification, key: workflowInfo().workflowId });
}

export async function startNotifying(
  { input, plan }: State,
  happened: Pick<Notification, 'event' | 'report'>,
  occasion = '',
): Promise<void> {
  const { workflowId, runId } = workflowInfo();
  const { pipeline, params } = plan?.run ?? input;
  await startChild(notify, {
    workflowId: `notify-${runId}-${happened.event}${occasion}`,
    args: [{ pipeline, params, workflowId, runId, ...happened } as Notification],
    staticSummary: `Tells that ${pipeline} has the event ${happened.event}`,
    parentClosePolicy: ParentClosePolicy.ABANDON,
  });
}

/** A run's end is one message. Its event is the first that applies and is asked for. */
export async function notifyOfEnd(state: State, report: Report, wanted: Notify | undefined): Promise<void> {
  const applies: Partial<Record<RunEvent, boolean>> = {
    failed: report.status === 'failed',
    rejects: report.rejected > 0,
    completed: report.status === 'completed',
  };
  const event = (Object.keys(applies) as RunEvent[]).find((one) => applies[one] && wanted?.events.includes(one));
  if (event) await startNotifying(state, { event, report });
}
