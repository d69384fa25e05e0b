import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { diff } from '../../engine/diff/diff.ts';
import { LocalRun } from '../../engine/diff/local-run.ts';
import { folder, jsonLines, penstock, project, run, writeFiles } from '../support/cli.ts';
import { contents } from '../support/file-sink.ts';
import { askOpenSearch, dropIndex, opensearchUrl } from '../support/opensearch.ts';
import { askSolr, dropCollection, fencesOf, uniqueName } from '../support/solr.ts';

const own = (key, value) =>
  key.startsWith('_') || value?.length === 0 ? undefined : Number.isFinite(value) ? `${value}` : value;
const sorted = (key, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : own(key, value);

/** `documents` are by id, as text. `traces` is all else that a write would change. */
const ENGINES = {
  solr: {
    place: async (collection) => ({ collection }),
    drop: dropCollection,
    vector: 'vector',
    async look(name) {
      const { collections } = await askSolr('admin/collections?action=LIST');
      const indexes = collections.filter((one) => one.startsWith(name));
      if (indexes.length === 0) return { documents: {} };
      const { docs } = (await askSolr(`${name}/select?q=*:* -_nest_path_:*&fl=*,[child]&rows=99&sort=id asc`)).response;
      const traces = [indexes, docs, await fencesOf(name), (await askSolr(`${name}/schema/fields`)).fields];
      traces.push((await askSolr(`${name}/admin/luke?numTerms=0&show=index`)).index.version);
      return { traces, documents: Object.fromEntries(docs.map((one) => [one.id, JSON.stringify(one, sorted)])) };
    },
  },
  opensearch: {
    place: async (index) => ({ index, url: await opensearchUrl() }),
    drop: dropIndex,
    vector: ['double'],
    async look(name) {
      const indexes = await askOpenSearch(`GET ${name}*`);
      if (Object.keys(indexes).length === 0) return { documents: {} };
      await askOpenSearch(`POST ${name}/_refresh`);
      const { hits } = (await askOpenSearch(`GET ${name}/_search?size=99&sort=_seq_no&version=true`)).hits;
      const documents = Object.fromEntries(hits.map(({ _id, _source }) => [_id, JSON.stringify(_source, sorted)]));
      return { traces: [indexes, hits], documents };
    },
  },
};

const figures = ({ read, delivered, filtered, rejected, sinks }) => {
  const { written, unchanged, deleted, duplicates } = sinks.search;
  return { read, delivered, filtered, rejected, written, unchanged, deleted, duplicates };
};

const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 9 }, rare);
const some = (...values) => fc.constantFrom(...values);
const id = fc.nat(7).map((n) => `p${n}`);
const deletion = fc.record({ id, op: some('D') });
const variants = fc
  .subarray(['S', 'M'])
  .chain((skus) => fc.tuple(...skus.map((sku) => fc.record({ sku: some(sku), stock: mostly(some(1), some(2)) }))));
const product = fc.record({
  id,
  name: mostly(some('Lamp'), some('Desk', null)),
  n: mostly(some(1), some(2, 'many')),
  variants: mostly(some([]), variants),
});
const odd = fc.oneof(
  some({ name: 'No id', n: 1 }),
  product.map((one) => ({ ...one, colour: 'red' })),
);
const price = fc.record({ id, price: some(1.5, 2.5, null, 'free'), name: some(undefined, undefined, 'Offer') });
const list = (record) => mostly(fc.array(record, { minLength: 5, maxLength: 12, size: 'max' }), some([]));
const maxDelete = some('100%', '100%', '20%');
const FEEDS = {
  sync: fc.record({ maxDelete, records: list(mostly(product, fc.oneof(odd, deletion))) }),
  upsert: fc.record({ maxDelete, records: list(mostly(mostly(product, odd), deletion)) }),
  rebuild: fc.record({ maxDelete, records: list(mostly(product, odd)) }),
  update: fc.record({ maxDelete, records: list(mostly(price, deletion)), missing: some('reject', 'skip', 'create') }),
};
const feed = (...modes) => some(...modes).chain((mode) => FEEDS[mode].map((one) => ({ ...one, mode })));
const withVectors = (fields, v) =>
  feed('rebuild').map((one) => ({
    ...one,
    fields,
    records: one.records.map((record) => ({ ...record, v })),
  }));
const HISTORIES = {
  sync: [feed('sync'), feed('sync'), feed('update'), feed('sync'), feed('upsert'), feed('update'), feed('sync')],
  rebuild: [
    withVectors({ n: 'long' }, [0.5, 0.25]),
    feed('update'),
    // A new index may give a field another type, and a vector another length.
    withVectors({ n: 'string' }, [0.5, 0.25, 0.75]),
    feed('rebuild'),
  ],
};

