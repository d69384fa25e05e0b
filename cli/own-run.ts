import { basename, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { workflowLink } from '../control/address.ts';
import { observe } from '../control/observe.ts';
import { describeRun, type Ending, endingOf, startRun } from '../control/runs.ts';
import type { Registry } from '../core/connector.ts';
import { type IngestInput, OWN_QUEUE_PREFIX } from '../core/protocol.ts';
import { commandKey } from '../engine/ownership/own-runs.ts';
import { readPipelineFile } from '../engine/pipeline/catalog.ts';
import { define } from '../engine/pipeline/definition.ts';
import { snapshot } from '../engine/pipeline/pin.ts';
import { localServicesOf } from '../engine/pipeline/services.ts';
import type { Pool } from '../workers/pool.ts';
import { readyTemporal, startLocal } from './local.ts';
import { answer, fail, type Options, say } from './output.ts';
import { startOwnWorker } from './own-worker.ts';
import { ProgressDisplay } from './progress.ts';
import { summary } from './summary.ts';

export interface OwnRunOptions extends Options {
  param?: Record<string, string> | undefined;
  restart?: boolean | undefined;
  force?: boolean | undefined;
  fresh?: boolean | undefined;
  replay?: IngestInput['replay'];
}

const INTERRUPTED = 130;
const ABANDON_MS = 30_000;

/**
 * Runs a pipeline on a worker in this process. The workflow's id and task queue follow from the file and the
 * parameters, so the same command finds its interrupted run. Returns the exit status.
 */
export async function runWithOwnWorker(
  path: string,
  pool: Pool,
  registry: Registry,
  options: OwnRunOptions,
): Promise<number> {
  const { param: params = {}, replay, force, fresh, json = false } = options;
  const file = await readPipelineFile(path);
  const definition = await define(file, params, registry);
  const [temporal, { hash }] = await Promise.all([
    readyTemporal(),
    snapshot(file, definition),
    startLocal(localServicesOf(definition)),
  ]);
  const key = commandKey(resolve(path), params);
  const workflowId = `${definition.name}-${replay ? 'replay-' : ''}${key}`;
  const taskQueue = OWN_QUEUE_PREFIX + workflowId;

  const { worker, client } = await startOwnWorker({ temporal, taskQueue, pool, quickStart: true });
  const interrupted = new Promise<undefined>((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => resolve(undefined));
  });

  const earlier = client.workflow.getHandle(workflowId);
  const found = await describeRun(earlier);
  const open = found?.status.name === 'RUNNING';
  // The same command resumes its own run, also with --fresh.
  const restart = options.restart || (fresh && !found?.memo?.fresh);
  const edited = open && !restart && found.memo?.pin !== hash;
  const editNote = `${basename(path)} was edited since this run began, and the run keeps the earlier version. To start again with the edit, add --restart.`;
  if (open && restart) await abandon(earlier);
  else if (open)
    say(`Resuming ${workflowId}, which began at ${found.startTime.toISOString()}.${edited ? `\n${editNote}` : ''}`);

  const input = { pipeline: definition.name, params, replay, force, fresh };
  const memo = { pin: hash, file: resolve(path), ...(fresh && { fresh: 'yes' }) };
  const handle = await startRun(client, { workflowId, taskQueue, input, memo, eager: true });
  const logs = Object.values(definition.settings.sinks).some((sink) => 'log' in sink);
  const ending = await watch(
    client,
    handle,
    Boolean(process.stderr.isTTY) && !logs,
    Promise.race([interrupted, worker.stopped]),
  );
  if (ending === undefined) {
    say(`Stopping at a checkpoint. The same command resumes this run; add --restart to abandon it.`);
    await worker.stop();
    return INTERRUPTED;
  }

  const { status, report, error = 'The run was cancelled.', invalid } = ending;
  if (edited) report?.notices.push(editNote);
  const link = workflowLink(temporal, workflowId, (handle as { firstExecutionRunId?: string }).firstExecutionRunId);
  // A run whose source never ends has no other way to end well.
  const ended = status === 'completed' || (status === 'cancelled' && report?.continuous);
  if (ended && report) await answer(options, report, () => summary(report, path, link));
  else {
    if (report && report.read > 0) say(summary(report, path, link).join('\n'));
    else if (edited) say(editNote);
    fail(error, json, { pipeline: definition.name, workflowId, status, ...report });
  }
  return ended ? 0 : invalid ? 2 : 1;
}

/** Cancels, so that the run clears up after itself. To terminate it could tear its output, or lose a queue's messages. */
async function abandon(handle: WorkflowHandle): Promise<void> {
  say(`Abandoning ${handle.workflowId}.`);
  await handle.cancel();
  const ending = endingOf(handle);
  if (await Promise.race([ending, sleep(ABANDON_MS)])) return;
  say(`It is still clearing up. To see what it waits for: penstock status ${handle.workflowId}`);
  await ending;
}

/** Shows the progress until the run ends. Undefined if `stop` comes first. A Temporal that goes away is waited for. */
async function watch(
  client: Client,
  handle: WorkflowHandle,
  live: boolean,
  stop: Promise<unknown>,
): Promise<Ending | undefined> {
  const display = await ProgressDisplay.open(live);
  let watching = true;
  async function refresh(): Promise<void> {
    for (await sleep(live ? 100 : 500); watching; await sleep(live ? 300 : 1000)) {
      const progress = await observe(client, handle).catch(() => undefined);
      if (progress && watching) display.show(progress);
    }
  }
  async function result(): Promise<Ending> {
    for (let told = false; ; told = true) {
      const ending = await endingOf(handle).catch(() => undefined);
      if (ending) return ending;
      if (!told) say('Temporal does not answer. Waiting for it.');
      await sleep(1000);
    }
  }
  void refresh();
  try {
    return await Promise.race([result(), stop.then(() => undefined)]);
  } finally {
    watching = false;
    display.clear();
  }
}
