import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';

type Ports = Record<string, number>;

const HOST = '127.0.0.1';
const RELEASE_MS = 10_000;

/** The wanted ports, with a free one in place of any that is taken. */
export async function freePorts(wanted: Ports): Promise<Ports> {
  const ports: Ports = {};
  for (const [name, port] of Object.entries(wanted)) ports[name] = await getPort({ port, host: HOST });
  return ports;
}

/**
 * The ports that a service had, which running clients and its own data still name. A killed process holds them for a
 * moment after it seems gone, so only a port that stays taken is given up.
 */
export async function formerPorts(former: Ports): Promise<Ports> {
  const deadline = Date.now() + RELEASE_MS;
  const ports: Ports = {};
  for (const [name, port] of Object.entries(former)) {
    while (!(await isFree(port)) && Date.now() < deadline) await sleep(100);
    ports[name] = (await isFree(port)) ? port : await getPort({ host: HOST });
  }
  return ports;
}

async function isFree(port: number): Promise<boolean> {
  await using server = createServer().listen(port, HOST);
  return await once(server, 'listening').then(
    () => true,
    () => false,
  );
}
