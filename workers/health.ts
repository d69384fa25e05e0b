import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { asFault } from '../core/faults.ts';

/** Answers every request with 200 while `isHealthy`, else with 503. */
export async function serveHealth(address: string, isHealthy: () => Promise<boolean>): Promise<Server> {
  const { hostname, port } = new URL(`tcp://${address}`);
  const server = createServer(async (_, response) => {
    const healthy = await isHealthy();
    response
      .writeHead(healthy ? 200 : 503, { 'content-type': 'text/plain' })
      .end(healthy ? 'ok\n' : 'not polling Temporal\n');
  });
  await once(server.listen(Number(port), hostname.replace(/^\[|\]$/g, '')).unref(), 'listening').catch(
    (error: unknown) => {
      throw asFault(error, `Cannot serve the health check at ${address}`);
    },
  );
  return server;
}
