// A user's program, beside the pipelines of api.test.ts. It prints nothing, and ends by itself.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { createWorker, Fault, preview, RunError, run } from 'penstock';

const hooks = () => [...process.eventNames(), Error.prepareStackTrace];
const before = hooks();
const threads = 1;

const seen = await preview('numbers.yaml', { params: { out: 'unwritten' } });
assert.deepEqual(seen.sinks, { out: [{ n: 1 }, { n: 2 }] });
assert.deepEqual([seen.read, seen.rejects.map(({ line }) => line), existsSync('unwritten')], [3, [4], false]);

// At once. Two are the same run, and one fails.
const [first, same, second, failed] = await Promise.all([
  run('numbers.yaml', { threads, params: { out: 1 } }),
  run('numbers.yaml', { threads, params: { out: 1 } }),
  run('numbers.yaml', { threads, params: { out: 2 } }),
  run('numbers.yaml', { threads, params: { out: 3, most: 0 } }).catch((error) => error),
]);
assert.deepEqual([first.delivered, same.delivered, second.delivered], [2, 2, 2]);
assert.ok(failed instanceof RunError && failed instanceof Fault);
assert.deepEqual([failed.status, failed.report?.rejected], ['failed', 1]);

// A run that is stopped stays open, and the same call goes on with it.
writeFileSync('gate', '');
const stop = new AbortController();
const reason = new Error('Enough');
const ids: string[] = [];
const messages: string[] = [];
const options = {
  threads,
  onStart: ({ workflowId }) => void ids.push(workflowId),
  onMessage: messages.push.bind(messages),
};
const onProgress = () => void (existsSync('waiting') && stop.abort(reason));
await assert.rejects(run('gated.yaml', { ...options, signal: stop.signal, progressMs: 100, onProgress }), reason);
rmSync('gate');
assert.equal((await run('gated.yaml', options)).delivered, 3);
assert.equal(ids[0], ids[1]);
assert.match(messages.join(), new RegExp(`^Resuming ${ids[0]}`));

// What cannot start leaves nothing open either.
await assert.rejects(run('numbers.yaml', { signal: stop.signal }), reason);
await assert.rejects(run('missing.yaml'), (error) => error instanceof Fault && !(error instanceof RunError));
await assert.rejects(run('numbers.yaml', { params: { out: {} } }), { kind: 'pipeline', message: /^params\.out must/ });
await assert.rejects(run('numbers.yaml', { threads: 0 }), { message: /^threads must/ });
await assert.rejects(preview('numbers.yaml', { limit: -1 }), { message: /^limit must/ });
await using notTemporal = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
await once(notTemporal, 'listening');
const taken = `127.0.0.1:${notTemporal.address().port}`;
const taskQueue = crypto.randomUUID();
await assert.rejects(run('numbers.yaml', { threads, temporal: { address: taken } }), {
  message: /^Cannot reach Temporal/,
});
await assert.rejects(createWorker('.', { threads, taskQueue, health: taken }), { message: /^Cannot serve the health/ });
await assert.rejects(createWorker('.', { threads, taskQueue, metrics: taken }), { message: /^Cannot serve metrics/ });

await assert.rejects(createWorker('.', { health: 'here' }), { message: /^health must be a port/ });

const closing = new AbortController();
const worker = await createWorker('.', { threads, taskQueue, signal: closing.signal });
assert.equal(await worker.isHealthy(), true);
closing.abort();
await worker.stopped;
assert.equal(await worker.isHealthy(), false);
const temporal = { address: worker.temporal, namespace: 'missing' };
await assert.rejects(run('numbers.yaml', { threads, temporal }), { message: /missing is not found/ });
assert.deepEqual(hooks(), before);
