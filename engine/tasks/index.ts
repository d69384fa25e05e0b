import type { Attempt } from '../../core/attempt.ts';
import { Fault } from '../../core/faults.ts';
import type { Tasks } from '../../core/protocol.ts';
import type { Run } from '../../core/run.ts';
import { History } from '../history.ts';
import { environmentSecrets } from '../pipeline/environment.ts';
import { assertPinned } from '../pipeline/pin.ts';
import { redactedFault, redactor } from '../pipeline/redact.ts';
import { clearUp } from '../retention.ts';
import { abandon } from './abandon.ts';
import { aggregate } from './aggregate.ts';
import { type Circumstances, noteAttempt } from './crashes.ts';
import { fetch, unzip } from './fetch.ts';
import { finish } from './finish.ts';
import { capture, follow } from './follow.ts';
import { type Host, Job, type Task } from './job.ts';
import { load } from './load.ts';
import { holdsOnlyCopy, retryUntilFixed, waitingForFix } from './only-copy.ts';
import { plan } from './plan.ts';
import { adapt, prepare } from './prepare.ts';
import { publish } from './publish.ts';
import { archive } from './receipts.ts';
import { refuse } from './refuse.ts';
import { send } from './send.ts';
import { split } from './split.ts';

/** These need no pinned pipeline. */
const unpinned = { plan, refuse, send };

type RunTask = Exclude<keyof Tasks, keyof typeof unpinned>;

const tasks: { [Name in RunTask]: Task<Name> } = {
  ...{ fetch, unzip, prepare, split, load, follow, capture },
  ...{ archive, adapt, aggregate, publish, finish, abandon },
};

// An open job may hold large lookup tables, so it is dropped soon after its last use.
const KEEP_OPEN_MS = 20_000;

/** Does the work of every activity. It knows nothing of Temporal. */
export class TaskRunner {
  private readonly host: Host;
  private readonly open = new Map<string, { job: Promise<Job>; users: number; timer?: NodeJS.Timeout }>();

  constructor(host: Host) {
    this.host = host;
  }

  /** Throws only Faults, and those are free of secrets. */
  async run(name: keyof Tasks, args: unknown, attempt: Attempt, circumstances: Circumstances = {}): Promise<unknown> {
    try {
      if (!(name in unpinned)) return await this.runTask(name as RunTask, args, attempt, circumstances);
      if (circumstances.crash) throw new Fault('permanent', circumstances.crash);
      return await unpinned[name as keyof typeof unpinned](this.host, args as never, attempt);
    } catch (error) {
      // What was thrown with no pipeline at hand has not been redacted yet.
      throw error instanceof Fault ? error : redactedFault(error, redactor(environmentSecrets()));
    }
  }

  private async runTask(
    name: RunTask,
    args: unknown,
    attempt: Attempt,
    circumstances: Circumstances,
  ): Promise<unknown> {
    const { run } = args as { run: Run };
    if (name === 'finish' || name === 'abandon') {
      // An earlier attempt may have got so far that the pinned pipeline is gone.
      const saved = await History.of(this.host.store, run).report(run.id);
      // A workflow that was terminated can be reset, and go on.
      const report = saved?.status === 'terminated' ? undefined : saved;
      if (report) await clearUp(this.host.store, run.id).catch(() => undefined);
      if (report) return name === 'finish' ? { report } : report;
    }
    return this.withJob(run, async (job) => {
      const { redact } = job.pipeline;
      const report: Attempt['report'] = (status) =>
        attempt.report(status.retrying ? { ...status, retrying: redact(status.retrying) } : status);
      const task = (own: Attempt): Promise<unknown> =>
        (tasks[name] as (...given: unknown[]) => Promise<unknown>)(job, args, own);
      const { crash } = circumstances;
      const mustGoOn = holdsOnlyCopy(job, name, args);
      if (crash) await job.pipeline.readScripts();
      if (crash && mustGoOn) throw redactedFault(waitingForFix(crash), redact);
      const clearNotes = await noteAttempt(job, name, args, attempt.token, circumstances);
      try {
        if (crash) throw new Fault('permanent', crash);
        return await (mustGoOn ? retryUntilFixed(job, task, { ...attempt, report }) : task({ ...attempt, report }));
      } catch (error) {
        const fault = redactedFault(error, redact);
        if (fault.kind === 'permanent') await assertPinned(run, job.store);
        throw fault;
      } finally {
        await clearNotes();
      }
    });
  }

  private async withJob<T>(run: Run, use: (job: Job) => Promise<T>): Promise<T> {
    const key = `${run.id}/${run.pin}`;
    const entry = this.open.get(key) ?? { job: Job.open(this.host, run), users: 0 };
    this.open.set(key, entry);
    clearTimeout(entry.timer);
    entry.users++;
    try {
      const job = await entry.job.catch((error: unknown) => {
        this.open.delete(key);
        throw error;
      });
      return await use(job);
    } finally {
      if (--entry.users === 0) entry.timer = setTimeout(() => this.open.delete(key), KEEP_OPEN_MS).unref();
    }
  }
}
