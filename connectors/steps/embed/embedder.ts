import { hash } from 'node:crypto';
import type { Context } from '../../../core/connector.ts';
import { Cache, cacheLimit } from './cache/cache.ts';
import { KEY_BYTES } from './cache/segment.ts';
import { endpoint } from './endpoint.ts';
import { localModel } from './local.ts';
import type { Embedding, Model } from './model.ts';
import { onOneThread } from './one-thread.ts';
import type { ModelSettings } from './settings.ts';

/** A token is a byte at least, and OpenAI takes 300,000 in a call. A longer text goes alone. */
const CALL_BYTES = 100_000;

interface Request {
  texts: string[];
  /** When the run that asks began. */
  startedAt: string;
}

interface Text {
  text: string;
  key: string;
  result: PromiseWithResolvers<Embedding>;
}

/** One thread does a worker's embedding, so that units share a model, its calls and each text's result. */
export async function openEmbedder(
  settings: ModelSettings,
  context: Context,
): Promise<{ busyAt: number; embed(request: Request): Promise<Embedding[]> }> {
  const model = await (settings.url === undefined ? localModel(settings, context) : endpoint(settings, context));
  const store = await context.storage(context.outputs().store as string);
  const [limit, { localCache }] = [cacheLimit(), context];
  const name = hash('sha256', JSON.stringify([model.identity, model.setup, store.url, limit, localCache]));
  const embed = onOneThread(name, () => {
    const embedder = new Embedder(model, new Cache(store, limit, localCache));
    return (request: Request) => embedder.embed(request);
  });
  return { busyAt: model.batch * model.concurrency, embed };
}

/** Asks the model only for what neither the cache has nor another request is getting. */
class Embedder {
  private readonly model: Model;
  private readonly cache: Cache;
  private readonly underWay = new Map<string, Promise<Embedding>>();
  /** A call goes behind the last one of a lane, and the lanes take turns. */
  private readonly lanes: Promise<unknown>[];
  private calls = 0;

  constructor(model: Model, cache: Cache) {
    this.model = model;
    this.cache = cache;
    this.lanes = Array.from({ length: model.concurrency }, () => Promise.resolve());
  }

  async embed({ texts, startedAt }: Request): Promise<Embedding[]> {
    const own: Text[] = [];
    const results = texts.map((text) => {
      const key = hash('sha256', `${this.model.identity}\n${text}`).slice(0, 2 * KEY_BYTES);
      return this.underWay.getOrInsertComputed(key, () => {
        const result = Promise.withResolvers<Embedding>();
        own.push({ text, key, result });
        return result.promise;
      });
    });
    // A retry must not begin while this try's calls go on.
    await Promise.all([Promise.allSettled(results), this.settle(own, Date.parse(startedAt))]);
    return Promise.all(results);
  }

  private async settle(texts: Text[], startedAt: number): Promise<void> {
    let failure: unknown;
    try {
      const keys = texts.map(({ key }) => key);
      const found = await this.cache.find(keys, startedAt);
      for (const { key, result } of texts) if (found.has(key)) result.resolve(found.get(key) as Embedding);
      const missing = texts.filter(({ key }) => !found.has(key));
      const call = async (some: Text[]): Promise<void> => {
        if (failure !== undefined) return;
        await this.call(some, startedAt).catch((error: unknown) => {
          failure ??= error;
        });
      };
      await Promise.all(inCalls(missing, this.model.batch).map((some) => this.queued(() => call(some))));
    } catch (error) {
      failure = error;
    }
    for (const { key, result } of texts) {
      result.reject(failure);
      this.underWay.delete(key);
    }
  }

  private queued(call: () => Promise<void>): Promise<unknown> {
    const lane = this.calls++ % this.lanes.length;
    this.lanes[lane] = (this.lanes[lane] as Promise<unknown>).then(call);
    return this.lanes[lane];
  }

  /** No vector is given out before the store has it, so whatever reached a sink is what a retry gets. */
  private async call(texts: Text[], startedAt: number): Promise<void> {
    const embeddings = await this.model.embed(texts.map(({ text }) => text));
    const vectors = texts.flatMap(({ key }, at) => {
      const vector = embeddings[at] as Embedding;
      return typeof vector === 'string' ? [] : [{ key, vector }];
    });
    await this.cache.add(vectors, startedAt);
    for (const [at, { result }] of texts.entries()) result.resolve(embeddings[at] as Embedding);
  }
}

function inCalls(texts: Text[], most: number): Text[][] {
  const calls: Text[][] = [];
  let bytes = 0;
  for (const one of texts) {
    const [last, size] = [calls.at(-1), Buffer.byteLength(one.text)];
    const fits = last !== undefined && last.length < most && bytes + size <= CALL_BYTES;
    if (fits) last.push(one);
    else calls.push([one]);
    bytes = fits ? bytes + size : size;
  }
  return calls;
}
