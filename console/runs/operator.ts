import type { Client } from '@temporalio/client';
import type { TemporalAddress } from '../../control/address.ts';
import { cancelRun } from '../../control/cancel.ts';
import { describeRun, startRun } from '../../control/runs.ts';
import { describeSchedule, putSchedule, removeSchedule } from '../../control/schedules.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { DEFAULT_TASK_QUEUE } from '../../core/protocol.ts';
import type { Storage } from '../../core/storage.ts';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import { pathOf } from '../../engine/ownership/location.ts';
import { commandKey } from '../../engine/ownership/own-runs.ts';
import { readHead } from '../../engine/pipeline/definition.ts';
import { YamlFile } from '../../engine/pipeline/yaml-file.ts';
import { replayable } from '../../engine/replayable.ts';
import type { Workspace } from '../workspace.ts';
import { apart } from './apart.ts';
import type { Params, Steering } from './api.ts';
import { check, masked } from './params.ts';
import type { Reporter } from './reporter.ts';

export interface Backing {
  workspace: Workspace;
  store: Storage;
  client: Client;
  temporal: TemporalAddress;
  /** The queue of the console's own worker. */
  taskQueue: string;
  startLocal(services: string[]): Promise<unknown>;
}

const TRIAL_MS = 60_000;

/** Starts, steers and schedules the runs of a workspace's pipelines. */
export class Operator {
  private readonly backing: Backing;
  private readonly reporter: Reporter;

  constructor(backing: Backing, reporter: Reporter) {
    this.backing = backing;
    this.reporter = reporter;
  }

  /** Each set of parameters has a workflow id, and so one open run at most. */
  async start(name: string, params: Params, replay?: string): Promise<void> {
    const { workspace, client, taskQueue, startLocal } = this.backing;
    await startLocal(await check(await workspace.find(name), params, workspace.registry));
    const workflowId = `${name}-console-${replay ? 'replay-' : ''}${commandKey(workspace.root, params)}`;
    if ((await describeRun(client.workflow.getHandle(workflowId)))?.status.name === 'RUNNING') {
      const what = replay ? 'A replay' : 'A run with these parameters';
      throw new Fault('pipeline', `${what} is open already. Wait for it, or cancel it.`);
    }
    await startRun(client, { workflowId, taskQueue, input: { pipeline: name, params, replay } });
    this.reporter.started.set(name, workflowId);
  }

  async replay(name: string, id: string | undefined): Promise<void> {
    const { workspace, store } = this.backing;
    const { run } = await replayable(await historyOfPipeline(store, await workspace.find(name)), id);
    await this.start(name, run.params, run.id);
  }

  /** A later run may have the same workflow id, so `run` is given once the page knows it. */
  async steer(
    name: string,
    steering: Steering,
    wanted: { workflowId: string; run?: string | undefined },
  ): Promise<void> {
    const { workspace, client } = this.backing;
    const { runs } = await this.reporter.listing(name, await workspace.find(name), 1);
    const open = runs.find(({ workflowId, status }) => workflowId === wanted.workflowId && status === 'running');
    if (!open || (wanted.run && wanted.run !== open.run)) throw new Fault('pipeline', 'That run has ended.');
    const handle = client.workflow.getHandle(open.workflowId);
    await (steering === 'cancel' ? cancelRun(handle) : handle.signal(steering));
  }

  async schedule(name: string): Promise<void> {
    const { workspace, client } = this.backing;
    const file = await workspace.find(name);
    const { schedule } = readHead(new YamlFile(file.name, file.text));
    if (!schedule) throw new Fault('pipeline', `${file.name} has no schedule.`);
    const { params = {} } = schedule;
    const signal = AbortSignal.timeout(TRIAL_MS);
    await apart('trySchedule', { file, params }, { root: workspace.root, signal }).catch(async (error: unknown) => {
      const { redact } = await masked(file, params, workspace.registry);
      throw new Fault(
        'pipeline',
        signal.aborted ? `The plugins of ${file.name} did not load in time.` : redact(messageOf(error)),
      );
    });
    const taskQueue = (await describeSchedule(client, name))?.action.taskQueue ?? DEFAULT_TASK_QUEUE;
    await putSchedule(client, { pipeline: name, path: pathOf(file) }, schedule, taskQueue);
  }

  async unschedule(name: string): Promise<void> {
    const { workspace, client } = this.backing;
    await removeSchedule(client, { pipeline: name, path: pathOf(await workspace.find(name)) });
  }
}
