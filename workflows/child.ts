// What users' own workflows import from 'penstock/workflows'. It runs on their copy of the workflow SDK.
/// <reference types="node" preserve="true" />
import {
  ApplicationFailure,
  type ChildWorkflowHandle,
  type ChildWorkflowOptions,
  startChild,
  uuid4,
} from '@temporalio/workflow';
import type { Progress } from '../core/progress.ts';
import { DEFAULT_TASK_QUEUE, type IngestInput } from '../core/protocol.ts';
import { type Report, type Trimmed, untrimmed } from '../core/report.ts';
import { summaryOf, WORKFLOW_TASK_TIMEOUT } from '../core/start.ts';

export { pauseSignal, progressQuery, resumeSignal } from './controls.ts';
export type { IngestInput, Progress, Report };

/** The workflow as Penstock's workers serve it. */
export type Ingest = (input: IngestInput) => Promise<Trimmed<Report>>;

/** Starts a pipeline as a child, on the task queue `penstock` unless the options name another. */
export function startIngest(
  input: IngestInput,
  options: ChildWorkflowOptions = {},
): Promise<ChildWorkflowHandle<Ingest>> {
  return startChild<Ingest>('ingest', {
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    staticSummary: summaryOf(input),
    ...options,
    args: [input],
    workflowId: options.workflowId ?? `${input.pipeline}-${uuid4()}`,
    taskQueue: options.taskQueue ?? DEFAULT_TASK_QUEUE,
    // Temporal's default is to terminate, after which a run could not clear up.
    parentClosePolicy: options.parentClosePolicy ?? 'REQUEST_CANCEL',
    memo: { ...options.memo, pipeline: input.pipeline },
  });
}

/** Runs a pipeline as a child, and gives its report. A cancellation is passed on, and waits until it has cleared up. */
export async function ingest(input: IngestInput, options?: ChildWorkflowOptions): Promise<Report> {
  return untrimmed<Report>(await (await startIngest(input, options)).result());
}

/** The report of a run that failed, from the error that its parent or a client caught. */
export function reportIn(error: unknown): Report | undefined {
  const cause = (error as Error | undefined)?.cause;
  const [report] = ((cause instanceof ApplicationFailure && cause.details) || []) as Trimmed<Report>[];
  return report && untrimmed<Report>(report);
}
