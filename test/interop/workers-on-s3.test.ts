import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openStorage } from '../../connectors/storage/index.ts';
import { temporalAddress } from '../../control/address.ts';
import { folder, jsonLines, parseLines, penstock, project, startWorker, until } from '../support/cli.ts';
import { embeddingServer } from '../support/embeddings.ts';
import { contents, DAWDLE, numbered, recordsIn } from '../support/file-sink.ts';
import { startS3 } from '../support/s3.ts';
import { historiesOf, startIngest } from '../support/temporal.ts';

test('three workers that share only Temporal and S3 all take part in a run, and killing one changes nothing', async () => {
  const s3 = await startS3();
  onTestFinished(s3.close);
  const records = numbered(0, 60_000, (n) => ({ k: `k${n % 3}`, text: 'x'.repeat(400) }));
  const feed = createServer((_, reply) => reply.end(`${jsonLines(records)}{"broken\n`));
  await once(feed.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => feed.close());
  const { url, texts } = await embeddingServer();
  const embed = { text: 'r.n % 20 ? null : r.n', into: 'meaning', model: 'small', url };
  const pipeline = {
    source: { http: { url: `http://127.0.0.1:${feed.address().port}/feed.jsonl` } },
    steps: [{ embed }, { drop: ['meaning'] }, DAWDLE],
    units: { size: '2MB' },
    aggregates: { totals: { by: { k: 'r.k' }, values: { records: 'count', sum: { sum: 'r.n' } } } },
    sinks: { out: { file: { path: `${s3.url}/out`, partition: { k: 'r.k' }, done: '_SUCCESS' } } },
  };
  const { name, file } = project(pipeline);
  const { address } = (await temporalAddress()).connection;
  const machine = () => {
    const [dir, home] = [folder({ [`${name}.yaml`]: pipeline }), folder()];
    const own = { HOME: home, TMPDIR: home, PENSTOCK_HOME: home, DAWDLE_MS: '100' };
    return { dir, env: { ...s3.env, ...own, TEMPORAL_ADDRESS: address, PENSTOCK_STORE: `${s3.url}/store` } };
  };
  const workers = await Promise.all(
    [machine(), machine(), machine()].map(({ dir, env }) =>
      startWorker(dir, { taskQueue: name, args: ['--threads', '1'], cwd: dir, env }),
    ),
  );
  const isBy = (identity, { child }) => identity?.startsWith(`${child.pid}@`);

  const handle = await startIngest(name, { pipeline: name });
  const [victim, ...survivors] = workers;
  await until(async () => {
    const { pendingActivities } = (await handle.describe()).raw;
    const loads = pendingActivities.filter(({ activityType }) => activityType.name === 'load');
    const saved = loads.filter(({ heartbeatDetails }) => /"read":[1-9]/.test(heartbeatDetails?.payloads[0].data));
    return saved.some(({ lastWorkerIdentity }) => isBy(lastWorkerIdentity, victim));
  });
  await victim.kill();

  const report = await handle.result();
  expect(report).toMatchObject({ status: 'completed', read: 60_001, delivered: 60_000, rejected: 1 });
  // Only the calls that were under way at the kill are made again.
  expect(new Set(texts).size).toBe(3000);
  expect(texts.length).toBeLessThanOrEqual(3000 + 4 * 32);
  const groups = ['k0', 'k1', 'k2'].map((key) => records.filter(({ k }) => k === key));
  expect(report.aggregates.totals).toEqual(
    groups.map((group) => ({ k: group[0].k, records: 20_000, sum: group.reduce((sum, { n }) => sum + n, 0) })),
  );
  for (const [variable, value] of Object.entries(s3.env)) vi.stubEnv(variable, value);
  const out = await openStorage(`${s3.url}/out`);
  expect(await recordsIn(out)).toEqual(groups.flat());
  expect(Object.keys(await contents(out)).filter((key) => !key.startsWith('k='))).toEqual(['_SUCCESS']);

  const events = (await historiesOf(handle.workflowId)).flatMap((history) => history.events);
  const loads = events.filter((event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'load');
  const loaders = events
    .flatMap((event) => event.activityTaskCompletedEventAttributes ?? [])
    .filter(({ scheduledEventId }) => loads.some(({ eventId }) => eventId.equals(scheduledEventId)));
  expect(survivors.map((worker) => loaders.some(({ identity }) => isBy(identity, worker)))).toEqual([true, true]);

  const listed = await penstock(['rejects', file, '--json'], { env: machine().env });
  expect(parseLines(listed.stdout)).toMatchObject([{ line: 60_001 }]);
});