describe.each(Object.keys(ENGINES))('on %s', (kind) => {
  const engine = ENGINES[kind];

  async function compare(feeds) {
    const name = uniqueName('diff');
    onTestFinished(() => engine.drop(name));
    const host = { root: folder(), registry, store: new DiskStorage(folder()) };
    const watcher = { signal: new AbortController().signal, report() {} };
    const load = (input) =>
      new LocalRun(host, watcher).run(
        `${new Date().toISOString().replace(/[-:.Z]/g, '')}-${randomUUID().slice(-8)}`,
        input,
      );
    for (const { records, ...settings } of feeds) {
      const { mode } = settings;
      const sink = { ...(await engine.place(name)), ...settings, children: { variants: 'sku' } };
      if (mode !== 'rebuild') sink.delete = "r.op === 'D'";
      if (sink.fields) sink.fields = { ...sink.fields, v: engine.vector };
      if (mode === 'update') sink.fields = { price: 'double' };
      const source = { file: { path: `${mode}.jsonl` } };
      const pipeline = {
        source,
        units: { size: '200B' },
        rejects: { max: '100%' },
        sinks: { search: { [kind]: sink } },
      };
      writeFiles(host.root, { [`${mode}.yaml`]: pipeline, [`${mode}.jsonl`]: jsonLines(records) });
      const [before, stored] = [await engine.look(name), await contents(host.store)];

      const input = { pipeline: mode, params: {} };
      const found = await diff(host, { ...watcher, input, samples: 99 });
      expect([await engine.look(name), await contents(host.store)]).toEqual([before, stored]);

      if (found.refusals.length > 0) {
        // A refused run may have written some records, so the next is compared anew.
        await expect(load(input)).rejects.toThrow(found.refusals[0]);
        await load({ ...input, force: true });
        continue;
      }
      expect(figures(found)).toEqual(figures(await load(input)));
      const [old, now] = [before.documents, (await engine.look(name)).documents];
      const expected = {
        added: Object.keys(now).filter((key) => !old[key]),
        changed: Object.keys(now).filter((key) => old[key] && old[key] !== now[key]),
        removed: Object.keys(old).filter((key) => !now[key]),
      };
      for (const [change, ids] of Object.entries(expected)) {
        const { samples, [change]: count } = found.sinks.search;
        expect({ [change]: [count, samples[change].map((one) => one.id).sort()] }).toEqual({
          [change]: [ids.length, ids.sort()],
        });
      }
    }
  }

  test.each(Object.keys(HISTORIES))(
    'diff writes nothing, and tells what the run then does, around %s',
    async (history) => {
      const numRuns = Number(process.env.DIFF_RUNS ?? 1);
      await fc.assert(fc.asyncProperty(fc.tuple(...HISTORIES[history]), compare), {
        seed: 16,
        numRuns,
        unbiased: true,
        endOnFailure: true,
      });
    },
  );
});

test('the command shows ids and fields, says what maxDelete refuses, and leaves the source and other sinks alone', async () => {
  const collection = uniqueName('diff');
  onTestFinished(() => dropCollection(collection));
  const plot = (end) => `${'A long story. '.repeat(20)}${end}`;
  const lamp = {
    id: 'lamp',
    price: 9.5,
    plot: plot('Sad.'),
    variants: [
      { sku: 'S', stock: 1 },
      { sku: 'M', stock: 1 },
    ],
  };
  const { file, dir } = project(
    {
      params: { to: 'elsewhere' },
      source: { file: { path: 'in', archive: '../done' } },
      sinks: {
        search: {
          solr: {
            collection: '${to}',
            mode: 'sync',
            children: { variants: 'sku' },
            verify: [{ q: '*:*', atLeast: 1 }],
          },
        },
        copy: { file: { path: 'out' } },
      },
    },
    { 'in/1.jsonl': jsonLines([lamp, { id: 'desk' }, { id: 'rug' }, { id: 'cup', price: 1.5 }]) },
  );
  const args = ['-p', `to=${collection}`];
  await run(file, { args });
  const output = await contents(new DiskStorage(join(dir, 'out')));
  const edited = { ...lamp, price: undefined, plot: plot('Happy.'), variants: [{ sku: 'S', stock: 0 }] };
  writeFiles(dir, { 'in/2.jsonl': jsonLines([edited, { id: 'desk' }, { id: 'vase' }, { id: 'cup', price: 'free' }]) });

  // Nothing listens on that port.
  const env = { TEMPORAL_ADDRESS: '127.0.0.1:1' };
  const { stdout, stderr, status } = await penstock(['diff', file, ...args], { env });
  expect(status, stderr).toBe(0);
  for (const line of [
    'search: 1 to add, 1 to change, 1 to delete',
    '+ vase',
    '~ lamp',
    'price: 9.5 → (none)',
    'plot: "…tory. A long story. Sad." → "…tory. A long story. Happy."',
    'variants/S.stock: 1 → 0',
    'variants/M: {"sku":"M","stock":1} → (none)',
    '- rug',
    'Notice: The queries of sinks.search.verify were not asked',
    '! 2.jsonl, line 4: ',
    'The run would fail. sync would remove 1 of the 4 documents',
  ])
    expect(stdout).toContain(line);
  expect([existsSync(join(dir, 'in/2.jsonl')), await contents(new DiskStorage(join(dir, 'out')))]).toEqual([
    true,
    output,
  ]);

  const forced = JSON.parse((await penstock(['diff', file, '--json', '--force', ...args])).stdout);
  expect(forced.refusals).toEqual([]);
  expect(figures(forced)).toEqual(figures(await run(file, { args: [...args, '--force'] })));
});

test.each([
  [
    'a stream',
    { source: { kafka: { topic: 't' } }, sinks: { search: { solr: { collection: 'c' } } } },
    'reads a stream',
  ],
  [
    'a pipeline with no search sink',
    { source: { file: { path: 'in' } }, sinks: { out: { log: {} } } },
    'no search sink',
  ],
])('%s is refused', async (_, pipeline, reason) => {
  expect(await penstock(['diff', project(pipeline).file])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(reason),
  });
});
