import { ParentClosePolicy, startChild } from '@temporalio/workflow';
import type { NextRun } from '../core/protocol.ts';
import type { Report } from '../core/report.ts';
import { summaryOf, WORKFLOW_TASK_TIMEOUT } from '../core/start.ts';
import type { Planned } from './state.ts';

/** Starts the pipelines of `then`, and does not wait for them. */
export async function startNext(state: Planned, report: Report): Promise<Report> {
  const next: NonNullable<Report['next']> = [];
  const notices = [...report.notices];
  for (const one of state.plan.next ?? []) {
    const started = await start(state, one);
    if (started) next.push(started);
    else notices.push(`${one.input.pipeline} was not started, since a run of it is waiting for its turn already.`);
  }
  return next.length + notices.length > report.notices.length ? { ...report, notices, next } : report;
}

/**
 * There are two ids to try, so one run may work and one wait for its locks. A third would read nothing that the second
 * will not, and they would pile up behind a slow pipeline.
 */
async function start(
  { plan }: Planned,
  { input, key }: NextRun,
): Promise<NonNullable<Report['next']>[number] | undefined> {
  const { pipeline } = input;
  for (const turn of ['', '-2']) {
    const workflowId = `${pipeline}-after-${plan.run.pipeline}-${key}${turn}`;
    try {
      const { firstExecutionRunId } = await startChild('ingest', {
        workflowId,
        args: [input],
        memo: { pipeline },
        staticSummary: summaryOf(input),
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
        parentClosePolicy: ParentClosePolicy.ABANDON,
      });
      return { pipeline, workflowId, runId: firstExecutionRunId };
    } catch (error) {
      if ((error as Error).name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    }
  }
  return undefined;
}
