import { existsSync } from 'node:fs';
import {
  ApplicationFailure,
  CancelledFailure,
  type Client,
  defaultPayloadConverter,
  type WorkflowExecutionDescription,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { FAILURE_TYPES, type IngestInput } from '../core/protocol.ts';
import type { Report } from '../core/report.ts';
import { summaryOf, WORKFLOW_TASK_TIMEOUT } from '../core/start.ts';
import { isSamePath, pathOf } from '../engine/ownership/location.ts';
import { nameIn, type PipelineFile } from '../engine/pipeline/catalog.ts';

export interface Start {
  workflowId: string;
  taskQueue: string;
  input: IngestInput;
  memo?: Record<string, string>;
  /** The caller's own worker is on the same connection, and may be handed the first task at once. */
  eager?: boolean;
}

/** How a run ended. It has no report if it ended before its plan, or was terminated. */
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

export interface OpenRun {
  workflowId: string;
  pipeline: string;
  /** Of its pipeline file, where that is known. */
  path: string | undefined;
}

/** The latest first. */
export async function listOpen(client: Client): Promise<OpenRun[]> {
  const runs: OpenRun[] = [];
  for await (const { workflowId, memo } of client.workflow.list({
    query: "WorkflowType = 'ingest' AND ExecutionStatus = 'Running'",
  })) {
    runs.push({
      workflowId,
      pipeline: String(memo?.pipeline ?? ''),
      path: (memo?.file ?? memo?.path) as string | undefined,
    });
  }
  return runs;
}

/** The ids of a file's runs: those that it started, and those of its name but for another file's on this machine. */
export function runsOf(open: OpenRun[], file: PipelineFile): string[] {
  const isOwn = ({ pipeline, path }: OpenRun): boolean =>
    path !== undefined && existsSync(path) ? isSamePath(path, pathOf(file)) : pipeline === nameIn(file);
  return open.filter(isOwn).map(({ workflowId }) => workflowId);
}

/** Waits for the run to end. Throws only if Temporal cannot be asked. */
export async function endingOf(handle: WorkflowHandle): Promise<Ending> {
  try {
    return { status: 'completed', report: await handle.result() };
  } catch (error) {
    if (!(error instanceof WorkflowFailedError)) throw error;
    const { cause } = error;
    if (cause instanceof CancelledFailure) return { status: 'cancelled', report: await partingReport(handle) };
    if (!(cause instanceof ApplicationFailure))
      return { status: 'failed', error: `${error.message}: ${cause?.message}` };
    const report = cause.details?.[0] as Report | undefined;
    return { status: 'failed', error: cause.message, invalid: cause.type === FAILURE_TYPES.pipeline, report };
  }
}

/** The SDK drops the details of a cancellation, so the report is taken from the activity that made it. */
async function partingReport(handle: WorkflowHandle): Promise<Report | undefined> {
  const events = (await handle.fetchHistory()).events ?? [];
  const scheduled = events.findLast(
    (one) => one.activityTaskScheduledEventAttributes?.activityType?.name === 'abandon',
  );
  const payload = events
    .map((one) => one.activityTaskCompletedEventAttributes)
    .find((completed) => completed && String(completed.scheduledEventId) === String(scheduled?.eventId))?.result
    ?.payloads?.[0];
  return payload && defaultPayloadConverter.fromPayload<Report>(payload);
}
