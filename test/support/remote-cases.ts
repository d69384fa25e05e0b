// What a `file` source and a lookup do on every kind of server. `newFolder` gives the URL of a folder not yet made.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { sources } from '../../connectors/sources/index.ts';
import { openStorage } from '../../connectors/storage/index.ts';
import { readAll } from '../../core/storage.ts';
import { check } from '../../engine/check.ts';
import { readFile } from '../../engine/reading/files.ts';
import { proposePipeline } from '../../engine/sampling/propose.ts';
import { sourceContract, streamContract } from '../../testing/index.ts';
import { folder, jsonLines, launch, project, published, run, until } from './cli.ts';
import { contents, DAWDLE, numbered } from './file-sink.ts';
import { finiteRuns } from './finite-runs.ts';
import { newReading, newSource, Rig } from './follow-rig.ts';
import { newScope } from './http-scope.ts';
import { open, previewOf } from './preview.ts';
import { checkpoints, historiesOf, openRun, textsIn } from './temporal.ts';
import { zipOf } from './zip.ts';

const row = (id) => `id\n${id}\n`;

async function filled(url, files = {}) {
  const storage = await openStorage(url);
  async function put(more) {
    for (const [key, content] of Object.entries(more)) await storage.write(key, Buffer.from(content));
  }
  await put(files);
  return { url, storage, put, names: async () => Object.keys(await contents(storage)) };
}

async function idsAt(path, sinks = { out: { log: {} } }) {
  return (await previewOf({ source: { file: { path } }, sinks })).records.map(({ id }) => id);
}

