import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import {
  type Client,
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  ScheduleNotFoundError,
  type ScheduleOptions,
} from '@temporalio/client';
import type { ScheduleState } from '../core/account.ts';
import { Fault, messageOf } from '../core/faults.ts';
import type { IngestInput } from '../core/protocol.ts';
import { summaryOf, WORKFLOW_TASK_TIMEOUT } from '../core/start.ts';
import { isSamePath } from '../engine/ownership/location.ts';
import type { Head } from '../engine/pipeline/definition.ts';
import { paramsOf } from '../engine/tasks/input.ts';
import { cronExpressions, isCalendarOf } from './cron.ts';

type Schedule = NonNullable<Head['schedule']>;

/** A pipeline's name, and its file's absolute path. */
interface Scheduled {
  pipeline: string;
  path: string;
}

/** Schedules go by name, so of two pipelines that share one, only the first can have a schedule. */
async function assertOwn(client: Client, { pipeline, path }: Scheduled): Promise<void> {
  const other = otherFile(await describeSchedule(client, pipeline), path);
  if (other === undefined) return;
  throw new Fault(
    'pipeline',
    `The schedule ${pipeline} is that of ${other}. Give this pipeline a name of its own, or remove that schedule first.`,
  );
}

function otherFile(found: ScheduleDescription | undefined, path: string): string | undefined {
  const other = found?.action.memo?.path;
  return typeof other === 'string' && existsSync(other) && !isSamePath(other, path) ? other : undefined;
}

function unlessMissing(error: unknown): undefined {
  if (!(error instanceof ScheduleNotFoundError)) throw error;
}

/** Makes the pipeline's Temporal Schedule what the file says. It has the pipeline's name, and keeps a pause. `state` is for a new one. */
export async function putSchedule(
  client: Client,
  { pipeline, path }: Scheduled,
  schedule: Schedule,
  taskQueue: string,
  state?: ScheduleOptions['state'],
): Promise<'created' | 'updated'> {
  await assertOwn(client, { pipeline, path });
  const { cron, every, timezone, params } = schedule;
  const input = { pipeline, params };
  const options = {
    spec: {
      timezone,
      ...(cron === undefined
        ? { intervals: [{ every: every as number }] }
        : { cronExpressions: cronExpressions(cron) }),
    },
    action: {
      type: 'startWorkflow',
      workflowType: 'ingest',
      workflowId: pipeline,
      taskQueue,
      args: [input],
      memo: { pipeline, path },
      staticSummary: summaryOf(input),
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    },
    policies: { overlap: 'SKIP' },
  } satisfies Partial<ScheduleOptions>;
  try {
    return await client.schedule.create({ scheduleId: pipeline, ...options, state }).then(
      () => 'created' as const,
      async (error: unknown) => {
        if (!(error instanceof ScheduleAlreadyRunning)) throw error;
        await client.schedule.getHandle(pipeline).update(({ state }) => ({ ...options, state }));
        return 'updated' as const;
      },
    );
  } catch (error) {
    const { cause } = error as { cause?: { code?: number; details?: string } };
    const invalid = cause?.code === 3 || error instanceof TypeError;
    // A worker's connection, which the console uses, leaves the details empty.
    throw new Fault(
      invalid ? 'pipeline' : 'permanent',
      `Temporal refused the schedule: ${cause?.details || messageOf(cause ?? error)}`,
    );
  }
}

export function describeSchedule(client: Client, pipeline: string): Promise<ScheduleDescription | undefined> {
  return client.schedule.getHandle(pipeline).describe().catch(unlessMissing);
}

/** False if there was none. */
export async function removeSchedule(client: Client, { pipeline, path }: Scheduled): Promise<boolean> {
  await assertOwn(client, { pipeline, path });
  return (
    (await client.schedule
      .getHandle(pipeline)
      .delete()
      .then(() => true, unlessMissing)) ?? false
  );
}

function isSame({ spec, action }: ScheduleDescription, { cron, every, timezone, params }: Schedule): boolean {
  const { calendars = [], intervals = [] } = spec;
  if (!isDeepStrictEqual(paramsOf(action.args?.[0] as IngestInput), { ...params })) return false;
  if (cron === undefined) return calendars.length === 0 && intervals.length === 1 && intervals[0]?.every === every;
  const zone = /TZ=(\S+)/.exec(cron)?.[1] ?? timezone ?? 'UTC';
  if (cron.includes('@every')) return calendars.length === 0;
  try {
    return (spec.timezone || 'UTC') === zone && intervals.length === 0 && isCalendarOf(calendars, cron);
  } catch {
    // A line that would be refused is not the one in force.
    return false;
  }
}

/** The schedule that is in force, held against the file's. Undefined if neither has one. */
export async function scheduleState(
  client: Client,
  { pipeline, path }: Scheduled,
  wanted: Schedule | undefined,
): Promise<ScheduleState | undefined> {
  const found = await describeSchedule(client, pipeline);
  if (found === undefined || otherFile(found, path)) return wanted && { drift: 'not applied' };
  const drift = wanted ? (isSame(found, wanted) ? undefined : 'changed') : 'removed';
  const { info, state, action } = found;
  return { drift, next: info.nextActionTimes[0]?.toISOString(), paused: state.paused, taskQueue: action.taskQueue };
}
