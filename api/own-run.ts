import { basename, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowHandle } from '@temporalio/client';
import { registry } from '../connectors/registry.ts';
import { workflowLink } from '../control/address.ts';
import { describeRun, endingOf, openAfter, startRun } from '../control/runs.ts';
import { OWN_QUEUE_PREFIX } from '../core/protocol.ts';
import type { Report } from '../core/report.ts';
import { commandKey } from '../engine/ownership/own-runs.ts';
import { readPipelineFile } from '../engine/pipeline/catalog.ts';
import { chainOf } from '../engine/pipeline/chain.ts';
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
import type { RunOptions, StartedRun } from './types.ts';
import { awaitNotifications, watch } from './watch.ts';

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
  const chain = await chainOf({ root: file.directory }, file);
  // The mistakes of a later pipeline are for its own run to tell.
  const needs = [...chain.values()].map((link) => define(link.file, {}, registry).then(localServicesOf, () => []));
  const services = [localServicesOf(definition), ...(await Promise.all(needs))].flat();
  const [temporal, { hash }] = await unlessAborted(
    Promise.all([readyTemporal(options), snapshot(file, definition), startLocal(services, onMessage)]),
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

    const unfinished = found?.status.name === 'COMPLETED' && chain.size > 0 ? await openAfter(client, earlier) : [];
    for (const handle of unfinished) {
      if (restart) await unlessAborted(abandon(handle, options), signal);
      else onMessage?.(`Resuming ${handle.workflowId}, which the last run started.`);
    }

    const input = { pipeline: definition.name, params, replay, force, fresh };
    const memo = { pin: hash, file: resolve(path), ...(fresh && { fresh: 'yes' }) };
    const follow = async (run: Omit<StartedRun, 'link'>, runId: string, notices: string[]): Promise<Report> => {
      const own = client.workflow.getHandle(run.workflowId, runId);
      await options.onStart?.({ ...run, link: workflowLink(temporal, run.workflowId, runId) });
      const ending = await watch(client, own, worker.stopped, options);
      if (definition.settings.notify || chain.size > 0) await awaitNotifications(client, own, options);
      const { status, report, error = 'The run was cancelled.' } = ending;
      report?.notices.push(...notices);
      // A run whose source never ends has no other way to end well.
      if (!report || !(status === 'completed' || (status === 'cancelled' && report.continuous))) {
        if (!report?.read) for (const notice of notices) onMessage?.(notice);
        throw new RunError(error, ending);
      }
      await options.onComplete?.(report);
      // One that fails must not take the worker from the others.
      const failures: unknown[] = [];
      for (const next of report.next ?? []) {
        const { pipeline, workflowId } = next;
        const followed = follow({ pipeline, workflowId, prints: true }, next.runId, []);
        next.report = await followed.catch((failure: unknown) => {
          if (!(failure instanceof RunError)) throw failure;
          failures.push(failure);
          return failure.report;
        });
      }
      if (failures.length > 0) throw failures[0];
      return report;
    };
    const prints = Object.values(definition.settings.sinks).some((sink) => 'log' in sink);
    const start = async (): Promise<string> =>
      (
        (await startRun(client, { workflowId, taskQueue, input, memo, eager: true })) as {
          firstExecutionRunId?: string;
        }
      ).firstExecutionRunId as string;
    const runId = found && unfinished.length > 0 && !restart ? found.runId : await start();
    return await follow({ pipeline: definition.name, workflowId, prints }, runId, edited ? [editNote] : []);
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
