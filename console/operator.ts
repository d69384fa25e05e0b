import type { Client, WorkflowHandle } from '@temporalio/client';
import { type TemporalAddress, workflowLink } from '../control/address.ts';
import { observe } from '../control/observe.ts';
import { describeRun, endingOf, listOpen, runsOf, startRun } from '../control/runs.ts';
import { describeSchedule, putSchedule, removeSchedule } from '../control/schedules.ts';
import { Fault } from '../core/faults.ts';
import { DEFAULT_TASK_QUEUE } from '../core/protocol.ts';
import type { Report } from '../core/report.ts';
import type { Storage } from '../core/storage.ts';
import { digest } from '../engine/digest.ts';
import { historyOfPipeline } from '../engine/ownership/identity.ts';
import { pathOf } from '../engine/ownership/location.ts';
import type { PipelineFile } from '../engine/pipeline/catalog.ts';
import { readHead } from '../engine/pipeline/definition.ts';
import { inspect } from '../engine/pipeline/inspect.ts';
import { YamlFile } from '../engine/pipeline/yaml-file.ts';
import { replayable } from '../engine/replayable.ts';
import type { Action, Listed, Overview } from './api.ts';
import { edited } from './builder/draft.ts';
import type { Workspace } from './workspace.ts';

export interface Backing {
  workspace: Workspace;
  store: Storage;
  client: Client;
  temporal: TemporalAddress;
  /** The queue of the console's own worker. */
  taskQueue: string;
  startLocal(services: string[]): Promise<unknown>;
}

const RECENT_RUNS = 10;

/** Shows and steers the runs of a workspace's pipelines, whoever started them. */
export class Operator {
  private readonly backing: Backing;

  constructor(backing: Backing) {
    this.backing = backing;
  }

  async list(): Promise<Listed[]> {
    const { workspace, client } = this.backing;
    const [found, open] = await Promise.all([workspace.list(), listOpen(client)]);
    const listed = found.map(async ({ pipeline: name, file }): Promise<Listed> => {
      const [last] = await this.reports(file, 1);
      const { tree, problem } = (await edited(file, workspace.registry)).draft;
      return {
        name,
        file: file.name,
        tree,
        valid: problem === undefined,
        running: runsOf(open, file).length > 0,
        last,
      };
    });
    return Promise.all(listed);
  }

  async overview(name: string): Promise<Overview> {
    const { workspace, client, temporal } = this.backing;
    const file = await workspace.find(name);
    const { tree, problem } = (await edited(file, workspace.registry)).draft;
    const watched = (await this.open(name, file)).map(async (handle) => {
      const { workflowId } = handle;
      return { workflowId, link: workflowLink(temporal, workflowId), progress: await observe(client, handle) };
    });
    const [open, reports, schedule] = await Promise.all([
      Promise.all(watched),
      this.reports(file, RECENT_RUNS),
      describeSchedule(client, name),
    ]);
    return {
      ...{ file: file.name, tree, open },
      problem: problem ?? (await this.failedStart(name, reports[0])),
      runs: reports.map((report) => ({ ...report, link: workflowLink(temporal, report.workflowId) })),
      schedule: schedule && {
        next: schedule.info.nextActionTimes[0]?.toISOString(),
        paused: schedule.state.paused,
        taskQueue: schedule.action.taskQueue,
      },
    };
  }

  async act(name: string, action: Action): Promise<void> {
    const { workspace, client, store, taskQueue, startLocal } = this.backing;
    const file = await workspace.find(name);
    if (action === 'start' || action === 'replay') {
      const { problem } = (await edited(file, workspace.registry)).draft;
      if (problem) throw new Fault('pipeline', problem);
      const replayed =
        action === 'replay' ? await replayable(await historyOfPipeline(store, file), undefined) : undefined;
      await startLocal((await inspect(file, workspace.registry)).services);
      await startRun(client, {
        workflowId: this.ownId(name),
        taskQueue,
        input: { pipeline: name, replay: replayed?.run.id },
      });
    } else if (action === 'schedule') {
      const { schedule } = readHead(new YamlFile(file.name, file.text));
      if (!schedule) throw new Fault('pipeline', `${file.name} has no schedule.`);
      await putSchedule(
        client,
        { pipeline: name, path: pathOf(file) },
        schedule,
        (await describeSchedule(client, name))?.action.taskQueue ?? DEFAULT_TASK_QUEUE,
      );
    } else if (action === 'unschedule') await removeSchedule(client, { pipeline: name, path: pathOf(file) });
    else
      await Promise.all(
        (await this.open(name, file)).map((handle) => (action === 'cancel' ? handle.cancel() : handle.signal(action))),
      );
  }

  private ownId(name: string): string {
    return `${name}-console-${digest(this.backing.workspace.root).slice(0, 8)}`;
  }

  /** Listings lag, so the console's own run is asked for by its id. */
  private async open(name: string, file: PipelineFile): Promise<WorkflowHandle[]> {
    const { client } = this.backing;
    const ids = new Set([this.ownId(name), ...runsOf(await listOpen(client), file)]);
    const handles = [...ids].map((id) => client.workflow.getHandle(id));
    const described = await Promise.all(handles.map(describeRun));
    return handles.filter((_, at) => described[at]?.status.name === 'RUNNING');
  }

  private async reports(file: PipelineFile, most: number): Promise<Report[]> {
    const reports: Report[] = [];
    for await (const { report } of (await historyOfPipeline(this.backing.store, file)).runs()) {
      // A run's parameters may be secrets.
      if (report && reports.push({ ...report, params: {} }) === most) break;
    }
    return reports;
  }

  /** A run that fails in its plan leaves nothing in the store. */
  private async failedStart(name: string, last: Report | undefined): Promise<string | undefined> {
    const handle = this.backing.client.workflow.getHandle(this.ownId(name));
    const described = await describeRun(handle);
    if (described?.status.name !== 'FAILED' || described.startTime.toISOString() < (last?.startedAt ?? ''))
      return undefined;
    const { error, report } = await endingOf(handle);
    return report ? undefined : error;
  }
}
