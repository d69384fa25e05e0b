import { randomUUID } from 'node:crypto';
import type { Attempt } from '../../core/attempt.ts';
import { noCounts, plus } from '../../core/counts.ts';
import type { Json } from '../../core/json.ts';
import type { Checkpoint, IngestInput, Manifest, Plan, Plans, Receipts, Tasks } from '../../core/protocol.ts';
import { mergeNotices, newLedger, type Report } from '../../core/report.ts';
import type { WriterContext } from '../../core/sink.ts';
import { previewContext } from '../delivery/persist.ts';
import { TaskRunner } from '../tasks/index.ts';
import type { Args, Host, Result } from '../tasks/job.ts';

export const newRunId = (): string => `${new Date().toISOString().replace(/[-:.Z]/g, '')}-${randomUUID().slice(-8)}`;

/** The tasks of a finite run in the workflow's order, one at a time in this thread. It takes no lock, and retries as a preview does. */
export class LocalRun {
  plan!: Plan;
  private plans: Plans = {};
  private readonly tasks: Pick<TaskRunner, 'run'>;
  private readonly watcher: Pick<Attempt, 'signal' | 'report'>;

  constructor(host: Host, watcher: LocalRun['watcher'], tasks: LocalRun['tasks'] = new TaskRunner(host)) {
    this.tasks = tasks;
    this.watcher = watcher;
  }

  async run(id: string, input: IngestInput): Promise<Report> {
    this.plan = await this.call('plan', { input, id, workflowId: id, startedAt: new Date().toISOString() });
    const { run, aggregates } = this.plan;
    const manifest = await this.call('unzip', { run, key: (await this.call('fetch', { run })).key });
    const { plans, notices } = await this.call('prepare', { run, manifest });
    this.plans = plans;
    const loaded = await this.pass('load', manifest);
    const { manifests } = await this.call('aggregate', { run, receipts: loaded, merged: {}, final: true });
    const results = manifests.filter(({ from }) => aggregates[from as string]?.emits);
    const receipts = [loaded];
    for (const own of results) receipts.push(await this.pass('load', own));

    const counts = loaded.latest.reduce((sum, { checkpoint }) => plus(sum, checkpoint.counts), noCounts());
    const tally = { ...newLedger(), counts, notices: mergeNotices(manifest.notices, notices) };
    for (let resent = 0; ; resent++) {
      const ending = await this.call('finish', { run, plans: this.plans, tally, receipts, resent });
      if ('report' in ending) return ending.report;
      for (const own of [manifest, ...results.filter(({ from }) => ending.from?.includes(from as string))])
        await this.pass('resend', own, ending.resend);
    }
  }

  private async pass(pass: WriterContext['pass'], manifest: Manifest, only?: string): Promise<Receipts> {
    const { run } = this.plan;
    const receipts: Receipts = { name: pass, pages: 0, latest: [] };
    for (let page = 0; ; page++) {
      const { units, last } = await this.call('split', { run, manifest, page, only });
      for (const unit of units)
        receipts.latest.push({ unit: unit.unit, checkpoint: await this.load({ run, manifest, unit, pass, only }) });
      if (last) return receipts;
    }
  }

  private async load(args: Omit<Args<'load'>, 'plans'>): Promise<Checkpoint> {
    const { run, manifest } = args;
    const { outcome, checkpoint } = await this.call('load', { ...args, plans: this.plans });
    if (outcome === 'done' && checkpoint) return checkpoint;
    const receipts = await this.pass('survey', manifest);
    this.plans = await this.call('adapt', { run, plans: this.plans, receipts, from: manifest.from });
    return this.load({ ...args, resume: checkpoint });
  }

  private call<Name extends keyof Tasks>(name: Name, args: Args<Name>): Result<Name> {
    const { signal, report } = this.watcher;
    let resume: Json;
    const checkpoint = (saved: Json): void => {
      resume = saved;
    };
    return previewContext().retry(async () => {
      signal.throwIfAborted();
      const token = randomUUID().slice(0, 8);
      return this.tasks.run(name, args, {
        token,
        resume,
        signal,
        report,
        checkpoint,
        async persist() {},
        assertLive() {},
      });
    }) as Result<Name>;
  }
}
