import { isDeepStrictEqual } from 'node:util';
import { Accounts } from '../../control/accounts.ts';
import { executionOf } from '../../control/executions.ts';
import { describeRun } from '../../control/runs.ts';
import { scheduleState } from '../../control/schedules.ts';
import { type Account, current, type Listing, totalOf } from '../../core/account.ts';
import { Fault } from '../../core/faults.ts';
import type { Run } from '../../core/run.ts';
import type { History } from '../../engine/history.ts';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import { pathOf } from '../../engine/ownership/location.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { readHead } from '../../engine/pipeline/definition.ts';
import { graphHash, pinnedText } from '../../engine/pipeline/pin.ts';
import { YamlFile } from '../../engine/pipeline/yaml-file.ts';
import { snapshot } from '../builder/snapshot.ts';
import { type Listed, type Overview, RECENT_RUNS, type RunDetail, type RunSummary } from './api.ts';
import type { Backing } from './operator.ts';
import { masked } from './params.ts';

/** Tells the page of a workspace's runs, whoever started them, and of none of their secrets. */
export class Reporter {
  /** By pipeline, the workflow that this console started last. Listings lag, so it is asked for by its id. */
  readonly started = new Map<string, string>();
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
      const { tree, problem } = await snapshot(file, workspace.registry);
      const { runs, outstanding } = await this.accounts.ofFile(file, RECENT_RUNS, executions);
      // One market's success says nothing of another's failure.
      const ended = runs.filter(({ status, replays }) => status !== 'running' && !replays);
      const failed = ended.find(
        (run) =>
          (run.status === 'failed' || run.status === 'terminated') &&
          run === ended.find(({ params }) => isDeepStrictEqual(params, run.params)),
      );
      return {
        ...{ name, file: file.name, tree, problem },
        current: await Promise.all(current(runs).map((run) => this.summary(file, run))),
        failed: failed && (await this.summary(file, failed)),
        outstandingRejects: totalOf(outstanding),
      };
    });
    return Promise.all(listed);
  }

  async overview(name: string, limit: number, chosen: string | undefined): Promise<Overview> {
    const { workspace, client, store } = this.backing;
    const file = await workspace.find(name);
    const { tree, problem } = await snapshot(file, workspace.registry);
    const [{ runs, outstanding }, history] = await Promise.all([
      this.listing(name, file, limit),
      historyOfPipeline(store, file),
    ]);
    const own = chosen && (runs.find(({ run }) => run === chosen) ?? (await this.accounts.ofRun(history, chosen)));
    if (chosen && !own) throw noSuchRun(name, chosen);
    // In the order of their starts, so that none moves from under the pointer.
    const shown = own ? [own] : runs.filter((run) => current(runs).includes(run)).reverse();
    const schedule = async (): Promise<Overview['schedule']> =>
      scheduleState(
        client,
        { pipeline: name, path: pathOf(file) },
        readHead(new YamlFile(file.name, file.text)).schedule,
      );
    return {
      ...{ file: file.name, tree, problem, outstanding },
      shown: await Promise.all(shown.map((run) => this.detail(file, history, run))),
      runs: await Promise.all(runs.map((run) => this.summary(file, run))),
      schedule: await schedule().catch(() => undefined),
    };
  }

  /** With secrets. */
  async listing(name: string, file: PipelineFile, limit: number): Promise<Listing> {
    const { client } = this.backing;
    const id = this.started.get(name);
    const own = id === undefined ? undefined : await describeRun(client.workflow.getHandle(id));
    const listed = (await this.accounts.executions()).filter(({ runId }) => runId !== own?.runId);
    return this.accounts.ofFile(file, limit, own ? [await executionOf(client, own), ...listed] : listed);
  }

  private async summary(file: PipelineFile, account: Account): Promise<RunSummary> {
    const { needs, report, progress, error, ...rest } = account;
    const { params, redact } = await masked(file, account.params, this.backing.workspace.registry);
    return { ...rest, params, error: error && redact(error), finishedAt: report?.finishedAt };
  }

  private async detail(file: PipelineFile, history: History, account: Account): Promise<RunDetail> {
    const { store, workspace } = this.backing;
    const { run: id, status, needs, report, progress, read, published } = account;
    const past = id === undefined ? undefined : await history.find(id);
    const edited = past && !past.refused ? editedSince(past.run, file) : 'no';
    // The pin goes when the run ends.
    const pinned =
      past && edited !== 'no' && status === 'running' && (await pinnedText(store, past.run).catch(() => ''));
    const drawn = pinned ? { ...file, text: pinned } : file;
    const { tree, params, redact } = await masked(drawn, account.params, workspace.registry);
    const { steps = [], aggregates = {}, notices = [] } = progress ?? report ?? {};
    const isCounted = past && !past.refused && (edited === 'no' || pinned);
    const showsAll = Object.entries(params).every(([name, value]) => account.params[name] === value);
    return {
      ...(await this.summary(drawn, account)),
      ...{ tree, edited, aggregates, notices: notices.map(redact) },
      flow: isCounted ? { read, steps, sinks: progress?.sinks ?? published } : undefined,
      discarded: report?.discarded ?? 0,
      partial: past?.partial ?? false,
      needs: showsAll ? needs : needs?.replace(/ -p .*/s, ' -p …'),
      progress: progress && {
        ...progress,
        ...{ aggregates: undefined, notices: undefined },
        retrying: progress.retrying && redact(progress.retrying),
      },
    };
  }
}

export function noSuchRun(pipeline: string, id: string): Fault {
  return new Fault('pipeline', `The store has no run ${id} of ${pipeline}. Retention may have removed it.`);
}

function editedSince({ graph, params }: Run, file: PipelineFile): RunDetail['edited'] {
  if (graph === undefined) return 'unknown';
  try {
    return graph === graphHash(file, params) ? 'no' : 'yes';
  } catch {
    return 'yes';
  }
}
