// The one account of runs. The store knows those that a worker has taken up, and Temporal which are still open.
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import type { Account, Listing } from '../core/account.ts';
import { type Counts, minus, noCounts } from '../core/counts.ts';
import type { Progress } from '../core/progress.ts';
import type { Ledger, Report } from '../core/report.ts';
import type { Run } from '../core/run.ts';
import type { Storage } from '../core/storage.ts';
import { History, type PastRun } from '../engine/history.ts';
import { outstanding } from '../engine/outstanding.ts';
import { historyOf, recognise } from '../engine/ownership/identity.ts';
import type { PipelineFile } from '../engine/pipeline/catalog.ts';
import { aggregateRoute } from '../engine/pipeline/flow.ts';
import { HISTORY, publishingKey } from '../engine/store-layout.ts';
import { paramsOf } from '../engine/tasks/input.ts';
import { ledgerSoFar, terminatedReport, withUnpublished } from '../engine/trail.ts';
import { type TemporalAddress, workflowLink } from './address.ts';
import { NEVER_BEGUN, workerCommand } from './cancel.ts';
import { type Execution, executionOf, inputOf, listUnfinished, runsOf } from './executions.ts';
import { Observer } from './observe.ts';
import { describeRun, endingOf } from './runs.ts';

/** By then a terminated run's units have lost their leases, and its figures are final. */
const SETTLED_MS = 10_000;
/** How long a worker that has answered is taken to be there. */
const ANSWER_MS = 10_000;

type Begun = Pick<Run, 'pipeline' | 'workflowId' | 'runId' | 'params' | 'replays' | 'startedAt'> & {
  id?: string | undefined;
};

const countsIn = ({ read, expanded, delivered, filtered, rejected }: Counts): Counts => ({
  ...{ read, expanded, delivered, filtered, rejected },
});

function publishedIn({ sinks }: Pick<Ledger, 'sinks'>): Account['published'] {
  return Object.fromEntries(Object.entries(sinks).map(([name, { written, unchanged }]) => [name, written + unchanged]));
}

function publishedSoFar({ sinks, staged }: Progress): Account['published'] {
  // The progress counts what aggregates take too.
  return Object.fromEntries(
    Object.entries(minus(sinks, staged)).filter(([name]) => !name.startsWith(aggregateRoute(''))),
  );
}

function stateOf({ raw }: WorkflowExecutionDescription, progress: Progress | undefined): Account['state'] {
  if (raw.workflowExtendedInfo?.cancelRequested) return 'cancelling';
  if (progress === undefined) return 'no worker';
  if (progress.paused) return 'paused';
  return progress.stalledSince ? 'stalled' : progress.phase === 'wait' ? 'waiting' : 'running';
}

/** Whether the workflow's latest history is of this run. The id of a run ends as that of its first history does. */
function isOf({ memo, raw, runId }: WorkflowExecutionDescription, { id }: Run): boolean {
  const ends = [runId, raw.workflowExecutionInfo?.firstRunId].some((one) => one && id.endsWith(one.slice(-8)));
  return memo?.run === undefined ? ends : memo.run === id;
}

export class Accounts {
  private readonly store: Storage;
  private readonly temporal: TemporalAddress;
  /** Without it, only what the store knows is told. */
  private readonly client: Client | undefined;
  private readonly observers = new Map<string, Observer>();

  constructor(store: Storage, temporal: TemporalAddress, client: Client | undefined) {
    this.store = store;
    this.temporal = temporal;
    this.client = client;
  }

  /** What `ofFile` needs of Temporal, for those who ask about many files. */
  async executions(): Promise<Execution[]> {
    return this.client ? listUnfinished(this.client) : [];
  }

  async ofFile(file: PipelineFile, limit: number, executions?: Execution[]): Promise<Listing> {
    const [identity, listed] = await Promise.all([recognise(this.store, file), executions ?? this.executions()]);
    // A file that has gone from this machine says nothing of whose a closed run was.
    const own = runsOf(listed, file).filter(({ isOpen, path }) => isOpen || !path || identity.paths.includes(path));
    return this.gather([historyOf(this.store, identity)], own, limit, () => true, file.directory);
  }

  /** However old it is. Its outstanding rejects are not counted. */
  async ofRun(history: History, id: string): Promise<Account | undefined> {
    const past = await history.withRejects(id);
    return past && this.ofStored(history, past, undefined);
  }

  async ofWorkflow(workflowId: string, limit: number): Promise<Listing> {
    const { store, client } = this;
    const latest = client && (await describeRun(client.workflow.getHandle(workflowId)));
    const executions = client && latest ? [await executionOf(client, latest)] : [];
    const histories = (await store.children(HISTORY)).map((pipeline) => new History(store, pipeline));
    return this.gather(histories, executions, limit, (run) => run.workflowId === workflowId);
  }

