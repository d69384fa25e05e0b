import type { Client, WorkflowHandle } from '@temporalio/client';
import { Accounts } from '../../control/accounts.ts';
import type { TemporalAddress } from '../../control/address.ts';
import { cancelRun } from '../../control/cancel.ts';
import { executionOf, listOpen, runsOf } from '../../control/executions.ts';
import { describeRun, startRun } from '../../control/runs.ts';
import { describeSchedule, putSchedule, removeSchedule, scheduleState } from '../../control/schedules.ts';
import { type Account, current, totalOf } from '../../core/account.ts';
import { Fault } from '../../core/faults.ts';
import { DEFAULT_TASK_QUEUE } from '../../core/protocol.ts';
import type { Storage } from '../../core/storage.ts';
import { digest } from '../../engine/digest.ts';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import { pathOf } from '../../engine/ownership/location.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { readHead } from '../../engine/pipeline/definition.ts';
import { inspect } from '../../engine/pipeline/inspect.ts';
import { YamlFile } from '../../engine/pipeline/yaml-file.ts';
import { replayable } from '../../engine/replayable.ts';
import { edited } from '../builder/draft.ts';
import { MASK, type Tree } from '../tree.ts';
import type { Workspace } from '../workspace.ts';
import type { Action, Listed, Overview } from './api.ts';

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

  private readonly accounts: Accounts;

  constructor(backing: Backing) {
    this.backing = backing;
    this.accounts = new Accounts(backing.store, backing.temporal, backing.client);
  }

  async list(): Promise<Listed[]> {
    const { workspace } = this.backing;
    const [found, executions] = await Promise.all([workspace.list(), this.accounts.executions()]);
    const listed = found.map(async ({ pipeline: name, file }): Promise<Listed> => {
      const { tree, problem } = (await edited(file, workspace.registry)).draft;
      const { runs, outstanding } = await this.accounts.ofFile(file, 1, executions);
      const [last] = current(masked(runs, tree));
      return {
        name,
        file: file.name,
        tree,
        valid: problem === undefined,
        last,
        outstandingRejects: totalOf(outstanding),
      };
    });
    return Promise.all(listed);
  }

  async overview(name: string): Promise<Overview> {
    const { workspace, client } = this.backing;
    const file = await workspace.find(name);
    const { tree, problem } = (await edited(file, workspace.registry)).draft;
    // Listings lag, so the console's own run is asked for by its id.
    const own = await describeRun(client.workflow.getHandle(this.ownId(name)));
    const listed = (await this.accounts.executions()).filter(({ runId }) => runId !== own?.runId);
    const executions = own ? [await executionOf(client, own), ...listed] : listed;
    const schedule = async (): Promise<Overview['schedule']> =>
      scheduleState(
        client,
        { pipeline: name, path: pathOf(file) },
        readHead(new YamlFile(file.name, file.text)).schedule,
      );
    const { runs, outstanding } = await this.accounts.ofFile(file, RECENT_RUNS, executions);
    const listing = { runs: masked(runs, tree), outstanding };
    return { file: file.name, tree, problem, ...listing, schedule: await schedule().catch(() => undefined) };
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
        (await this.open(name, file)).map((handle) =>
          action === 'cancel' ? cancelRun(handle) : handle.signal(action),
        ),
      );
  }

  private ownId(name: string): string {
    return `${name}-console-${digest(this.backing.workspace.root).slice(0, 8)}`;
  }

  /** Listings lag, so the console's own run is asked for by its id. */
  private async open(name: string, file: PipelineFile): Promise<WorkflowHandle[]> {
    const { client } = this.backing;
    const ids = new Set([
      this.ownId(name),
      ...runsOf(await listOpen(client), file).map(({ workflowId }) => workflowId),
    ]);
    const handles = [...ids].map((id) => client.workflow.getHandle(id));
    const described = await Promise.all(handles.map(describeRun));
    return handles.filter((_, at) => described[at]?.status.name === 'RUNNING');
  }
}

/** A parameter whose default the page must not see is hidden in the runs too. */
function masked(runs: Account[], tree: Tree): Account[] {
  const defaults = (tree as { params?: Record<string, Tree> }).params;
  const isShown = (name: string): boolean => typeof defaults?.[name] === 'string' && !defaults[name].includes(MASK);
  return runs.map(({ params, report, needs, ...run }) => {
    const shown = Object.fromEntries(
      Object.entries(params).map(([name, value]) => [name, isShown(name) ? value : MASK]),
    );
    return {
      ...run,
      params: shown,
      report: report && { ...report, params: shown },
      needs: Object.keys(params).every(isShown) ? needs : needs?.replace(/ -p .*/s, ' -p …'),
    };
  });
}
