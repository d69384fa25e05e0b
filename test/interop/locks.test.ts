import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { endingOf } from '../../control/runs.ts';
import { project, startWorker, until, writeFiles } from '../support/cli.ts';
import { searchRelay } from '../support/search-relay.ts';
import { dropCollection, solrUrl, uniqueName } from '../support/solr.ts';
import { startIngest } from '../support/temporal.ts';

const GATED = `import { existsSync } from 'node:fs';
  export default async (record, { params }) => {
    while (!existsSync(params.gate)) await new Promise((resolve) => setTimeout(resolve, 20));
    return record;
  }`;

test('runs that reach one Solr or one folder by different addresses take turns', async () => {
  const [collection, other] = [uniqueName('locks'), uniqueName('locks')];
  onTestFinished(() => dropCollection(collection));
  const { name, dir } = project(
    {
      owner: other,
      params: { url: '', collection, path: 'lake/out', gate: '' },
      source: { file: { path: 'in.json' } },
      steps: [{ script: './gated.ts' }],
      sinks: {
        search: { when: 'false', solr: { url: '${url}', collection: '${collection}' } },
        out: { file: { path: '${path}' } },
      },
    },
    { 'in.json': [{ id: 1 }], 'gated.ts': GATED },
  );
  mkdirSync(join(dir, 'lake'));
  symlinkSync('lake', join(dir, 'link'));
  const [url, relay, { taskQueue }] = [await solrUrl(), await searchRelay(await solrUrl()), await startWorker(dir)];
  async function reaches(params) {
    const run = await startIngest(taskQueue, { pipeline: name, params: { url, gate: join(dir, 'gate'), ...params } });
    const phase = await until(async () => /^(wait|survey|load|done)$/.exec((await run.query('progress')).phase)?.[0]);
    return { run, phase };
  }

  const first = await reaches({});
  const [byProxy, byLink] = await Promise.all([
    reaches({ url: relay.url, path: 'elsewhere' }),
    reaches({ collection: other, path: 'link/out' }),
  ]);
  await byLink.run.cancel();
  writeFiles(dir, { gate: '' });
  const endings = await Promise.all([first, byProxy].map(({ run }) => endingOf(run)));
  expect([first.phase, byProxy.phase, byLink.phase]).toEqual(['load', 'wait', 'wait']);
  expect(endings).toMatchObject([{ status: 'completed' }, { status: 'completed' }]);
});
