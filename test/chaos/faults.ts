// What can befall a run. The pauses are part of the faults.
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { HEARTBEAT_TIMEOUT_MS } from '../../core/protocol.ts';
import { services } from '../../services/index.ts';
import { start } from '../../services/supervisor.ts';
import { folder, until } from '../support/cli.ts';
import { cancelAndKill, continuing, lengthenHistory } from '../support/mishaps.ts';

const status = (code) => () => ({ status: code, headers: { 'retry-after': '1' } });
const atIndex = (mishap) => (run) => run.mishaps.push(mishap, () => undefined, mishap, mishap);

/** Takes a stream to the moment at which it leaves its history. A pause ends the round that it may be idling in. */
async function toContinueAsNew(handle) {
  // A workflow task that began before the pause may still start a round, whose stopping would pass for the capture's.
  const isReading = async () => {
    const { pendingWorkflowTask, pendingActivities } = (await handle.describe()).raw;
    return pendingWorkflowTask || pendingActivities.some(({ activityType }) => activityType.name !== 'capture');
  };
  await handle.signal('pause');
  await until(async () => !(await isReading()));
  const { runId } = await handle.describe();
  await lengthenHistory(handle, 'pause');
  await handle.signal('resume');
  await continuing(handle, runId);
  return runId;
}

/**
 * `strike` comes at some moment of the run, or before it if `early`. `last` comes as a finite run publishes, or just
 * before an endless one is cancelled. The run is given the relays that a fault `needs`.
 */
export const FAULTS = {
  'worker killed': {
    async strike(run) {
      await Promise.all(run.workers.splice(0).map((worker) => worker.kill()));
      await run.addWorker();
    },
  },
  'worker frozen': {
    async strike(run) {
      const frozen = run.workers.map(({ child }) => child);
      for (const child of frozen) child.kill('SIGSTOP');
      await Promise.all([run.addWorker(), sleep(HEARTBEAT_TIMEOUT_MS + 2000)]);
      for (const child of frozen) child.kill('SIGCONT');
    },
  },
  'heartbeats throttled': {
    needs: 'temporal',
    async strike(run) {
      run.temporal.heartbeats = 'throttled';
      await Promise.all([run.addWorker({ direct: true }), sleep(HEARTBEAT_TIMEOUT_MS + 2000)]);
      run.temporal.heartbeats = 'passed';
    },
  },
  // With a queue as the source, it is a quorum queue that deletes a message after three deliveries.
  'Kafka cuts connections': {
    needs: 'kafka',
    async strike({ kafka }) {
      kafka.cutting = true;
      await sleep(10_000);
      kafka.cutting = false;
    },
  },
  'cancelled and killed as it publishes': {
    suits: ({ finite = false }) => finite,
    excludes: 'store emptied',
    early: true,
    strike: ({ stallMoves }) => writeFileSync(stallMoves, ''),
    async last(run) {
      await cancelAndKill(run.handle, () => run.workers.splice(0), run.stallMoves);
      await run.addWorker();
    },
  },
  'paused and cancelled as it continues as new': {
    suits: ({ endless = false }) => endless,
    strike() {},
    async last({ handle }) {
      const runId = await toContinueAsNew(handle);
      await handle.signal('pause');
      await until(async () => (await handle.describe()).runId !== runId);
      expect(await until(() => handle.query('progress'))).toMatchObject({ paused: true });
      await toContinueAsNew(handle);
    },
  },
  'disk full': {
    async strike({ fullDisk }) {
      writeFileSync(fullDisk, '');
      await sleep(3000);
      rmSync(fullDisk);
    },
  },
  'store emptied': {
    suits: ({ finite = false }) => finite,
    mayFail: /not in the store/,
    // Moved away in one step, since a folder that a worker keeps writing into cannot be removed.
    strike: ({ store }) => renameSync(store, join(folder(), 'lost')),
  },
  "index's reply lost": { strike: atIndex(() => 'lose') },
  'index resets': { strike: atIndex(() => 'reset') },
  'index stalls': { strike: atIndex(() => sleep(4000)) },
  // The first update is answered by a gateway and held back. `play` lets it go once the run has ended.
  'update held back': {
    early: true,
    strike: (run) => run.mishaps.push(Object.assign(() => 'hold', { needsDocuments: true })),
  },
  'index 429': { strike: atIndex(status(429)) },
  'index 503': { strike: atIndex(status(503)) },
  'database killed': {
    suits: (_, name) => name === 'postgres' || name === 'mysql',
    async strike({ database }) {
      await database.kill();
      await sleep(1000);
      await database.start();
    },
  },
  'feed server fails': {
    suits: (_, name) => name === 'zip' || name === 'follow',
    early: true,
    strike: ({ server }) => server.fail({ cutAfter: 5000 }, status(503)(), { cutAfter: 9000 }, status(429)()),
  },
  'feed changes in mid-download': {
    suits: (_, name) => name === 'zip',
    early: true,
    async strike({ server, download: { path, content, other } }) {
      server.put(path, await other());
      let requests = 0;
      server.onRequest = () => {
        if (requests++ === 0) return { cutAfter: content.length >> 1 };
        if (requests === 2) server.put(path, content);
      };
    },
  },
};

/** Kills a local service with all its processes, and starts it again. `meanwhile` comes while it is down. */
export async function outage(name, meanwhile = () => {}) {
  const { pid, ports } = await start(services[name]);
  process.kill(-pid, 'SIGKILL');
  await until(() =>
    Promise.resolve(pid)
      .then((id) => !process.kill(id, 0))
      .catch(() => true),
  );
  await sleep(1000);
  meanwhile();
  expect((await start(services[name])).ports, `the ports of ${name}`).toEqual(ports);
}
