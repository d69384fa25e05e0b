import { hash } from 'node:crypto';
import { readdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { Cache } from '../../connectors/steps/embed/cache/cache.ts';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { Fault } from '../../core/faults.ts';
import { folder } from '../support/cli.ts';
import { vectorOf } from '../support/embeddings.ts';

const ENTRY_BYTES = 24 + 4 + 4 * 384;
const keysOf = (name, count) => Array.from({ length: count }, (_, n) => hash('md5', name + n));
const vectorFor = (key) => Float32Array.from(vectorOf(key, 384));
let startedAt = Date.now();

/** A store with room for so many vectors. Each `worker` is on a machine of its own. */
function storeFor(vectors) {
  const store = new DiskStorage(folder());
  const files = () => readdirSync(join(store.url, 'embeddings')).map((name) => join(store.url, 'embeddings', name));
  const bytes = () => files().reduce((sum, path) => sum + statSync(path).size, 0);
  return { store, files, bytes, worker: () => new Cache(store, vectors * ENTRY_BYTES, folder()) };
}

/** One run over the keys. Gives how many it had to embed. */
async function run(cache, keys, batch = 50) {
  const own = ++startedAt;
  let embedded = 0;
  for (let at = 0; at < keys.length; at += batch) {
    const some = keys.slice(at, at + batch);
    const found = await cache.find(some, own);
    for (const [key, vector] of found)
      expect(Buffer.compare(...[vector, vectorFor(key)].map(({ buffer }) => Buffer.from(buffer)))).toBe(0);
    const missing = some.filter((key) => !found.has(key));
    await cache.add(
      missing.map((key) => ({ key, vector: vectorFor(key) })),
      own,
    );
    embedded += missing.length;
  }
  return embedded;
}

it('keeps texts that come one at a time in few files, which another worker reads', async () => {
  const { worker, files } = storeFor(100_000);
  const keys = keysOf('a', 270);
  await run(worker(), keys, 1);
  expect(files().length).toBeLessThan(32);
  expect(await run(worker(), keys.toReversed())).toBe(0);
});

it('loses nothing while workers write and merge at once', async () => {
  const { worker, bytes } = storeFor(5000);
  const feeds = ['a', 'b', 'c'].map((name) => keysOf(name, 300));
  await Promise.all(feeds.map((keys) => run(worker(), keys, 5)));
  expect(await run(worker(), feeds.flat())).toBe(0);
  expect(bytes()).toBeLessThan(2 * 900 * ENTRY_BYTES);
});

it('makes room by forgetting what has gone unused the longest, on any worker', async () => {
  const { worker, bytes } = storeFor(1000);
  const [old, fresh] = [keysOf('old', 800), keysOf('fresh', 400)];
  const inUse = old.filter((_, at) => at % 2 === 0);
  await run(worker(), old);
  await run(worker(), inUse);
  await run(worker(), fresh);
  expect(bytes()).toBeLessThanOrEqual(1000 * ENTRY_BYTES);
  expect(await run(worker(), [...inUse, ...fresh])).toBe(0);
});

it('still holds most of a feed that is a little too large', async () => {
  const { worker, bytes } = storeFor(1000);
  const [cache, keys] = [worker(), keysOf('a', 1100)];
  await run(cache, keys);
  for (let again = 0; again < 3; again++) expect(await run(cache, keys)).toBeLessThan(250);
  expect(bytes()).toBeLessThanOrEqual(1000 * ENTRY_BYTES);
});

it('does not grow with the runs that only use it', async () => {
  const { worker, bytes } = storeFor(100_000);
  const [cache, keys] = [worker(), keysOf('a', 50)];
  for (let again = 0; again < 40; again++) await run(cache, keys);
  expect(bytes()).toBeLessThanOrEqual(50 * (ENTRY_BYTES + 2 * 24));
});

it.each([
  ['cut short', (path) => truncateSync(path, 100)],
  ['overwritten', (path) => writeFileSync(path, Buffer.alloc(statSync(path).size - 50 * 24, 7), { flag: 'r+' })],
  ['deleted', (path) => rmSync(path)],
])('gives no wrong vector from a file that is %s, and mends itself', async (_, damage) => {
  const { worker, files } = storeFor(1000);
  const [cache, keys] = [worker(), keysOf('a', 50)];
  await run(cache, keys);
  damage(files()[0]);
  expect(await run(cache, keys)).toBeGreaterThan(45);
  expect([await run(cache, keys), await run(worker(), keys)]).toEqual([0, 0]);
});

it('holds on to vectors that the store could not take, until it can', async () => {
  const { worker, store } = storeFor(1000);
  const [cache, keys] = [worker(), keysOf('a', 10)];
  vi.spyOn(store, 'write').mockRejectedValueOnce(new Fault('transient', 'The disk is full.'));
  await expect(run(cache, keys)).rejects.toThrow('full');
  expect([await run(cache, keys), await run(worker(), keys)]).toEqual([0, 0]);
});
