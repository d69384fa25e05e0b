// A user's program with a Temporal runtime and worker of its own, beside the pipelines of api.test.ts.
import assert from 'node:assert/strict';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createWorker, run } from 'penstock';
import { progressQuery } from 'penstock/workflows';

async function until(look: () => unknown): Promise<void> {
  while (!(await look())) await sleep(100);
}

await using penstock = await createWorker('.', { threads: 1, taskQueue: crypto.randomUUID() });
const runtime = Runtime.install({ logger: new DefaultLogger('ERROR') });
const connection = await NativeConnection.connect({ address: penstock.temporal });
const { workflow } = new Client({ connection });
const taskQueue = crypto.randomUUID();
const own = await Worker.create({ connection, taskQueue, workflowsPath: `${import.meta.dirname}/parent-workflows.ts` });

async function start(type: string, pipeline: string, params = {}) {
  const workflowId = crypto.randomUUID();
  const args = [
    { pipeline, params },
    { taskQueue: penstock.taskQueue, workflowId },
  ];
  const parent = await workflow.start(type, { taskQueue, workflowId: crypto.randomUUID(), args });
  const child = workflow.getHandle(workflowId);
  return { parent, child, status: async () => (await child.describe()).status.name };
}

async function startGated() {
  rmSync('waiting', { force: true });
  const started = await start('parent', 'gated');
  await until(() => existsSync('waiting'));
  return started;
}

await own.runUntil(async () => {
  assert.equal((await run('numbers.yaml', { threads: 1 })).delivered, 2);

  const failed = await (await start('parent', 'numbers', { out: 'failed', most: 0 })).parent.result();
  assert.deepEqual([failed.status, failed.rejected], ['failed', 1]);

  const paused = await start('pausing', 'numbers', { out: 'paused' });
  await until(async () => (await paused.child.query(progressQuery).catch(() => undefined))?.paused);
  await paused.parent.signal('go');
  assert.equal((await paused.parent.result()).delivered, 2);

  writeFileSync('gate', '');
  const cancelled = await startGated();
  await cancelled.parent.cancel();
  await assert.rejects(cancelled.parent.result());
  assert.equal(await cancelled.status(), 'CANCELLED');

  const orphaned = await startGated();
  await orphaned.parent.terminate();
  await assert.rejects(orphaned.child.result());
  assert.equal(await orphaned.status(), 'CANCELLED');
});
assert.equal(Runtime.instance(), runtime);
await connection.close();
