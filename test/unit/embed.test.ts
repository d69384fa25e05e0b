import { readFileSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import * as fc from 'fast-check';
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { shortNumbers } from '../../connectors/steps/embed/float32.ts';
import { poolingOf } from '../../connectors/steps/embed/hub.ts';
import { onOneThread } from '../../connectors/steps/embed/one-thread.ts';
import { embedQuery } from '../../engine/query-vector.ts';
import { hiddenIn } from '../support/builder.ts';
import { folder, jsonLines } from '../support/cli.ts';
import { embeddingServer, vectorOf } from '../support/embeddings.ts';
import { open, previewOf } from '../support/preview.ts';

const plots = (count, from = 0) =>
  Array.from({ length: count }, (_, n) => ({ id: from + n, plot: `plot ${from + n}` }));
const step = (settings) => ({ embed: { text: 'r.plot', into: 'meaning', model: 'small', ...settings } });
const through = (records, settings) => previewOf({ steps: [step(settings)] }, { 'in/a.jsonl': jsonLines(records) });
const near = (text) => vectorOf(text).map((value) => expect.closeTo(value, 3));

beforeEach(() => {
  vi.stubEnv('PENSTOCK_STORE', folder());
  vi.stubEnv('XDG_CACHE_HOME', folder());
});

describe('embed with an endpoint', () => {
  it('sends each text once, in batches, and gives each record its own vector', async () => {
    const { url, calls, texts } = await embeddingServer();
    const feed = [...plots(70), ...plots(70)];
    const { records } = await through(feed, { url, apiKey: 'sk-1' });
    expect(calls.map(({ input }) => input.length).sort()).toEqual([32, 32, 6]);
    expect(calls[0]).toMatchObject({ path: '/v1/embeddings', model: 'small', authorization: 'Bearer sk-1' });
    expect(texts).toHaveLength(70);
    expect(records).toEqual(feed.map((film) => ({ ...film, meaning: near(film.plot) })));
  });

  it('embeds only new texts in a later run, and gives the others digit for digit', async () => {
    const { url, texts } = await embeddingServer();
    const first = await through(plots(50), { url });
    // Another machine, with another key.
    vi.stubEnv('XDG_CACHE_HOME', folder());
    const second = await through(plots(52), { url: `${url}/embeddings`, apiKey: 'new' });
    expect(texts.slice(50)).toEqual(['plot 50', 'plot 51']);
    expect(second.records.slice(0, 50)).toEqual(first.records);
  });

  it('takes no vector of another model, endpoint or length', async () => {
    const [one, other] = [await embeddingServer(), await embeddingServer()];
    for (const change of [{}, { model: 'large' }, { dimensions: 8 }, { url: other.url }]) {
      const { records } = await through(plots(1), { url: one.url, ...change });
      expect(records[0].meaning).toHaveLength(change.dimensions ?? 64);
    }
    expect([one.texts.length, other.texts.length]).toEqual([3, 1]);
  });

  it('shares a text between units that want it at once', async () => {
    const { url, texts } = await embeddingServer();
    await Promise.all([0, 20, 40].map((from) => through(plots(60, from), { url })));
    expect(texts).toHaveLength(100);
  });

  it('cuts calls by size too', async () => {
    const { url, calls } = await embeddingServer();
    const long = (size, n) => ({ plot: String(n).repeat(size) });
    await through([40_000, 40_000, 40_000, 150_000].map(long), { url, concurrency: 1 });
    expect(calls.map(({ input }) => input.length)).toEqual([2, 1, 1]);
  });

  it('gives no vector for an empty or missing text, joins a list, and rejects an object', async () => {
    const { url, texts } = await embeddingServer();
    const feed = ['', ' \n', null, [], undefined, ['a', null, 'b'], 1984, { en: 'x' }].map((plot) => ({
      plot,
      meaning: 1,
    }));
    const { records, rejects } = await through(feed, { url });
    expect(records.map(({ meaning }) => meaning)).toEqual([
      null,
      null,
      null,
      null,
      undefined,
      near('a\nb'),
      near('1984'),
    ]);
    expect(rejects).toMatchObject([{ line: 8, reason: expect.stringContaining('gave an object') }]);
    expect(texts).toEqual(['a\nb', '1984']);
  });

  it('waits as a 429 asks, and tries again after a 5xx, with only what is left', async () => {
    const refusals = [undefined, [429, {}, { 'retry-after': '1' }], [503, '<html>']];
    const { url, calls, texts } = await embeddingServer(() => refusals.shift());
    const { counts } = await through(plots(6), { url, batch: 2, concurrency: 1 });
    expect(counts).toMatchObject({ delivered: 6, rejected: 0 });
    expect(calls[2].at - calls[1].at).toBeGreaterThanOrEqual(1000);
    expect([calls.length, texts.length]).toEqual([5, 6]);
  });

  it.each([
    [400, 'maximum context length is 8192 tokens'],
    [413, 'inputs must have less than 512 tokens'],
    [500, 'input is too large to process'],
  ])('rejects only the record whose text gets a %i, under its id', async (status, message) => {
    const { url, texts } = await embeddingServer(
      (input) => input.includes('plot 7') && [status, { error: { message } }],
    );
    const { records, rejects } = await through(plots(20), { url });
    expect(records).toHaveLength(19);
    expect(rejects).toMatchObject([{ id: '7', stage: 'steps[0].embed', reason: expect.stringContaining(message) }]);
    expect(new Set(texts).size).toBe(texts.length);
  });

  it.each([
    [401, { error: { message: 'Incorrect API key: sk-h***sh' } }, /401 Unauthorized\. Check the embed step's apiKey/],
    [404, { error: { message: 'no model small for sk-hush' } }, /no model small for …\. Check .* model/],
    [400, { detail: 'Invalid model name' }, /Invalid model name\. Check .* model/],
    [429, { error: { message: 'No credit.', code: 'insufficient_quota' } }, /No credit\.$/],
    [200, '<html>', /one embedding for each text/],
    [200, { data: [1, 1].map((index) => ({ index, embedding: [1] })) }, /one embedding for each text/],
    [200, { data: [[1], [1, 2]].map((embedding) => ({ embedding })) }, /no list of 1 numbers/],
    [200, { data: [[1], [null]].map((embedding) => ({ embedding })) }, /no list of 1 numbers/],
  ])('fails the run at a %i that no text is to blame for, and shows no key', async (status, body, message) => {
    const { url } = await embeddingServer(() => [status, body]);
    const fault = await through(plots(2), { url, apiKey: 'sk-hush' }).catch((error) => error);
    expect(fault).toMatchObject({ kind: 'permanent', message: expect.stringMatching(message) });
    expect(fault.message).not.toContain('sk-h');
  });

  it('embeds a query as it does a record', async () => {
    const { url } = await embeddingServer();
    const { records } = await through(plots(1), { url });
    const sinks = { out: { log: {}, steps: [step({ url, into: 'short', dimensions: 4 })] } };
    const pipeline = await open({ source: { file: { path: 'in' } }, steps: [step({ url })], sinks });
    expect(await embedQuery(pipeline, 'plot 0', 'meaning')).toEqual(records[0].meaning);
    expect(await embedQuery(pipeline, 'plot 0', 'short')).toHaveLength(4);
    await expect(embedQuery(pipeline, 'plot 0', undefined)).rejects.toThrow('--into: meaning or short');
  });

  it('has its key hidden by the console', () => {
    expect(hiddenIn({ steps: [step({ url: 'https://h/v1?key=one', apiKey: 'two' })] })).toEqual(['one', 'two']);
  });
});

describe('embed with a local model', () => {
  it('needs a runtime that no installation of Penstock brings, and names it', async () => {
    const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
    expect(packages[''].peerDependenciesMeta).toMatchObject({ '@huggingface/transformers': { optional: true } });
    expect(Object.keys(packages).filter((path) => /huggingface|onnx/.test(path))).toEqual([]);
    await expect(through(plots(1), { model: 'Xenova/all-MiniLM-L6-v2' })).rejects.toMatchObject({
      kind: 'pipeline',
      message: expect.stringContaining('npm install --ignore-scripts @huggingface/transformers'),
    });
  });

  it('refuses a folder that holds no model, and the settings of an endpoint', async () => {
    await expect(through(plots(1), { model: './in' })).rejects.toThrow('nor a folder with onnx/model.onnx');
    await expect(through(plots(1), { apiKey: 'k' })).rejects.toThrow('Set url too');
  });

  it('pools as the model says, or the one that it was converted from', async () => {
    const says = (config) => poolingOf(folder(config && { '1_Pooling/config.json': config }), undefined, {});
    expect(await says({ pooling_mode_cls_token: true, pooling_mode_mean_tokens: false })).toBe('cls');
    expect(await says({ pooling_mode: 'lasttoken' })).toBe('last');
    expect(await says(undefined)).toBe('mean');
    await expect(says({ pooling_mode_weightedmean_tokens: true })).rejects.toThrow('Set pooling');

    const hub = { remoteHost: 'https://hub.test/', cacheDir: folder({ 'onnx/bge/config.json': {} }) };
    const original = 'https://hub.test/maker/bge/resolve/main/1_Pooling/config.json';
    const asked = vi.spyOn(globalThis, 'fetch');
    onTestFinished(() => asked.mockRestore());
    asked.mockImplementation(async (url) =>
      Response.json({ pooling_mode: 'cls' }, { status: url === original ? 200 : 404 }),
    );
    for (let load = 0; load < 2; load++) expect(await poolingOf('onnx/bge', 'maker/bge', hub)).toBe('cls');
    expect(asked).toHaveBeenCalledTimes(2);
  });
});

it('one thread serves all, and another takes over its open calls when it dies', async () => {
  const module = new URL('../../connectors/steps/embed/one-thread.ts', import.meta.url);
  const code = `import { onOneThread } from '${module}'; import { parentPort } from 'node:worker_threads';
    const serve = async (input) => { parentPort.postMessage(input); return input === 'hang' ? new Promise(() => {}) : 'first'; };
    onOneThread('who', () => serve)('hang');`;
  const first = new Worker(new URL(`data:text/javascript,${encodeURIComponent(code)}`));
  const heard = () => new Promise((resolve) => first.once('message', resolve));
  await heard();
  const ask = onOneThread('who', () => async () => 'second');
  expect((await Promise.all([ask('now'), heard()]))[0]).toBe('first');
  const [hanging] = [ask('hang'), await heard()];
  await first.terminate();
  expect(await hanging).toBe('second');
});

it("a vector's numbers have the fewest digits that give back its 32-bit floats", () => {
  const fewest = (value) =>
    [1, 2, 3, 4, 5, 6, 7, 8, 9].find((digits) => Math.fround(value.toPrecision(digits)) === value);
  const usual = fc.integer({ min: -1e9, max: 1e9 }).map((n) => Math.fround(n / 1e9));
  const any = fc.float({ noNaN: true, noDefaultInfinity: true }).filter((value) => Math.abs(value) > 1e-37);
  return fc.assert(
    fc.property(fc.oneof(usual, any), (value) => {
      const [short] = shortNumbers(Float32Array.of(value));
      expect(Math.fround(short)).toBe(value);
      expect(Number(short.toPrecision(fewest(value)))).toBe(short);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
