import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { cacheHome } from '../../engine/home.ts';
import { inPackage } from '../../engine/installation.ts';

const RUNTIME = '@huggingface/transformers';

/** What `embeddingServer` gives for a text, before its noise. */
export function vectorOf(text, dimensions = 64) {
  const bytes = createHash('shake256', { outputLength: dimensions }).update(text).digest();
  return Array.from(bytes, (byte) => (byte - 128) / 131);
}

/**
 * An OpenAI-compatible endpoint that notes what it is asked. Like real ones it answers in any order, and never twice
 * with the same last digits. `refuse(input, call)` may give `[status, body, headers]` in place of the answer.
 */
export async function embeddingServer(refuse = () => undefined) {
  const calls = [];
  const texts = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const call = { ...body, path: request.url, authorization: request.headers.authorization, at: Date.now() };
    calls.push(call);
    const refusal = await refuse(body.input, call);
    if (!refusal) texts.push(...body.input);
    const noisy = (text) => vectorOf(text, body.dimensions).map((value) => value + Math.random() / 1e4);
    const data = body.input.map((text, index) => ({ index, embedding: noisy(text) })).reverse();
    const [status, reply, headers] = refusal || [200, { data }];
    response.writeHead(status, headers).end(typeof reply === 'string' ? reply : JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, calls, texts };
}

/**
 * The environment in which the CLI finds the runtime for local models. It is installed once, apart from the project,
 * and without the script that fetches its GPU libraries.
 */
export function modelRuntime() {
  const range = JSON.parse(readFileSync(inPackage('package.json'), 'utf8')).peerDependencies[RUNTIME];
  const prefix = join(cacheHome(), `test-transformers-${range.replace('^', '')}`);
  if (!existsSync(prefix)) {
    const unfinished = `${prefix}.${randomUUID()}`;
    const quiet = ['--ignore-scripts', '--no-audit', '--no-fund'];
    execFileSync('npm', ['install', '--prefix', unfinished, ...quiet, `${RUNTIME}@${range}`]);
    if (existsSync(prefix)) rmSync(unfinished, { recursive: true });
    else renameSync(unfinished, prefix);
  }
  return { NODE_PATH: join(prefix, 'node_modules') };
}
