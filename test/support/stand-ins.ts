// The real workflows on a Temporal of their own, with activities that do no work and that a test can hold up.
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { vi } from 'vitest';
import { noCounts } from '../../core/counts.ts';
import { unitQueue } from '../../core/protocol.ts';
import { inPackage } from '../../engine/installation.ts';
import * as supervisor from '../../services/supervisor.ts';
import { temporal } from '../../services/temporal.ts';
import { installRuntime } from '../../workers/worker.ts';

const LONG_HISTORY_BYTES = 200_000;
const CONFIG = [
  `limit.historySize.suggestContinueAsNew=${LONG_HISTORY_BYTES}`,
  'history.transferProcessorMaxPollRPS=1000',
];

export const checkpoint = (read, rejected = 0) => ({
  ...{ counts: { ...noCounts(), read, delivered: read - rejected, rejected }, steps: [], bytes: 0, sinks: {} },
  state: { value: read },
});
export const fault = (kind, saved?) =>
  ApplicationFailure.create({ message: `A ${kind} fault.`, nonRetryable: kind === 'permanent', details: [{ saved }] });
const manifest = { key: 'inputs', files: 1, bytes: 1, notices: [] };
const reportOf = (status, { counts }) => ({ status, ...counts, steps: [], notices: [] });

/** Never resolves, and rejects as an activity does that is told to stop. */
export function untilCancelled(saved?) {
  return Context.current().cancelled.catch(() => Promise.reject(new CancelledFailure('Cancelled', [{ saved }])));
}

/** A feed of two units of five records; or a stream whose first round has five and closes a window, and then idles. */
const ANSWERS = {
  plan: ({ id, startedAt }, plan) => ({
    run: { id, startedAt, pipeline: 'p' },
    locks: [],
    parallel: 1,
    summary: 'p',
    aggregates: {},
    ...plan,
  }),
  fetch: () => ({ key: 'files', label: 'a.csv' }),
  unzip: () => manifest,
  prepare: () => ({ plans: {}, start: checkpoint(0) }),
  split: ({ manifest: { from } }) => ({ units: (from ? [0] : [0, 1]).map((unit) => ({ unit, page: 0 })), last: true }),
  load: () => ({ outcome: 'done', checkpoint: checkpoint(5), partials: {} }),
  capture: () => untilCancelled(),
  follow({ unit, resume, drain }) {
    if (drain) return { outcome: 'done', checkpoint: resume ?? checkpoint(0), partials: {} };
    return unit === 0 ? { outcome: 'done', checkpoint: checkpoint(5), partials: {}, emits: true } : untilCancelled();
  },
  aggregate: () => ({ results: { total: [] }, manifests: [{ ...manifest, from: 'total' }] }),
  publish: ({ tally }) => tally,
  finish: ({ tally }) => ({ report: reportOf('completed', tally) }),
  refuse: ({ status }) => ({ report: reportOf(status, {}) }),
  send: () => undefined,
  watch: () => untilCancelled(),
  abandon: ({ status, tally }) => reportOf(status, tally),
};

export async function standIns() {
  installRuntime(new DefaultLogger('ERROR'));
  const server: typeof temporal = {
    ...temporal,
    ports: { grpc: 0, ui: 0 },
    launch: async ({ programs, ports }) => ({
      command: join(programs, 'bin', 'temporal'),
      args: [
        ...['server', 'start-dev', '--ip', '127.0.0.1', '--port', `${ports.grpc}`, '--ui-port', `${ports.ui}`],
        ...CONFIG.flatMap((value) => ['--dynamic-config-value', value]),
      ],
    }),
  };
  const root = await mkdtemp(join(tmpdir(), 'penstock-stand-ins-'));
  const { addresses } = await supervisor.start(server, { root });
  const connection = await NativeConnection.connect({ address: addresses.temporal });
  const runs = new Map();
  const activity = (name) => async (args) => {
    const context = Context.current();
    const beat = setInterval(() => context.heartbeat(), 50);
    return runs
      .get(context.info.workflowExecution.workflowId)(name, args)
      .finally(() => clearInterval(beat));
  };
  const activities = Object.fromEntries(Object.keys(ANSWERS).map((name) => [name, activity(name)]));
  const shared = { connection, activities, maxHeartbeatThrottleInterval: '50ms' };
  const workers = await Promise.all([
    Worker.create({ ...shared, taskQueue: 'main', workflowBundle: { codePath: inPackage('dist/workflows.js') } }),
    Worker.create({ ...shared, taskQueue: unitQueue('main') }),
  ]);
  const running = Promise.all(workers.map((worker) => worker.run()));

  /** `answers` has, by activity, what its first calls do in place of the usual, which they are given. */
  async function start(plan, answers = {}) {
    const workflowId = randomUUID();
    const calls = [];
    runs.set(workflowId, async (name, args) => {
      calls.push({ name, ...args });
      const usual = () => ANSWERS[name](args, plan);
      return (answers[name]?.shift() ?? usual)(usual);
    });
    const client = new Client({ connection });
    const { workflow } = client;
    const handle = await workflow.start('ingest', { workflowId, taskQueue: 'main', args: [{ pipeline: 'p' }] });
    // A query is answered only once the workflow has had all that came before it.
    const progress = () => handle.query('progress');
    const word = ({ name, drain, final }) => (drain ? 'drain' : final ? 'emit' : name);
    return {
      ...{ handle, calls, progress, client },
      /** The activities so far, less `plan` and `capture`. `emit` is the final `aggregate`. */
      trace: () =>
        calls.flatMap((call) => (['plan', 'capture', 'watch'].includes(call.name) ? [] : word(call))).join(' '),
      pause: () => handle.signal('pause').then(progress),
      resume: () => handle.signal('resume'),
      cancel: () => handle.cancel().then(progress),
      lengthen: (signal = 'resume') => handle.signal(signal, 'x'.repeat(LONG_HISTORY_BYTES)).then(progress),
      hasContinued: async () => (await handle.describe()).runId !== handle.firstExecutionRunId,
      /** Resolves once no activity is under way but `capture`. */
      settled: () =>
        waitFor(async () => {
          const { pendingActivities, pendingWorkflowTask } = (await handle.describe()).raw;
          return (
            !pendingWorkflowTask &&
            pendingActivities.every(({ activityType }) => /^(capture|watch)$/.test(activityType.name))
          );
        }),
      /** The workflow's status, and the records that it read. */
      async ending() {
        await handle.result().catch(() => {});
        return [(await handle.describe()).status.name, (await progress()).read];
      },
    };
  }

  /** Starts a run, and resolves once it is in the activity. That ends on `release`, or when it is told to stop. */
  async function startHeld(plan, name, answers = {}) {
    let release: ((error?: Error) => void) | undefined;
    const hold = async (usual) => {
      const error = await Promise.race([new Promise((resolve) => (release = resolve)), untilCancelled(checkpoint(3))]);
      if (error) throw error;
      return usual();
    };
    const run = await start(plan, { ...answers, [name]: [hold] });
    await waitFor(() => release);
    return { ...run, release };
  }

  async function close() {
    for (const worker of workers) worker.shutdown();
    await running;
    await connection.close();
    await supervisor.stop(server, { root });
    await rm(root, { recursive: true });
  }
  return { start, startHeld, close };
}

export const waitFor = (look) => vi.waitUntil(look, { timeout: 60_000, interval: 20 });
