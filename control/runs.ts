import {
  ApplicationFailure,
  CancelledFailure,
  type Client,
  defaultPayloadConverter,
  TerminatedFailure,
  type WorkflowExecutionDescription,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { FAILURE_TYPES, type IngestInput } from '../core/protocol.ts';
import { type Report, type Trimmed, untrimmed } from '../core/report.ts';
import { summaryOf, WORKFLOW_TASK_TIMEOUT } from '../core/start.ts';

export interface Start {
  workflowId: string;
  taskQueue: string;
  input: IngestInput;
  memo?: Record<string, string>;
  /** The caller's own worker is on the same connection, and may be handed the first task at once. */
  eager?: boolean;
}

/** How a run ended. It has no report if it was terminated. */
export interface Ending {
  status: Report['status'];
  error?: string | undefined;
  /** The pipeline file or the input is what was wrong. */
  invalid?: boolean;
  report?: Report | undefined;
}

/** Starts a run, or joins the open one with this id. */
export function startRun(
  client: Client,
  { workflowId, taskQueue, input, memo, eager }: Start,
): Promise<WorkflowHandle> {
  return client.workflow.start('ingest', {
    workflowId,
    taskQueue,
    args: [input],
    workflowIdConflictPolicy: 'USE_EXISTING',
    memo: { pipeline: input.pipeline, ...memo },
    staticSummary: summaryOf(input),
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    requestEagerStart: eager,
  });
}

export function describeRun(handle: WorkflowHandle): Promise<WorkflowExecutionDescription | undefined> {
  return handle.describe().catch((error: unknown) => {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  });
}

/** Waits for the run to end. Throws only if Temporal cannot be asked. */
export async function endingOf(handle: WorkflowHandle): Promise<Ending> {
  try {
    return { status: 'completed', report: untrimmed<Report>(await handle.result()) };
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    const { cause } = error;
    if (cause instanceof CancelledFailure) return { status: 'cancelled', report: await partingReport(handle) };
    if (cause instanceof TerminatedFailure)
      return { status: 'terminated', error: `The run was terminated: ${cause.message}` };
    if (!(cause instanceof ApplicationFailure))
      return { status: 'failed', error: `${error.message}: ${cause?.message}` };
    const [detail] = (cause.details ?? []) as Trimmed<Report>[];
    const report = detail && untrimmed<Report>(detail);
    return { status: 'failed', error: cause.message, invalid: cause.type === FAILURE_TYPES.pipeline, report };
  }
}

/** The SDK drops the details of a cancellation, so the report is taken from the activity that made it. */
async function partingReport(handle: WorkflowHandle): Promise<Report | undefined> {
  const events = (await handle.fetchHistory()).events ?? [];
  const scheduled = events.findLast((one) =>
    /^(abandon|refuse)$/.test(one.activityTaskScheduledEventAttributes?.activityType?.name ?? ''),
  );
  const payload = events
    .map((one) => one.activityTaskCompletedEventAttributes)
    .find((completed) => completed && String(completed.scheduledEventId) === String(scheduled?.eventId))?.result
    ?.payloads?.[0];
  const result = payload && defaultPayloadConverter.fromPayload<Report | { report: Report }>(payload);
  return result && ('report' in result ? result.report : result);
}

/** The open runs that `then` has started after this one, directly or not. */
export async function openAfter(client: Client, closed: WorkflowHandle): Promise<WorkflowHandle[]> {
  const found = ((await endingOf(closed)).report?.next ?? []).map(async ({ workflowId }) => {
    const handle = client.workflow.getHandle(workflowId);
    const status = (await describeRun(handle))?.status.name;
    return status === 'RUNNING' ? [handle] : status === 'COMPLETED' ? openAfter(client, handle) : [];
  });
  return (await Promise.all(found)).flat();
}
