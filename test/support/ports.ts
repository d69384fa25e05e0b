import getPort from 'get-port';

// Each file that runs has a range of its own, below the ports that the system hands out. So no other takes a port
// while its server starts, or is down.
const FIRST = 26_000 + 1000 * Number(process.env.VITEST_POOL_ID ?? 0);
let next = process.pid;

/** A port on loopback for a server that is yet to start. */
export function freePort(): Promise<number> {
  return getPort({ host: '127.0.0.1', port: FIRST + (next++ % 1000) });
}
