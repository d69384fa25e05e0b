import { expect, onTestFinished, test } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { describeSchedule } from '../../control/schedules.ts';
import { readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { assertRunnable } from '../../engine/pipeline/open.ts';
import { penstock, project } from '../support/cli.ts';
import { temporalClient } from '../support/temporal.ts';

test.each(['0 3 1 * 1', 'CRON_TZ=UTC 0 0 3 1 * MON *'])('%s runs on each first and on each Monday', async (cron) => {
  const { name, file } = project({ source: { file: { path: 'in' } }, sinks: { out: { log: {} } }, schedule: { cron } });
  onTestFinished(() => penstock(['schedule', file, '--remove']));
  expect(await penstock(['schedule', file, '--task-queue', name])).toMatchObject({ status: 0 });
  const times = (await describeSchedule(await temporalClient(), name)).info.nextActionTimes;
  const isDue = (time) => time.getUTCDate() === 1 || time.getUTCDay() === 1;
  const days = Array.from({ length: 100 }, (_, n) => new Date(times[0].getTime() + n * 86_400_000));
  expect(times.length).toBeGreaterThan(1);
  expect(times).toEqual(days.filter(isDue).slice(0, times.length));
});

test('what each run would refuse is not scheduled, and secrets that only the workers have are not needed', async () => {
  const source = { http: { url: '${env.NOT_SET_HERE}', follow: {} } };
  const pipeline = { source, sinks: { out: { log: {} } }, schedule: { every: '1h' } };
  const refused = await penstock(['schedule', project({ ...pipeline, timeout: '1h' }).file]);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('timeout: the source never ends') });

  const judge = async (more) =>
    assertRunnable(await readPipelineFile(project({ ...pipeline, ...more }).file), {}, registry);
  const totals = { aggregates: { all: { values: { n: 'count' } } }, sinks: { out: { from: 'all', log: {} } } };
  await expect(judge(totals)).rejects.toThrow('needs every or size');
  await expect(judge({ timeout: '1h', source: { kafka: { topic: 'a' } } })).rejects.toThrow('never ends');
  await expect(judge({ step: [] })).rejects.toThrow('Did you mean "steps"?');
  await judge({});
  await judge({ timeout: '1h', source: { kafka: { topic: 'a', until: 'end', brokers: '${env.NOT_SET_HERE}' } } });
});
