import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Notes what it is sent. It answers with `statuses` first, and then with 200. `taken` has the bodies that got a 200. */
export async function webhook(statuses = []) {
  const [requests, taken] = [[], []];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const status = statuses.shift() ?? 200;
    requests.push({ path: request.url, headers: request.headers });
    if (status === 200) taken.push(body);
    response.writeHead(status).end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/services/T0/B0/s3cr3tpath`, requests, taken };
}
