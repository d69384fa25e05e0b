import { STATUS_CODES } from 'node:http';
import { unescape as percentDecoded } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { EnvHttpProxyAgent } from 'undici';
import * as z from 'zod';
import type { Context } from '../../../core/connector.ts';
import { asFault, Fault } from '../../../core/faults.ts';
import { statusFault } from '../../../core/http-status.ts';
import { LIMITS } from '../../../core/limits.ts';
import { bareUrl } from '../../../core/url.ts';
import { readTls } from '../../tls.ts';
import type { Embedding, Model } from './model.ts';
import type { ModelSettings } from './settings.ts';

const CALL_MS = 300_000;
/** Any model takes it, so a call with it that is refused shows that the settings are wrong. */
const PLAIN_TEXT = 'test';
const REFUSALS = [400, 413, 422];
/** llama.cpp and Ollama answer 500 to a text that is too long. */
const TOO_LONG = /too (large|long)|context (length|size)/i;

const replySchema = z.object({
  data: z.array(z.object({ index: z.int().optional(), embedding: z.custom<unknown[]>(Array.isArray) })),
});

/** A server with OpenAI's `POST /embeddings`. */
export async function endpoint(settings: ModelSettings, { written, directory }: Context): Promise<Model> {
  const { model, dimensions, batch = 32, concurrency = 4 } = settings;
  const shown = bareUrl((written as { url: string }).url);
  const url = URL.parse(settings.url as string);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error('url must be an http:// or https:// address.');
  const path = url.pathname.replace(/(\/embeddings)?\/*$/, '/embeddings');
  const apiKey = settings.apiKey?.trim();
  const login = url.username && Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString('base64');
  const authorization = apiKey ? `Bearer ${apiKey}` : login ? `Basic ${login}` : undefined;
  const secrets = [apiKey, login, url.password, ...url.searchParams.values()].filter((one) => one) as string[];
  const tls = await readTls(settings.tls ?? {}, directory);
  const agent = new EnvHttpProxyAgent({
    connect: tls,
    proxyTunnel: false,
    maxResponseSize: LIMITS.embeddingReplyBytes,
  });
  let pausedUntil = 0;

  /** The vectors, or what the server said against these texts. */
  async function post(input: string[]): Promise<Float32Array[] | string> {
    // A Retry-After is meant for all of this worker's calls.
    while (Date.now() < pausedUntil) await sleep(pausedUntil - Date.now());
    const { status, headers, text } = await exchange(JSON.stringify({ model, input, dimensions }));
    if (status === 200) return vectorsOf(text, input.length);
    const answer = `${shown} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
    // The words of these may hold a part of the key.
    if (status === 401 || status === 403) throw new Fault('permanent', `${answer}. Check the embed step's apiKey.`);
    const words = wordsOf(secrets.reduce((rest, secret) => rest.replaceAll(secret, '…'), text));
    const said = words ? `${answer}: ${words}` : answer;
    if (REFUSALS.includes(status) || (status === 500 && TOO_LONG.test(words))) return said;
    if (text.includes('insufficient_quota')) throw new Fault('permanent', `${said}.`);
    const fault = statusFault(status, headers, `${said}.`);
    pausedUntil = Math.max(pausedUntil, Date.now() + (fault.retryAfterMs ?? 0));
    throw fault.kind === 'transient' ? fault : misconfigured(said);
  }

  async function exchange(body: string) {
    const signal = AbortSignal.timeout(CALL_MS);
    try {
      const reply = await agent.request({
        ...{ origin: url?.origin, path: path + url?.search, method: 'POST', body, signal },
        headers: { 'content-type': 'application/json', 'user-agent': 'penstock', authorization },
      });
      return { status: reply.statusCode, headers: reply.headers, text: await reply.body.text() };
    } catch (error) {
      if (signal.aborted) throw new Fault('transient', `${shown} did not answer in time.`);
      throw asFault(error, `Cannot get embeddings from ${shown}`);
    }
  }

  function vectorsOf(text: string, count: number): Float32Array[] {
    const { data = [] } = replySchema.safeParse(parsed(text)).data ?? {};
    // Some servers leave out an index of 0.
    const items = data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0));
    const length = dimensions ?? items[0]?.embedding.length;
    const isNumber = (value: unknown): boolean => typeof value === 'number' && Number.isFinite(Math.fround(value));
    if (items.length !== count || items.some(({ index }, at) => (index ?? at) !== at)) {
      throw misconfigured(`${shown} did not answer with one embedding for each text`);
    }
    return items.map(({ embedding }) => {
      if (length && embedding.length === length && embedding.every(isNumber))
        return Float32Array.from(embedding as number[]);
      throw misconfigured(`${shown} gave an embedding that is no list of ${length || 'some'} numbers`);
    });
  }

  /** Halves what is refused, until the texts to blame stand alone. */
  async function embed(texts: string[], isProven = false): Promise<Embedding[]> {
    const result = await post(texts);
    if (typeof result !== 'string') return result;
    const probe = isProven || (await post([PLAIN_TEXT]));
    if (typeof probe === 'string') throw misconfigured(probe);
    if (texts.length === 1) return [result];
    const half = texts.length >> 1;
    return [...(await embed(texts.slice(0, half), true)), ...(await embed(texts.slice(half), true))];
  }

  const identity = JSON.stringify([url.origin + path, model, dimensions]);
  return { identity, setup: [settings, tls], batch, concurrency, embed };
}

function misconfigured(said: string): Fault {
  return new Fault('permanent', `${said}. Check the embed step's url, model and dimensions.`);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The message in an error's body. */
function wordsOf(text: string): string {
  const { error, message, detail } = Object(parsed(text));
  const words = [error?.message, error, message, detail].find((one) => typeof one === 'string');
  return (words ?? (text.startsWith('<') ? '' : text))
    .slice(0, 300)
    .replace(/\s+/g, ' ')
    .replace(/[. ]+$/, '');
}
