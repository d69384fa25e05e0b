// Finding a pipeline's workflows in Temporal.
import { existsSync } from 'node:fs';
import { type Client, defaultPayloadConverter, type WorkflowExecutionInfo } from '@temporalio/client';
import type { IngestInput } from '../core/protocol.ts';
import { isSamePath, pathOf } from '../engine/ownership/location.ts';
import { nameIn, type PipelineFile } from '../engine/pipeline/catalog.ts';

export interface Execution {
  workflowId: string;
  runId: string;
  isOpen: boolean;
  pipeline: string;
  /** Of its pipeline file, where that is known. */
  path: string | undefined;
  /** Its id in the store. */
  run: string | undefined;
}

/** Of the whole namespace. Nearly all such runs are in the store too. */
const MOST_UNFINISHED = 200;

/** What the workflow was started with, which may be anything. */
export async function inputOf(client: Client, workflowId: string, runId: string): Promise<Partial<IngestInput>> {
  const request = { namespace: client.options.namespace, execution: { workflowId, runId }, maximumPageSize: 1 };
  const { history } = await client.workflowService.getWorkflowExecutionHistory(request);
  const [payload] = history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input?.payloads ?? [];
  return Object(payload && defaultPayloadConverter.fromPayload(payload));
}

export async function executionOf(client: Client, info: Omit<WorkflowExecutionInfo, 'raw'>): Promise<Execution> {
  const { workflowId, runId, memo = {} } = info;
  const { file, path, run } = memo as Record<string, string | undefined>;
  // One from Temporal's own form has no memo until a worker takes it up.
  const pipeline = memo.pipeline ?? (await inputOf(client, workflowId, runId).catch(() => undefined))?.pipeline;
  return {
    workflowId,
    runId,
    isOpen: info.status.name === 'RUNNING',
    pipeline: String(pipeline),
    path: file ?? path,
    run,
  };
}

async function list(client: Client, statuses: string[], most: number): Promise<Execution[]> {
  const query = `WorkflowType = 'ingest' AND (${statuses.map((one) => `ExecutionStatus = '${one}'`).join(' OR ')})`;
  const found: Promise<Execution>[] = [];
  for await (const info of client.workflow.list({ query, pageSize: Math.min(most, 1000) }))
    if (found.push(executionOf(client, info)) === most) break;
  return Promise.all(found);
}

/** The latest first. Listings lag a little behind. */
export function listOpen(client: Client): Promise<Execution[]> {
  return list(client, ['Running'], Number.POSITIVE_INFINITY);
}

/** The open runs, and the latest that ended without completing. */
export async function listUnfinished(client: Client): Promise<Execution[]> {
  const ended = list(client, ['Failed', 'Canceled', 'Terminated', 'TimedOut'], MOST_UNFINISHED);
  return (await Promise.all([listOpen(client), ended])).flat();
}

/** Those that a file started, and those of its name but for another file's on this machine. */
export function runsOf(executions: Execution[], file: PipelineFile): Execution[] {
  const name = nameIn(file);
  return executions.filter(({ pipeline, path }) =>
    path !== undefined && existsSync(path) ? isSamePath(path, pathOf(file)) : pipeline === name,
  );
}