export function remoteSourceCases(newFolder): void {
  const feed = (settings) => async () => {
    const { url, put } = await filled(newFolder());
    const add = (records) => put({ [`part-${records[0].n}.jsonl`]: jsonLines(records) });
    return { settings: { path: url, ...settings }, add };
  };
  sourceContract(test, sources.file, feed({}));
  streamContract(test, sources.file, feed({ watch: { every: '20ms', quiet: '0' } }), { size: 4000 });

  describe('a source on the server', () => {
    test('is a file, a folder or a glob, with neither hidden files nor its own output', async () => {
      const names = ['p10.csv', 'p2.csv', 'q [1].csv', 'x/y/p3.csv', '.h/p4.csv', 'out/part-0123456789-000000.jsonl'];
      const { url } = await filled(newFolder(), Object.fromEntries(names.map((name, at) => [name, row(at)])));
      expect(await idsAt(url, { out: { file: { path: `${url}/out` } } })).toEqual(['1', '0', '2', '3']);
      const globs = ['p*.csv', 'p?.csv', '**/p?.csv', '{p2,x/y/p3}.csv', 'q [1].csv', 'x/'];
      const found = await Promise.all(globs.map((glob) => idsAt(`${url}/${glob}`)));
      expect(found.map(String)).toEqual(['1,0', '1', '1,3', '1,3', '2', '3']);
      for (const wrong of ['*.xml', 'nowhere/*.csv', 'p.csv'])
        await expect(idsAt(`${url}/${wrong}`)).rejects.toThrow(/^No file matches \w+:\/\//);
      await expect(idsAt(url, { out: { file: { path: url } } })).rejects.toThrow('would come back as input');
    });

    test("serves init, check and a lookup's table", async () => {
      const { url } = await filled(newFolder(), { 'in/goods.csv': row(7), 'names.csv': 'id,name\n7,seven\n' });
      const { name, text } = await proposePipeline(`${url}/in/goods*.csv`, { directory: folder() }, registry);
      expect([name, (await previewOf(text)).records]).toEqual(['goods', [{ id: '7' }]]);
      const lookup = { table: `${url}/names.csv`, key: 'id', match: 'r.id', set: { name: 'row.name' } };
      const pipeline = { source: { file: { path: `${url}/in` } }, steps: [{ lookup }], sinks: { out: { log: {} } } };
      expect((await previewOf(pipeline)).records).toEqual([{ id: '7', name: 'seven' }]);
      expect((await check(await open(pipeline)))[0]).toEqual({ part: 'source', ok: true, lines: ['1 file(s) found'] });
    });

    test('gives no byte of a later version, and asks the server little', async () => {
      const size = 24_000_000;
      const zip = await zipOf(Object.fromEntries(numbered(0, 300).map(({ n }) => [`${n}.txt.sha1`, 'x'])));
      const { url, put } = await filled(newFolder(), { 'a.csv': Buffer.alloc(size, 'a'), 'b.zip': zip });
      const source = await newSource('file', { path: url });
      const [file, archive] = (await source.fetch({ wrote: () => false }, { report() {} })).files;
      const [stat, read] = [vi.spyOn(source.storage, 'stat'), vi.spyOn(source.storage, 'read')];
      await Array.fromAsync(newReading(newScope(), undefined, source.storage).file(archive));
      expect(read.mock.calls.length).toBeLessThan(10);
      stat.mockClear();
      expect((await readAll(readFile({ remote: source.storage }, file))).length).toBe(size);
      expect(stat.mock.calls.length).toBeLessThan(10);

      const chunks = [];
      async function readOn(start) {
        for await (const chunk of readFile({ remote: source.storage }, file, start)) {
          if (chunks.push(chunk) === 1) await put({ 'a.csv': Buffer.alloc(size, 'b') });
        }
      }
      await expect(readOn(0).then(() => readOn(size / 2))).rejects.toThrow('a.csv changed during the run');
      expect(chunks.some((chunk) => chunk.includes('b'))).toBe(false);
    });

    test('takes each file that has its marker once, and archives it only after a publication', async () => {
      const files = { 'a.csv': row('a'), 'a.done': '', 'x/b.csv': row('b'), 'done/a.csv': row('older') };
      const { url, put, names } = await filled(newFolder(), files);
      const next = finiteRuns({ path: url, done: '.done', only: 'new', archive: 'done/' });
      expect(await next({ until: 'publish' })).toEqual(['a']);
      expect(await names()).toEqual(Object.keys(files).sort());
      await put({ 'x/.done': '' });
      expect(await next()).toEqual(['b']);
      const renamed = expect.stringMatching(/^done\/a\..+\.csv$/);
      expect(await names()).toHaveLength(5);
      expect(await names()).toEqual(
        expect.arrayContaining([renamed, 'done/a.csv', 'done/a.done', 'done/x/b.csv', 'x/.done']),
      );
    });

    test('is watched, and each file goes to the archive', async () => {
      const { url, put, names } = await filled(newFolder(), { 'in/a.csv': row('a') });
      const rig = await Rig.start('file', {
        path: `${url}/in`,
        watch: { every: '20ms', quiet: '0' },
        archive: `${url}/old`,
      });
      await put({ 'in/b.csv': row('b') });
      await until(async () => String(await names()) === 'old/a.csv,old/b.csv');
      expect(rig.values()).toEqual(['a', 'b']);
    });
  });
}

/** `secret` is what the worker logs in with, and `access` the settings that hold it. */
export async function killedRuns(folderUrl, { env, secret, access = {} }) {
  const records = numbered(0, 12_000, (n) => ({ k: n % 4, text: 'x'.repeat(400) }));
  const files = { 'in/large.jsonl': jsonLines(records), 'names.csv': 'k,name\n0,none\n1,one\n2,two\n' };
  const { url, storage, put } = await filled(folderUrl, files);
  const lookup = { table: `${url}/names.csv`, ...access, key: 'k', match: 'r.k', set: { name: 'row.name' } };
  const { name, dir, file } = project(
    {
      source: { file: { path: `${url}/in/*.jsonl`, ...access, archive: 'done/' } },
      steps: [{ lookup }, DAWDLE, { set: { pid: 'process.pid' } }],
      units: { size: '3MB' },
      sinks: { out: { file: { path: 'out' } } },
    },
    { stall: '' },
  );
  const [store, stall] = [join(dir, 'store'), join(dir, 'stall')];
  const start = (more) => launch(['run', file], { env: { ...env, PENSTOCK_STORE: store, ...more } });
  const sourceFiles = async () => (await Array.fromAsync(storage.list('in'))).map(({ key }) => key);

  const first = start({ DAWDLE_MS: '100' });
  const handle = await openRun(name);
  await until(async () => (await checkpoints(handle)).filter(({ counts }) => counts.read > 0).length === 2);
  await first.kill();
  await put({ 'names.csv': 'k,name\n3,too late\n' });
  const hook = `--import=${join(import.meta.dirname, 'stalled-moves.js')}`;
  const second = start({ STALL_MOVES: stall, NODE_OPTIONS: hook });
  await until(() => readFileSync(stall, 'utf8') === 'stalled');
  await second.kill();
  expect(await sourceFiles()).toEqual(['in/large.jsonl']);
  const stored = Object.values(await contents(await openStorage(store)));

  const options = { env: { ...env, PENSTOCK_STORE: store } };
  const report = await run(file, options);
  expect(report).toMatchObject({ read: 12_000, delivered: 12_000, misses: { 'steps[0].lookup': 3000 } });
  const output = published(join(dir, 'out'));
  expect(output.map(({ pid, ...record }) => record)).toEqual(
    records.map((one) => ({ ...one, name: ['none', 'one', 'two'][one.k] })),
  );
  // Each of the two ranges was begun by the first worker and ended by the second.
  const turns = output.filter(({ pid }, at) => pid !== output[at - 1]?.pid).map(({ pid }) => pid);
  expect(turns).toEqual([first, second, first, second].map(({ child }) => child.pid));
  expect(await sourceFiles()).toEqual(['in/done/large.jsonl']);
  const texts = [...stored, ...textsIn(await historiesOf(handle.workflowId)), JSON.stringify(report)];
  expect(texts.filter((text) => text.includes(secret))).toEqual([]);
}
