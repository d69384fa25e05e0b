import { resolve } from 'node:path';
import { registry } from '../../connectors/registry.ts';
import { connect } from '../../control/client.ts';
import { describeSchedule, putSchedule, removeSchedule } from '../../control/schedules.ts';
import { Fault } from '../../core/faults.ts';
import { suggest } from '../../engine/nearest.ts';
import { readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { assertRunnable } from '../../engine/pipeline/open.ts';
import { readyTemporal } from '../local.ts';
import { answer, type Options } from '../output.ts';
import { headOf } from '../target.ts';

export default async function schedule(
  path: string,
  options: Options & { taskQueue: string; remove?: boolean },
): Promise<void> {
  const { name, schedule: wanted, params = {} } = await headOf(path);
  if (!wanted && !options.remove)
    throw new Fault('pipeline', `${path} has no schedule. Add one, such as: schedule: { every: 1h }`);
  const unknown = Object.keys(wanted?.params ?? {}).find((param) => !Object.hasOwn(params, param));
  if (unknown)
    throw new Fault(
      'pipeline',
      `${path}: schedule.params.${unknown} is not under params.${suggest(unknown, Object.keys(params))}`,
    );
  if (wanted && !options.remove) await assertRunnable(await readPipelineFile(path), wanted.params ?? {}, registry);
  const scheduled = { pipeline: name, path: resolve(path) };
  const client = await connect(await readyTemporal());
  if (options.remove || !wanted) {
    const removed = await removeSchedule(client, scheduled);
    return answer(options, { scheduleId: name, removed }, () =>
      removed ? `Removed the schedule ${name}.` : `There was no schedule ${name}.`,
    );
  }
  const outcome = await putSchedule(client, scheduled, wanted, options.taskQueue);
  const next = (await describeSchedule(client, name))?.info.nextActionTimes[0]?.toISOString();
  await answer(options, { scheduleId: name, outcome, taskQueue: options.taskQueue, next }, () => [
    `The schedule ${name} is ${outcome}.${next ? ` Its next run starts at ${next}.` : ''}`,
    `Runs need a worker on the task queue ${options.taskQueue}: penstock worker DIR`,
  ]);
}
