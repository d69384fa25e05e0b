import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { defaultPayloadConverter } from '@temporalio/client';
import { temporalAddress } from '../../control/address.ts';
import { connect } from '../../control/client.ts';
import { listOpen } from '../../control/executions.ts';
import { install } from '../../services/conda.ts';
import { temporal as service } from '../../services/temporal.ts';
import { until } from './cli.ts';

let connected;

export function temporalClient() {
  connected ??= temporalAddress().then(connect);
  return connected;
}

/** Runs Temporal's own CLI, and gives its JSON output. */
export async function temporalCli(...args) {
  const { connection } = await temporalAddress();
  const bin = join(await install(service.packages), 'bin', 'temporal');
  const { stdout } = await promisify(execFile)(bin, [...args, '--address', connection.address, '--output', 'json'], {
    maxBuffer: 2 ** 28,
  });
  return stdout.trimStart().startsWith('{') || stdout.trimStart().startsWith('[') ? JSON.parse(stdout) : stdout;
}

export async function startIngest(taskQueue, input) {
  const workflowId = `${input.pipeline}-${randomUUID().slice(0, 8)}`;
  return (await temporalClient()).workflow.start('ingest', { taskQueue, workflowId, args: [input] });
}

/** Waits for a pipeline to have an open run, and gives its handle. */
export async function openRun(pipeline) {
  const client = await temporalClient();
  return client.workflow.getHandle(
    await until(async () => (await listOpen(client)).find((run) => run.pipeline === pipeline)?.workflowId),
  );
}

/** The checkpoints that Temporal has accepted from the activities of this name that are under way. */
export async function checkpoints(handle, activity = 'load') {
  const { pendingActivities } = (await handle.describe()).raw;
  const payloads = pendingActivities
    .filter(({ activityType }) => activityType.name === activity)
    .flatMap(({ heartbeatDetails }) => heartbeatDetails?.payloads ?? []);
  return payloads.flatMap((payload) => defaultPayloadConverter.fromPayload(payload).saved ?? []);
}

/** The histories of a workflow's latest run and of those that it continued, the first first. */
export async function historiesOf(workflowId, runId) {
  const history = await (await temporalClient()).workflow.getHandle(workflowId, runId).fetchHistory();
  const before = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  return [...(before ? await historiesOf(workflowId, before) : []), history];
}

/** Every text in a history, with each payload decoded. */
export function textsIn(value) {
  if (typeof value === 'string') return [value];
  if (value instanceof Uint8Array) return [Buffer.from(value).toString()];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
