import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { jsonLines, project, published, startWorker, until, writeFiles } from './cli.ts';
import { loadInto } from './search-load.ts';
import { searchRelay } from './search-relay.ts';
import { uniqueName } from './solr.ts';
import { startIngest } from './temporal.ts';

export const anyBatch = ({ documents }) => documents?.length;

/** No request that arrives late changes anything. Gives what an engine's own cases need. */
export async function fenceCases(engine) {
  const index = uniqueName('fence');
  const at = engine.at(index);
  const server = await engine.url();
  beforeAll(() => engine.create(index));
  afterAll(() => engine.drop(index));

  /** Holds back the first request that fits. */
  function holdingOne(fits, otherwise = () => undefined) {
    let held = false;
    return searchRelay(server, (request) => {
      if (held || !fits(request)) return otherwise(request);
      held = true;
      return 'hold';
    });
  }

  async function stored(id) {
    await engine.commit(index);
    return (await engine.find(index, `id:${id}`)).map(({ n_i }) => n_i);
  }

  test('an update that arrives after the next run changes nothing', async () => {
    const { url, release } = await holdingOne(anyBatch);
    const { notices } = await loadInto({ ...at, url }, [[{ id: 'next', n_i: 1 }]]);
    await loadInto(at, [[{ id: 'next', n_i: 2 }]]);
    await release();
    expect([await stored('next'), notices, await engine.fences(index)]).toEqual([[2], [], []]);
  });

  test('an update that arrives after the resend of its own run changes nothing', async () => {
    const { url, release } = await holdingOne(({ documents }) => documents?.[0]?.n_i === 1);
    const units = [[{ id: 'twice', n_i: 1 }], [{ id: 'twice', n_i: 2 }]];
    await loadInto({ ...at, url }, units, { beforePublish: release });
    expect(await stored('twice')).toEqual([2]);
  });

  test("sync's delete that arrives after the document has come back changes nothing", async () => {
    const { url, release } = await holdingOne(
      ({ path, body }) => body.includes('"delete"') || path.includes('_delete_by'),
    );
    const sync = (ids) => loadInto({ ...at, url, mode: 'sync', maxDelete: '50%' }, [ids.map((id) => ({ id, n_i: 1 }))]);
    for (const ids of [['stays', 'back'], ['stays'], ['stays', 'back']]) await sync(ids);
    expect(await release()).toHaveLength(1);
    expect(await stored('back')).toEqual([1]);
  });

  test("a stream's update that arrives after a later batch changes nothing", async () => {
    const { url, release } = await holdingOne(anyBatch);
    const records = [1, 2].map((n_i) => ({ id: 'stream', n_i }));
    await loadInto({ ...at, url }, [records], { stream: true, batch: 1, beforePublish: release });
    expect([await stored('stream'), await engine.fences(index)]).toEqual([[2], []]);
  });

  test('a run that fails shuts out what it left on its way', async () => {
    const { url, release } = await holdingOne(anyBatch, ({ documents }) => documents?.length && { status: 401 });
    await expect(loadInto({ ...at, url }, [[{ id: 'failed', n_i: 1 }]])).rejects.toThrow('401');
    await release();
    expect([await stored('failed'), await engine.fences(index)]).toEqual([[], []]);
  });

  test('a stream changes its alias after an attempt that died', async () => {
    const { url, seen } = await searchRelay(server);
    await loadInto({ ...at, url }, [[{ id: 'died' }]], { stream: true, firstAttemptDies: true });
    const [first, second] = seen.filter(anyBatch);
    const [alias] = /penstock_[^/]+/.exec(first.path);
    const closed = seen.findIndex(
      ({ path, body }) => /DELETEALIAS|"remove"/.test(path + body) && (path + body).includes(alias),
    );
    expect(closed).toBeGreaterThan(seen.indexOf(first));
    expect(closed).toBeLessThan(seen.indexOf(second));
  });

  test('a stream keeps one alias from round to round, and the next run closes it if the stream was terminated', async () => {
    let holding = false;
    const { url, seen, held, release } = await searchRelay(server, (request) => holding && anyBatch(request) && 'hold');
    const sinks = { search: { [engine.kind]: { url, ...at } }, copy: { file: { path: 'out', roll: '500ms' } } };
    const source = { file: { path: 'in', watch: { every: '100ms', quiet: '100ms' } } };
    const { name, dir } = project({ source, sinks }, { 'in/.keep': '' });
    const add = (n_i) => writeFiles(dir, { [`in/${n_i}.jsonl`]: jsonLines([{ id: 'ended', n_i }]) });
    const count = (pattern) => seen.filter(({ path, body }) => pattern.test(path + body)).length;
    const { taskQueue } = await startWorker(dir);
    const first = await startIngest(taskQueue, { pipeline: name });
    for (const round of [1, 2]) {
      add(round);
      await until(() => published(join(dir, 'out')).length >= round);
    }
    expect(count(/CREATEALIAS|_aliases.*"add"/)).toBe(1);

    holding = true;
    add(3);
    await until(() => held.length > 0);
    const firstRun = (await until(async () => (await engine.fences(index))[0])).split('_')[4];
    await first.terminate();
    holding = false;
    const second = await startIngest(taskQueue, { pipeline: name });
    // Until it is shut out, an attempt of the first run could load the next file.
    await until(async () => {
      const open = await engine.fences(index);
      return open.length > 0 && !open.some((alias) => alias.includes(firstRun));
    });
    add(4);
    await until(async () => String(await stored('ended')) === '4');
    await second.cancel();
    await second.result().catch(() => {});
    await release();
    expect([await stored('ended'), await engine.fences(index)]).toEqual([[4], []]);
  });

  return { index, holdingOne };
}
