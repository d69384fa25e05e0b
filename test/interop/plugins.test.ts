import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { inPackage } from '../../engine/installation.ts';
import { startAcme } from '../fixtures/acme-server.ts';
import { folder, penstock, project, startWorker, until, writeFiles } from '../support/cli.ts';
import { collectionName } from '../support/console-rig.ts';
import { pluginFiles, pluginPipeline } from '../support/manual-plugin.ts';
import { historiesOf, temporalClient, textsIn } from '../support/temporal.ts';

const TOKEN = 'a-token-of-acme';

test("the manual's plug-in passes the manual's tests under node:test", async () => {
  const dir = folder({ ...pluginFiles, 'package.json': { type: 'module' } });
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(inPackage(''), join(dir, 'node_modules/penstock'));
  const { stdout } = await promisify(execFile)(process.execPath, ['--test-reporter=tap', 'acme.test.ts'], { cwd: dir });
  expect(stdout).toContain('# pass 6\n# fail 0');
});

test('a run goes on after SIGKILL on a worker with no copy of its plug-in, and its rejects can be replayed', async () => {
  const cursors = [];
  let [isFirstWorker, outages] = [true, 1];
  const acme = await startAcme(async ({ pathname, searchParams }) => {
    if (pathname === '/entries') return outages-- > 0 ? 503 : undefined;
    cursors.push(searchParams.get('cursor'));
    // The page that comes after a second is followed by a checkpoint.
    if (isFirstWorker && cursors.at(-1) === '100') await sleep(1050);
    if (isFirstWorker && cursors.at(-1) === '300') await new Promise(() => {});
  });
  onTestFinished(acme.close);
  const orders = Array.from({ length: 450 }, (_, id) => ({ id, card: id === 7 ? 12345678 : '12345678' }));
  acme.addOrders([...orders, { id: 'closed', card: '', closed: true }, 'no record']);
  const { name, dir, file } = project(pluginPipeline, pluginFiles);
  const env = { ACME_URL: acme.url, ACME_TOKEN: TOKEN };

  const first = await startWorker(dir, { env });
  const { taskQueue } = first;
  const client = await temporalClient();
  const handle = await client.workflow.start('ingest', { taskQueue, workflowId: name, args: [{ pipeline: name }] });
  await until(() => cursors.includes('300'));
  await first.kill();
  isFirstWorker = false;
  // Its only pipeline has a plug-in that ends the thread which loads it.
  const other = folder({ 'other.yaml': 'plugins: [./exits.ts]\nsource: { x: {} }', 'exits.ts': 'process.exit(3)' });
  const second = await startWorker(other, { taskQueue, env });

  expect(await handle.result()).toMatchObject({ read: 452, delivered: 449, rejected: 3 });
  expect(second.output.stderr).toContain('other.yaml: one of its plugins ended its thread');
  expect(cursors).toEqual(['', '100', '200', '300', '200', '300', '400']);
  expect(acme.entries()).toEqual(orders.filter(({ id }) => id !== 7).map(({ id }) => ({ id, card: '****5678' })));

  writeFiles(dir, { 'mask.ts': pluginFiles['mask.ts'].replace('record[field];', 'String(record[field]);') });
  const replay = await penstock(['rejects', file, '--replay', '--json'], { env });
  expect(JSON.parse(replay.stdout), replay.stderr).toMatchObject({ read: 3, delivered: 1, rejected: 2 });
  expect(acme.entries().at(-1)).toEqual({ id: 7, card: '****5678' });
  expect(JSON.stringify(textsIn(await historiesOf(name)))).not.toContain(TOKEN);
});

test("diff and schema know a pipeline's plug-in", async () => {
  const acme = await startAcme();
  onTestFinished(acme.close);
  acme.addOrders([{ id: 'a', card: '12345678' }]);
  const text = `${pluginPipeline}  search:\n    solr: { collection: ${collectionName()} }\n`;
  const { file } = project(text, {
    ...pluginFiles,
    'mask.ts': `${pluginFiles['mask.ts']}console.log('loaded');`,
  });
  const env = { ACME_URL: acme.url, ACME_TOKEN: TOKEN };
  const [diff, schema] = await Promise.all([penstock(['diff', file, '--json'], { env }), penstock(['schema', file])]);
  expect(JSON.parse(diff.stdout), diff.stderr).toMatchObject({ sinks: { search: { added: 1 } } });
  expect(JSON.parse(schema.stdout).properties.source.properties.orders.required).toEqual(['url', 'token']);
});
