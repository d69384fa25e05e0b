import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** The documents of a request that adds some. */
function documentsOf(path: string, body: Buffer) {
  if (!path.includes('/_bulk')) return /\/update\b/.test(path) && body[0] === 0x5b ? JSON.parse(body) : undefined;
  const lines = String(body).split('\n');
  return lines.filter((_, at) => /^\{"(index|create)":\{"_id"/.test(lines[at - 1])).map((line) => JSON.parse(line));
}

/**
 * Stands in front of a real Solr or OpenSearch for one test. `intercept` sees each request, and may hold it up, or answer
 * in its place with `{ status, body, headers }` or `'reset'`. With `'lose'` the server gets the request, and its reply is
 * lost. With `'hold'` the answer is a gateway's 504, and the server gets the request only at `release`, which gives its
 * statuses.
 */
export async function searchRelay(target: string, intercept = async (_request) => undefined, tls = undefined) {
  const { hostname, port, pathname } = new URL(target);
  const [seen, held] = [[], []];
  const handle = async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const { url: path, method, headers } = request;
    seen.push({ path, headers, body, documents: documentsOf(path, body) });
    const reply = await intercept(seen.at(-1));
    if (reply === 'reset') return void request.socket.destroy();
    if (reply === 'hold') {
      held.push(() => once(forward({ hostname, port, path, method, headers, agent: false }).end(body), 'response'));
      return void response.writeHead(504).end();
    }
    if (reply && reply !== 'lose') return void response.writeHead(reply.status, reply.headers).end(reply.body);
    forward({ hostname, port, path, method, headers }, (answer) =>
      reply === 'lose'
        ? request.socket.destroy()
        : answer
            .on('error', () => request.socket.destroy())
            .pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
      .on('error', () => request.socket.destroy())
      .end(body);
  };
  const server = tls ? createTlsServer(tls, handle) : createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const release = async () => {
    const statuses = [];
    for (const send of held.splice(0)) statuses.push((await send())[0].resume().statusCode);
    return statuses;
  };
  return {
    release,
    held,
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}${pathname.replace(/\/$/, '')}`,
    seen,
    close,
  };
}

/** Answers as Solr does to a user who may only read and write documents and read the schema. */
export function withoutRights({ path }) {
  if (!/\/admin\/(collections|cores|info)|\/config\//.test(path)) return undefined;
  return { status: 403, body: JSON.stringify({ error: { msg: 'Unauthorized request' } }) };
}
