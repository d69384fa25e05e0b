import { basename, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { registry } from '../connectors/registry.ts';
import { workflowLink } from '../control/address.ts';
import { observe } from '../control/observe.ts';
import { describeRun, type Ending, endingOf, startRun } from '../control/runs.ts';
import { OWN_QUEUE_PREFIX } from '../core/protocol.ts';
import type { Report } from '../core/report.ts';
import { commandKey } from '../engine/ownership/own-runs.ts';
import { readPipelineFile } from '../engine/pipeline/catalog.ts';
import { define } from '../engine/pipeline/definition.ts';
import { snapshot } from '../engine/pipeline/pin.ts';
import { localServicesOf } from '../engine/pipeline/services.ts';
import type { Pool } from '../workers/pool.ts';
import { unlessAborted } from './abort.ts';
import { paramsOf } from './arguments.ts';
import type { Command } from './command.ts';
import { readyTemporal, startLocal } from './local.ts';
import { startOwnWorker } from './own-worker.ts';
import { RunError } from './run-error.ts';
import type { RunOptions } from './types.ts';

const ABANDON_MS = 30_000;

/**
 * Runs a pipeline on a worker in this process. The workflow's id and task queue follow from the file and the
 * parameters, so the same call finds its interrupted run.
 */
export async function runWithOwnWorker(
  path: string,
  pool: Pool,
  options: RunOptions,
  command: Command | undefined,
): Promise<Report> {
  const { replay, force, fresh, signal, onMessage, onLog } = options;
  const params = paramsOf(options);
  const file = await readPipelineFile(path);
  const definition = await define(file, params, registry);
  const [temporal, { hash }] = await unlessAborted(
    Promise.all([
      readyTemporal(options),
      snapshot(file, definition),
      startLocal(localServicesOf(definition), onMessage),
    ]),
    signal,
  );
  const key = commandKey(resolve(path), params);
  const workflowId = `${definition.name}-${replay ? 'replay-' : ''}${key}`;
  const taskQueue = OWN_QUEUE_PREFIX + workflowId;

  // On the main thread, the SDK would take over the process's stack traces and unhandled rejections.
  const worker = await startOwnWorker({ temporal, taskQueue, pool, onLog, quickStart: Boolean(command) });
  const { client } = worker;
  try {
    const earlier = client.workflow.getHandle(workflowId);
    const found = await unlessAborted(describeRun(earlier), signal);
    const open = found?.status.name === 'RUNNING';
    // The same call resumes its own run, also with `fresh`.
    const restart = options.restart || (fresh && !found?.memo?.fresh);
    const edited = open && !restart && found.memo?.pin !== hash;
    const again = command ? 'add --restart' : 'pass restart: true';
    const editNote = `${basename(path)} was edited since this run began, and the run keeps the earlier version. To start again with the edit, ${again}.`;
    if (open && restart) await unlessAborted(abandon(earlier, options), signal);
    else if (open)
      onMessage?.(
        `Resuming ${workflowId}, which began at ${found.startTime.toISOString()}.${edited ? `\n${editNote}` : ''}`,
      );

    const input = { pipeline: definition.name, params, replay, force, fresh };
    const memo = { pin: hash, file: resolve(path), ...(fresh && { fresh: 'yes' }) };
    const handle = await startRun(client, { workflowId, taskQueue, input, memo, eager: true });
    await options.onStart?.({
      pipeline: definition.name,
      workflowId,
      link: workflowLink(temporal, workflowId, (handle as { firstExecutionRunId?: string }).firstExecutionRunId),
      prints: Object.values(definition.settings.sinks).some((sink) => 'log' in sink),
    });
    const ending = await watch(client, handle, worker.stopped, options);

    const { status, report, error = 'The run was cancelled.' } = ending;
    if (edited) report?.notices.push(editNote);
    // A run whose source never ends has no other way to end well.
    if (report && (status === 'completed' || (status === 'cancelled' && report.continuous))) return report;
    if (edited && !report?.read) onMessage?.(editNote);
    throw new RunError(error, ending);
  } finally {
    if (!command || signal?.aborted) await worker[Symbol.asyncDispose]();
  }
}

/** Cancels, so that the run clears up after itself. To terminate it could tear its output, or lose a queue's messages. */
async function abandon(handle: WorkflowHandle, { onMessage, signal }: RunOptions): Promise<void> {
  onMessage?.(`Abandoning ${handle.workflowId}.`);
  await handle.cancel();
  const ending = endingOf(handle);
  if (await Promise.race([ending, sleep(ABANDON_MS, undefined, { ref: false, signal })])) return;
  onMessage?.(`It is still clearing up. To see what it waits for: penstock status ${handle.workflowId}`);
  await ending;
}

/** Tells of the progress until the run ends, or the worker breaks down. A Temporal that goes away is waited for. */
async function watch(
  client: Client,
  handle: WorkflowHandle,
  stopped: Promise<void>,
  { onProgress, progressMs = 1000, onMessage, signal }: RunOptions,
): Promise<Ending> {
  const watching = new AbortController();
  const wait = (ms: number): Promise<void> => sleep(ms, undefined, { signal: watching.signal });
  async function refresh(): Promise<never> {
    for (await wait(progressMs / 2); ; await wait(progressMs)) {
      const progress = await observe(client, handle).catch(() => undefined);
      if (progress && !watching.signal.aborted) await onProgress?.(progress);
    }
  }
  async function result(): Promise<Ending> {
    for (let told = false; ; told = true) {
      const ending = await endingOf(handle).catch(() => undefined);
      if (ending) return ending;
      watching.signal.throwIfAborted();
      if (!told) onMessage?.('Temporal does not answer. Waiting for it.');
      await wait(1000);
    }
  }
  try {
    // Nothing stops the worker meanwhile, so `stopped` can only reject.
    return await unlessAborted(
      Promise.race([result(), stopped as Promise<never>, ...(onProgress ? [refresh()] : [])]),
      signal,
    );
  } finally {
    watching.abort();
  }
}