  private async gather(
    histories: History[],
    executions: Execution[],
    limit: number,
    includes: (run: Run) => boolean,
    folder?: string,
  ): Promise<Listing> {
    const stored = new Map<string, Promise<Account>>();
    const rejects = new Map<string, number>();
    for (const history of histories) {
      const add = (past: PastRun | undefined): void => {
        if (past && includes(past.run) && !stored.has(past.run.id))
          stored.set(past.run.id, this.ofStored(history, past, folder));
      };
      const before = stored.size;
      for await (const past of history.runs()) {
        add(past);
        if (stored.size - before >= limit) break;
      }
      for (const { run, isOpen } of executions) if (run && isOpen) add(await history.find(run));
      for (const past of stored.size > before ? await outstanding(history) : []) {
        rejects.set(past.run.id, past.rejects);
        if (!past.report) add(past);
      }
    }
    const accounts = await Promise.all(stored.values());
    const ids = (await Promise.all(histories.map((history) => history.ids()))).flat();
    const isStored = ({ run, runId, workflowId, isOpen }: Execution): boolean =>
      isOpen
        ? accounts.some((one) => one.workflowId === workflowId && (one.status === 'running' || one.run === run))
        : ids.some((id) => id === run || id.endsWith(runId.slice(-8)));
    const others = executions.filter((one) => !isStored(one)).filter(({ isOpen }, at) => isOpen || at < limit);
    for (const other of await Promise.all(others.map((one) => this.ofExecution(one, folder))))
      if (other && !stored.has(other.run ?? '')) accounts.push(other);
    const runs = accounts
      .map((account) => ({ ...account, outstandingRejects: rejects.get(account.run ?? '') ?? 0 }))
      .sort((a, b) => (a.startedAt + a.run < b.startedAt + b.run ? 1 : -1))
      .filter(({ status }, at) => at < limit || status === 'running');
    return { runs, outstanding: [...rejects].map(([run, count]) => ({ run, rejects: count })) };
  }

  private async ofStored(history: History, past: PastRun, folder: string | undefined): Promise<Account> {
    const { run, report = await history.report(run.id) } = past;
    if (report) return this.ended(run, report);
    const latest = this.client && (await describeRun(this.client.workflow.getHandle(run.workflowId)));
    if (!this.client || !latest) return { ...this.about(run, 'unfinished'), ...(await this.soFar(run.id)) };
    const isOwn = isOf(latest, run);
    if (isOwn && latest.status.name === 'RUNNING') return this.open(this.client, run, folder);

    const own = isOwn ? await endingOf(this.client.workflow.getHandle(run.workflowId, latest.runId)) : undefined;
    const saved = own?.report ?? (await history.report(run.id));
    if (saved) return this.ended(run, saved);
    const endedAt = (isOwn && latest.closeTime) || latest.startTime;
    const made = {
      ...(await terminatedReport(this.store, past)),
      error: own?.error,
      finishedAt: endedAt.toISOString(),
    };
    // So that it outlasts Temporal's retention. Whoever may only read the store is told the same.
    // A publication that it had begun is ended by the next run, which then makes the report.
    const isFinal = Date.now() - endedAt.getTime() > SETTLED_MS && !(await this.store.stat(publishingKey(run.id)));
    if (isFinal) await history.end(made).catch(() => {});
    return this.ended(run, made);
  }

  /** One that the store does not have: no worker has taken it up, or the worker could not save it. */
  private async ofExecution({ workflowId, runId, pipeline }: Execution, folder?: string): Promise<Account | undefined> {
    const client = this.client as Client;
    const handle = client.workflow.getHandle(workflowId, runId);
    const found = await describeRun(handle);
    if (found === undefined) return undefined;
    const params = paramsOf(await inputOf(client, workflowId, runId));
    const begun = {
      id: found.memo?.run as string | undefined,
      pipeline,
      workflowId,
      runId,
      params,
      startedAt: found.startTime.toISOString(),
    };
    if (/RUNNING|CONTINUED/.test(found.status.name)) return this.open(client, begun, folder);
    const { status, error, report } = await endingOf(handle);
    if (report) return this.ended({ ...begun, id: report.run }, report);
    return error?.endsWith(NEVER_BEGUN) ? this.about(begun, 'cancelled') : { ...this.about(begun, status), error };
  }

  private async open(client: Client, run: Begun, folder: string | undefined): Promise<Account> {
    const key = `${run.workflowId} ${run.startedAt}`;
    if (this.observers.size > 1000) this.observers.clear();
    const observer = this.observers.getOrInsertComputed(key, () => new Observer(client, run.workflowId, ANSWER_MS));
    const { description, progress } = await observer.look();
    const account = { ...this.about(run, 'running'), state: stateOf(description, progress) };
    if (progress) return { ...account, ...countsIn(progress), published: publishedSoFar(progress), progress };
    return { ...account, ...(await this.soFar(run.id)), needs: workerCommand(description, run.params, folder) };
  }

  private async soFar(runId: string | undefined): Promise<Partial<Account>> {
    if (runId === undefined) return {};
    const { tally, units } = await ledgerSoFar(this.store, runId);
    return { ...tally.counts, published: publishedIn(withUnpublished(tally, units)) };
  }

  private ended(run: Begun, report: Report): Account {
    const { status, error } = report;
    return { ...this.about(run, status), ...countsIn(report), error, published: publishedIn(report), report };
  }

  private about(
    { id, pipeline, workflowId, runId, params, replays, startedAt }: Begun,
    status: Account['status'],
  ): Account {
    const link = runId && workflowLink(this.temporal, workflowId, runId);
    const nothing = { ...noCounts(), published: {}, outstandingRejects: 0 };
    return { pipeline, workflowId, run: id, status, state: status, params, replays, startedAt, link, ...nothing };
  }
}
