import { existsSync } from 'node:fs';
import {
  type Client,
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  ScheduleNotFoundError,
  type ScheduleOptions,
} from '@temporalio/client';
import { Fault, messageOf } from '../core/faults.ts';
import { summaryOf, WORKFLOW_TASK_TIMEOUT } from '../core/start.ts';
import { isSamePath } from '../engine/ownership/location.ts';
import type { Head } from '../engine/pipeline/definition.ts';
import { cronExpressions } from './cron.ts';

type Schedule = NonNullable<Head['schedule']>;

/** A pipeline's name, and its file's absolute path. */
interface Scheduled {
  pipeline: string;
  path: string;
}

/** Schedules go by name, so of two pipelines that share one, only the first can have a schedule. */
async function assertOwn(client: Client, { pipeline, path }: Scheduled): Promise<void> {
  const other = (await describeSchedule(client, pipeline))?.action.memo?.path;
  if (typeof other !== 'string' || !existsSync(other) || isSamePath(other, path)) return;
  throw new Fault(
    'pipeline',
    `The schedule ${pipeline} is that of ${other}. Give this pipeline a name of its own, or remove that schedule first.`,
  );
}

function unlessMissing(error: unknown): undefined {
  if (!(error instanceof ScheduleNotFoundError)) throw error;
}

/** Makes the pipeline's Temporal Schedule what the file says. It has the pipeline's name, and keeps a pause. */
export async function putSchedule(
  client: Client,
  { pipeline, path }: Scheduled,
  schedule: Schedule,
  taskQueue: string,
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
    return await client.schedule.create({ scheduleId: pipeline, ...options }).then(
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
    throw new Fault(
      invalid ? 'pipeline' : 'permanent',
      `Temporal refused the schedule: ${cause?.details ?? messageOf(error)}`,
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
