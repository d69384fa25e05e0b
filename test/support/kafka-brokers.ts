// Brokers of a test's own, to configure or to kill.
import { appendFile, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { kafka } from '../../services/kafka.ts';
import { start, stop } from '../../services/supervisor.ts';
import { freePort } from './ports.ts';

/** The local service in a home of its own, with more lines in its server.properties. */
export async function ownBroker(more = (_ports) => ({})) {
  const root = await mkdtemp(join(tmpdir(), 'penstock-kafka-'));
  const service = {
    ...kafka,
    ports: { broker: await freePort(), controller: await freePort() },
    async launch(place) {
      const launch = await kafka.launch(place);
      const settings = more(place.ports);
      const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}\n`);
      if (settings['node.id'])
        await appendFile(join(place.data, 'log/meta.properties'), `node.id=${settings['node.id']}\n`);
      await appendFile(join(place.data, 'server.properties'), lines.join(''));
      return launch;
    },
  };
  let running = await start(service, { root });
  const isRunning = () =>
    Promise.resolve()
      .then(() => process.kill(running.pid, 0))
      .catch(() => false);
  return {
    address: running.addresses.kafka,
    ports: running.ports,
    async kill() {
      process.kill(running.pid, 'SIGKILL');
      await expect.poll(isRunning, { timeout: 30_000 }).toBe(false);
    },
    async restart() {
      running = await start(service, { root });
    },
    async remove() {
      await stop(service, { root });
      await rm(root, { recursive: true, force: true });
    },
  };
}
