import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { folder, jsonLines, parseLines, published, startWorker, until, writeFiles } from './cli.ts';
import { searchRelay } from './search-relay.ts';
import { uniqueName } from './solr.ts';
import { startIngest } from './temporal.ts';

/** A replayed record takes the place that it had in the source. */
export function replayCases(engine, shards = 1) {
  const index = uniqueName('replay');
  beforeAll(() => engine.create(index, shards, { price_i: 'int' }));
  afterAll(() => engine.drop(index));

  /** A pipeline whose step fails on a price that is no number, unless `mend` has given it one. Its ids are its own. */
  async function shop({ watch = undefined, idInStep = false, url = undefined } = {}) {
    const [name, dir, store] = [uniqueName('shop'), folder({ 'in/.keep': '' }), folder()];
    const { taskQueue } = await startWorker(dir, { env: { PENSTOCK_STORE: store }, args: ['--threads', '1'] });
    const mend = (prices) => {
      const set = { price_i: `num(${JSON.stringify(prices)}[r.price] ?? r.price)` };
      const key = `'${name}' + r.sku`;
      const pipeline = {
        params: { day: '1' },
        source: { file: { path: 'in', watch } },
        id: idInStep ? 'r.id' : key,
        steps: [{ set }, { map: { price_i: 'r.price_i', ...(idInStep ? { id: key } : { sku: 'r.sku' }) } }],
        rejects: { max: '100%' },
        sinks: {
          search: { [engine.kind]: { ...engine.at(index), url }, steps: [{ drop: ['sku'] }] },
          ...(watch && { copy: { file: { path: 'out', roll: '300ms' } } }),
        },
      };
      writeFiles(dir, { [`${name}.yaml`]: pipeline });
    };
    mend({});
    const feed = (rows, file = 'feed') =>
      writeFiles(dir, {
        [`in/${file}.jsonl`]: jsonLines(rows.map((row) => row.split(',')).map(([sku, price]) => ({ sku, price }))),
      });
    const start = (input) => startIngest(taskQueue, { pipeline: name, ...input });
    const rejectFiles = (run) => globSync(`history/*/${run}/rejects/*`, { cwd: store, absolute: true });
    return {
      ...{ dir, store, feed, start, mend, rejectFiles },
      async load(rows, input = {}) {
        feed(rows);
        return (await start(input)).result();
      },
      async replay(prices, replay = true) {
        mend(prices);
        return (await start({ replay })).result();
      },
      reasons: ({ run }) =>
        rejectFiles(run).flatMap((file) => parseLines(readFileSync(file, 'utf8')).map(({ reason }) => reason)),
      async prices() {
        const documents = await engine.find(index, `id:${name}*`);
        return Object.fromEntries(documents.map(({ id, price_i }) => [id.slice(name.length), price_i]));
      },
    };
  }

  const MAY_BE_NEWER = expect.stringContaining('may be newer than this record');

  test('a replay replaces an earlier record with its id and no later one, even if only the replay finds the id', async () => {
    const { load, replay, prices } = await shop({ idInStep: true });
    await load(['later,bad', 'earlier,100', 'later,250', 'earlier,bad', 'both,bad', 'both,worse', 'new,bad']);
    const report = await replay({ bad: 1, worse: 2 });
    expect(await prices()).toEqual({ later: 250, earlier: 1, both: 2, new: 1 });
    expect(report).toMatchObject({
      ...{ read: 5, delivered: 5, rejected: 0, sinks: { search: { written: 4, duplicates: 2 } } },
      notices: [expect.stringMatching(/^1 replayed records were not written/)],
    });
  });

  test("a replay of a replay's rejects keeps the source's order, also after a replay that failed", async () => {
    let failing = false;
    const { url } = await searchRelay(await engine.url(), ({ path, body }) =>
      failing && path.includes('_resend/') && body.length > 2 ? { status: 401 } : undefined,
    );
    const { load, replay, prices } = await shop({ url });
    await load(['a,worse', 'a,bad', 'b,bad', 'b,worse', 'c,worse', 'c,250', 'd,bad', 'd,bad']);
    failing = true;
    await expect(replay({ bad: 7 })).rejects.toThrow();
    failing = false;
    expect(await replay({ bad: 1 })).toMatchObject({ delivered: 4, rejected: 3 });
    expect(await replay({ worse: 2 })).toMatchObject({
      delivered: 3,
      sinks: { search: { written: 1, duplicates: 2 } },
    });
    expect(await prices()).toEqual({ a: 1, b: 2, c: 250, d: 1 });
  });

  test('a record whose document has been written since its run stays a reject, unless the index holds just that', async () => {
    const { load, replay, prices, reasons } = await shop({ url: await engine.url() });
    const { run } = await load(['a,bad', 'same,bad', 'b,100', 'b,bad']);
    await load(['a,300', 'same,1'], { params: { day: '2' } });
    const report = await replay({ bad: 1 }, run);
    expect(await prices()).toEqual({ a: 300, same: 1, b: 1 });
    expect(report).toMatchObject({ delivered: 2, rejected: 1, sinks: { search: { written: 1, unchanged: 1 } } });
    expect(reasons(report)).toEqual([MAY_BE_NEWER]);
  });

  test('a reject that was stored with no place or notes is written only where the index has no document', async () => {
    const { load, replay, prices, reasons, rejectFiles, store } = await shop();
    const { run } = await load(['a,bad', 'a,250', 'new,bad', 'new,worse']);
    for (const file of rejectFiles(run))
      writeFileSync(file, jsonLines(parseLines(readFileSync(file, 'utf8')).map(({ place, ...rest }) => rest)));
    for (const kept of globSync('history/*/*/sinks/**', { cwd: store, absolute: true })) rmSync(kept);
    expect(reasons(await replay({ bad: 1, worse: 2 }))).toEqual([MAY_BE_NEWER]);
    expect(await prices()).toEqual({ a: 250, new: 2 });
  });

  test("a stream's rejects replace earlier records and no later ones, of their own round or another", async () => {
    const { dir, feed, start, replay, prices } = await shop({ watch: { every: '100ms', quiet: '100ms' } });
    const stream = await start();
    onTestFinished(() => stream.terminate().catch(() => {}));
    const rounds = [
      ['before,100', 'end,0'],
      ['before,bad', 'after,bad', 'just before,100', 'just before,bad', 'just after,bad', 'just after,250', 'end,1'],
      ['after,250', 'alone,100', 'end,2'],
    ];
    for (const [at, rows] of rounds.entries()) {
      feed(rows, at);
      await until(() => published(join(dir, 'out')).some(({ sku, price_i }) => sku === 'end' && price_i === at));
    }
    feed(['alone,bad'], rounds.length);
    await until(async () => (await stream.query('progress')).rejected === 5);
    await stream.cancel();
    await expect(stream.result()).rejects.toThrow();
    expect(await replay({ bad: 1 })).toMatchObject({ delivered: 5, sinks: { search: { written: 3, duplicates: 2 } } });
    expect(await prices()).toEqual({ before: 1, after: 250, 'just before': 1, 'just after': 250, alone: 1, end: 2 });
  });
}
