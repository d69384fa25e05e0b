import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { asFault, Fault } from '../core/faults.ts';
import type { Json } from '../core/json.ts';
import type { Observation } from '../core/progress.ts';
import { type LoadResult, PIPELINE_ATTRIBUTE, type Plan, type Tasks } from '../core/protocol.ts';
import { type Supervised, supervise } from './attempt.ts';
import { waitForLock } from './locks.ts';
import { watch } from './watch.ts';

type TaskActivities = { [Name in keyof Tasks]: (args: Parameters<Tasks[Name]>[0]) => Promise<ReturnType<Tasks[Name]>> };

export interface Activities extends Omit<TaskActivities, 'plan'> {
  plan(args: Parameters<Tasks['plan']>[0]): Promise<Plan & { searchable: boolean }>;
  waitForLock(args: { id: string }): Promise<void>;
  watch(args: Parameters<typeof watch>[1]): ReturnType<typeof watch>;
}

interface Dependencies {
  /** Does one of the engine's tasks, away from the thread that sends the heartbeats. */
  perform(name: keyof Tasks, args: unknown, attempt: Supervised): Promise<unknown>;
  /** Gives a function that looks at the run. */
  observer(client: Client, workflowId: string): () => Promise<Observation>;
  link(workflowId: string, runId: string): string | undefined;
}

// A destination that is down before anything has begun is named at once, not waited for.
const PLAN_TRIES = 3;

export function createActivities({ perform, observer, link }: Dependencies): Activities {
  const task = <Name extends keyof Tasks>(name: Name): TaskActivities[Name] =>
    ((args: unknown) => supervise((attempt) => perform(name, args, attempt))) as TaskActivities[Name];
  const counted =
    (name: 'load' | 'follow') =>
    async (args: Parameters<Tasks[typeof name]>[0]): Promise<LoadResult> => {
      if ('manifest' in args && (args.pass !== 'load' || args.manifest.from !== undefined)) return task('load')(args);
      const from = args.resume ? { ...args.resume, state: null } : null;
      const result = (await supervise((attempt) => perform(name, args, attempt), from as Json)) as LoadResult;
      count(args.run.pipeline, result);
      return result;
    };

  return {
    plan: (args) =>
      supervise(async (attempt) => {
        const [planned, searchable] = await Promise.all([perform('plan', args, attempt), isSearchable()]).catch(
          (error: unknown) => {
            const fault = asFault(error);
            // Not the attempt's number, which also rises when a worker is restarted.
            const failures = Number(attempt.resume ?? 0) + (attempt.signal.aborted ? 0 : 1);
            attempt.checkpoint(failures);
            throw fault.kind === 'transient' && failures >= PLAN_TRIES ? new Fault('permanent', fault.message) : fault;
          },
        );
        return { ...(planned as Plan), searchable };
      }),
    // A capture ends only when it is told to. If that was the worker's shutdown, another worker must take it up.
    capture: (args) =>
      supervise(async (attempt) => {
        await perform('capture', args, attempt);
        attempt.signal.throwIfAborted();
        return undefined;
      }),
    waitForLock: ({ id }) => supervise((attempt) => waitForLock(id, attempt)),
    watch(args) {
      const { client, info } = Context.current();
      const looks = new Map<string, () => Promise<Observation>>();
      const own = String(info.workflowExecution?.workflowId);
      return watch((id = own) => looks.getOrInsertComputed(id, () => observer(client, id))(), args);
    },
    send: (args) => task('send')({ ...args, link: link(args.workflowId, args.runId) }),
    refuse: task('refuse'),
    load: counted('load'),
    follow: counted('follow'),
    fetch: task('fetch'),
    unzip: task('unzip'),
    prepare: task('prepare'),
    split: task('split'),
    archive: task('archive'),
    adapt: task('adapt'),
    aggregate: task('aggregate'),
    publish: task('publish'),
    finish: task('finish'),
    abandon: task('abandon'),
  };
}

/** A workflow that sets a search attribute which the namespace lacks gets stuck, so this asks first. */
function isSearchable(): Promise<boolean> {
  return Context.current()
    .client.workflow.count(`${PIPELINE_ATTRIBUTE} = ''`)
    .then(
      () => true,
      () => false,
    );
}

function count(pipeline: string, { outcome, checkpoint }: LoadResult): void {
  if (checkpoint === undefined || outcome === 'stopped' || outcome === 'survey') return;
  const records = Context.current().metricMeter.createCounter(
    'penstock_records',
    undefined,
    'Records, by their line in the ledger',
  );
  for (const [ledger, value] of Object.entries(checkpoint.counts)) records.add(value, { pipeline, ledger });
}
