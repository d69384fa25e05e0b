import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Ajv } from 'ajv';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { registry } from '../../connectors/registry.ts';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { LIMITS } from '../../core/limits.ts';
import { check } from '../../engine/check.ts';
import { harmless } from '../../engine/diff/harmless.ts';
import { LocalRun, newRunId } from '../../engine/diff/local-run.ts';
import { inPackage } from '../../engine/installation.ts';
import { bundle } from '../../engine/pipeline/bundle.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { inspectHere } from '../../engine/pipeline/inspect.ts';
import { snapshot } from '../../engine/pipeline/pin.ts';
import { runTests } from '../../engine/tests/run.ts';
import { hiddenIn } from '../support/builder.ts';
import { folder, writeFiles } from '../support/cli.ts';
import { pluginFiles, pluginPipeline } from '../support/manual-plugin.ts';
import { open, previewOf } from '../support/preview.ts';

afterEach(() => void vi.unstubAllEnvs());

const IMPORTS = "import { defineFormat, defineSink, defineSource, defineStep, Fault, z } from 'penstock';";
const plugin = (exported, before = '') => ({ 'p.ts': `${IMPORTS}\n${before}\nexport default ${exported};` });
const STEP = 'defineStep({ apply: (record) => record })';
const usual = { plugins: ['./p.ts'], source: { file: { path: 'in.jsonl' } }, sinks: { out: { log: {} } } };
const fileOf = (pipeline, directory) => ({
  name: 'test.yaml',
  text: JSON.stringify({ ...usual, ...pipeline }),
  directory,
});
const through = (pipeline, files) => previewOf({ ...usual, ...pipeline }, { 'in.jsonl': '{"id":1}\n', ...files });

/** A whole run in this process. */
function runOf(pipeline, files, connectors = registry) {
  const root = folder({ ...files, 'test.yaml': { ...usual, ...pipeline } });
  const host = { root, registry: connectors, store: new DiskStorage(folder()) };
  const watcher = { signal: new AbortController().signal, report() {} };
  return new LocalRun(host, watcher).run(newRunId(), { pipeline: 'test' });
}

describe('a plug-in that cannot be used is a mistake in the file, at its line', () => {
  test.each([
    [{}, 'there is no file'],
    [{ 'p.ts': 'export default {' }, 'p.ts:1:16'],
    [{ 'p.ts': 'throw new Error("no licence")' }, './p.ts cannot be loaded: no licence'],
    [{ 'p.ts': 'export const sources = {}' }, './p.ts exports no connectors. Write: export default'],
    [{ 'p.ts': 'export default { sink: {} }' }, /unknown key "sink".*"sinks"/],
    [
      { 'p.ts': 'export default { steps: { a: { apply() {} } } }' },
      'steps.a of ./p.ts is no connector. Make it with defineStep()',
    ],
    [{ 'p.ts': 'export default { steps: { a: { create() {}, schema: {} } } }' }, 'needs a schema of zod 4'],
    [{ 'p.ts': 'export default { sinks: { when: {} } }' }, 'sinks.when of ./p.ts cannot have that name'],
    [{ 'p.ts': 'export default { sinks: { constructor: {} } }' }, 'cannot have that name'],
    [plugin(`{ steps: ${STEP} }`), 'must give each connector a name'],
    [plugin(`{ steps: { map: ${STEP} } }`), './p.ts adds steps.map, which Penstock has already'],
    [plugin('{ sinks: { a: defineSink({ write() {} }) } }'), 'defineSink needs a function send'],
    [plugin('{ sinks: { a: defineSink({ send() {}, batch: 0 }) } }'), 'batch of defineSink must be a whole number'],
    [plugin('{ steps: { a: defineStep({ apply() {}, schema: z.string().default("a") }) } }'), 'default for its whole'],
  ])('case %#', async (files, message) => {
    const fault = await open(usual, files).catch((error) => error);
    expect(fault).toMatchObject({
      kind: 'pipeline',
      message: expect.stringMatching(/^test.yaml:1:\d+.*plugins\[0\]/s),
    });
    expect(fault.message).toMatch(message);
  });

  test('a package that is not installed, a name that two add, and a connector in the wrong place', async () => {
    const adds = plugin(`{ steps: { a: ${STEP} }, sinks: { a: ${STEP} } }`);
    await expect(open({ ...usual, plugins: ['acme'] })).rejects.toThrow('there is no package acme for');
    const both = open({ ...usual, plugins: ['./p.ts', 'q.ts'] }, { ...adds, 'q.ts': adds['p.ts'] });
    await expect(both).rejects.toThrow('q.ts adds steps.a, which ./p.ts has already');
    await expect(open({ ...usual, sinks: { out: { a: {} } } }, adds)).rejects.toThrow('does not make one of the sinks');
  });

  test('one that waits, spins or exits as it loads, and one that throws a secret', async () => {
    for (const code of ['await new Promise(() => {})', 'for (;;);', 'await 0; for (;;);']) {
      using _ = vi.spyOn(LIMITS, 'pluginLoadMs', 'get').mockReturnValue(250);
      await expect(open(usual, { 'p.ts': code })).rejects.toThrow('./p.ts did not end within');
    }
    await expect(open(usual, { 'p.ts': 'process.exit(3)' })).rejects.toThrow('ended its thread, with status 3');
    vi.stubEnv('ACME', 'open sesame');
    await expect(open(usual, { 'p.ts': 'throw new Error(process.env.ACME)' })).rejects.toThrow('loaded: ${env.ACME}');
  });
});

describe('dependencies', () => {
  function installed(files, ...names) {
    const dir = folder(files);
    for (const name of names) {
      mkdirSync(dirname(join(dir, 'node_modules', name)), { recursive: true });
      symlinkSync(inPackage(`node_modules/${name}`), join(dir, 'node_modules', name));
    }
    return dir;
  }

  test('a package brings its own zod, a native library, and a file that it reads from beside itself', async () => {
    const code = `const { z } = require('zod'), { crc32 } = require('@node-rs/crc32'), { defineStep } = require('penstock');
      const tag = require('node:fs').readFileSync(__dirname + '/tag.txt', 'utf8');
      const schema = z.object({ times: z.number().describe('How often.') });
      module.exports = { steps: { sum: defineStep({ schema, apply: (_, { times }) => ({ tag, sum: crc32('a') * times }) }) } };`;
    const files = {
      'node_modules/acme/index.js': code,
      'node_modules/acme/tag.txt': 'tagged',
      'node_modules/acme/package.json': {},
    };
    const tests = [{ name: 'sums', input: [{}], expect: { out: [{ tag: 'tagged', sum: 2 * 3904355907 }] } }];
    const dir = installed(files, 'zod', '@node-rs/crc32');
    const file = fileOf({ plugins: ['acme'], steps: [{ sum: { times: 2 } }], tests }, dir);
    expect(await runTests(file, registry)).toMatchObject([{ status: 'passed' }]);
    const { schema } = await inspectHere(file, registry);
    expect(schema.properties.steps.items.properties.sum.properties.times.description).toBe('How often.');
  });

  test('a script that defines no connector needs neither the kit nor any other file', async () => {
    const dir = folder({ 's.ts': "import { num } from 'penstock'; export default (r) => ({ n: num(r.n) });" });
    expect(await bundle(join(dir, 's.ts'), dir)).not.toMatch(/penstock-\w+:/);
  });

  test('an edit to a file that it imports changes the pin', async () => {
    const dir = folder({
      ...plugin('{ steps: { a } }', "import a from './a.ts';"),
      'a.ts': `${IMPORTS} export default ${STEP}`,
    });
    const pin = async () => (await snapshot(fileOf({}, dir), await define(fileOf({}, dir), {}, registry))).hash;
    const before = await pin();
    expect(await pin()).toBe(before);
    writeFiles(dir, { 'a.ts': `${IMPORTS} export default defineStep({ apply: () => null })` });
    expect(await pin()).not.toBe(before);
  });
});

describe('settings', () => {
  const schema = `z.object({ n: z.int(), on: z.boolean(), zip: z.string(), level: z.literal([1, 2]), more: z.any(),
    pair: z.tuple([z.string(), z.number()]), open: z.looseObject({}), since: z.coerce.date() }).partial()`;
  const files = plugin(`{ steps: { show: defineStep({ schema: ${schema}, apply: (_, settings) => settings }) } }`);

  test('have the types that the schema asks for, with placeholders filled at any depth', async () => {
    const show = {
      n: '${n}',
      on: false,
      zip: '02134',
      level: 2,
      more: { a: ['${n}'] },
      pair: ['${n}', -1.5],
      open: { b: '${n}' },
      since: '2024-01-02',
    };
    const { records } = await through({ params: { n: 5 }, steps: [{ show }] }, files);
    expect(records).toEqual([
      { ...show, n: 5, more: { a: ['5'] }, pair: ['5', -1.5], open: { b: '5' }, since: '2024-01-02T00:00:00.000Z' },
    ]);
  });

  test('that are wrong or misspelt are refused, by Penstock and by an editor', async () => {
    await expect(through({ steps: [{ show: { n: 'many' } }] }, files)).rejects.toThrow('show.n must be a number');
    await expect(through({ steps: [{ show: { zpi: 1 } }] }, files)).rejects.toThrow(/unknown key "zpi".*"zip"/);
    const { schema } = await inspectHere(fileOf({ steps: 'wrong' }, folder(files)), registry);
    const takes = new Ajv({ strict: false }).compile(schema);
    const shows = [{ n: 5, on: true }, { n: '${n}' }, { n: 'many' }, { zpi: 1 }];
    expect(shows.map((show) => takes({ ...usual, steps: [{ show }] }))).toEqual([true, true, false, false]);
  });

  test("of a plug-in's step are hidden by the console if they look secret", () => {
    const steps = (token) => [{ acme: { token } }, { map: { token: 'r.token' } }];
    expect(hiddenIn({ steps: steps('one'), sinks: { out: { steps: steps('two') } } })).toEqual(['one', 'two']);
  });
});

describe("the manual's plug-in", () => {
  test('is listed by check, which names a fault and no secret', async () => {
    vi.stubEnv('ACME_URL', 'http://127.0.0.1:1/a-secret-path');
    vi.stubEnv('ACME_TOKEN', 'token');
    const orders = pluginFiles['orders.ts'].replace('let cursor', 'throw new Error(`no ${url}`); let cursor');
    const [listed, source] = await check(await open(pluginPipeline, { ...pluginFiles, 'orders.ts': orders }));
    expect(listed.lines).toEqual(expect.arrayContaining(['./acme.ts adds', "sources.orders: Acme's orders."]));
    expect(source).toEqual({ part: 'source', ok: false, lines: ['source.orders: no ${env.ACME_URL}'] });
  });

  test('can be tested with no secrets', async () => {
    const pipeline = parse(pluginPipeline);
    pipeline.source.orders.pageSize = '${env.ACME_PAGE}';
    const tests = [{ name: 'masks', input: [{ card: '123456' }], expect: { books: [{ card: '**3456' }] } }];
    expect(await runTests(fileOf({ ...pipeline, tests }, folder(pluginFiles)), registry)).toMatchObject([
      { status: 'passed' },
    ]);
  });

  test.each([
    ['a.stk', undefined],
    ['a.csv', 'stock'],
  ])('reads %s in its format', async (path, format) => {
    const pipeline = { plugins: ['./acme.ts'], source: { file: { path } }, format };
    const { records, rejects } = await through(pipeline, {
      ...pluginFiles,
      [path]: '# stock\nÄ1      12\r\n\nB2\nC3       0',
    });
    expect(records).toEqual([
      { sku: 'Ä1', count: 12 },
      { sku: 'C3', count: 0 },
    ]);
    expect(rejects).toMatchObject([{ line: 4, reason: 'the line has no count', text: 'B2' }]);
  });

  test('reads a file that is cut into units', async () => {
    const text = Array.from({ length: 3000 }, (_, n) => (n % 3 ? `sku${n}`.padEnd(8) + n : '# no record')).join('\n');
    const pipeline = {
      plugins: ['./acme.ts'],
      source: { file: { path: 'a.stk' } },
      units: { size: '8kB' },
      sinks: { out: { file: { path: 'out' } } },
    };
    expect(await runOf(pipeline, { ...pluginFiles, 'a.stk': text })).toMatchObject({ read: 2000, delivered: 2000 });
  });
});

describe('a run', () => {
  const TWO = '*read() { yield { records: [{ id: 1 }, { id: 2 }] }; }';
  function runWith({ source = TWO, step = 'apply: (record) => record', sink = 'send() {}' }, connectors?) {
    const all = `{ sources: { a: defineSource({ ${source} }) }, steps: { a: defineStep({ ${step} }) }, sinks: { a: defineSink({ ${sink} }) } }`;
    const pipeline = { source: { a: {} }, steps: [{ a: {} }], sinks: { out: { a: {} } } };
    return runOf(pipeline, plugin(all, 'let calls = 0; const never = new Promise(() => {});'), connectors);
  }
  const RESET = "new TypeError('fetch failed', { cause: Object.assign(new Error('reset'), { code: 'ECONNRESET' }) })";
  const once = (mishap) => `if (calls++ === 0) ${mishap};`;

  test.each([
    [
      'a lost connection in a source',
      {
        source: `*read(_, { position }) { if (!position) yield { records: [{}], position: 1 }; ${once(`throw ${RESET}`)} yield { records: [{}] }; }`,
      },
    ],
    [
      'a source with no positions that fails',
      {
        source: `*read() { yield { records: [{}] }; ${once("throw new Fault('transient', 'busy')")} yield { records: [{}] }; }`,
      },
    ],
    [
      'a source that hangs',
      { source: `timeout: 50, async *read() { ${once('await never')} yield { records: [{}, {}] }; }` },
    ],
    [
      'a transient fault in a step',
      { step: `async apply(record) { ${once("throw new Fault('transient', 'busy')")} return record; }` },
    ],
    ['a sink that hangs', { sink: `timeout: 50, async send() { ${once('await never')} }` }],
    [
      'a sink that spoils its batch and fails',
      {
        sink: `send(records) { if (records.splice(0).length !== 2) throw new Error('lost'); ${once(`throw ${RESET}`)} }`,
      },
    ],
  ])('outlasts %s', async (_, parts) => {
    expect(await runWith(parts)).toMatchObject({ read: 2, delivered: 2, sinks: { out: { written: 2 } } });
  });

  test.each([
    [{ source: 'async read() { return [{}]; }' }, 'source.a must be a generator'],
    [{ source: '*read() { yield [{}]; }' }, 'must yield { records, position }'],
    [{ source: '*read() { return { records: [{}] }; }' }, 'returned a value, which would be lost'],
    [{ source: '*read() { for (;;) yield { records: [{}], position: 1 }; }' }, 'the same position for 500 pages'],
    [{ step: "apply() { throw new Fault('permanent', 'no licence'); }" }, 'no licence'],
    [{ step: 'timeout: 250, apply: () => never' }, 'steps[0].a on a, line 1 (record 1) did not end'],
    [{ sink: "send() { throw new Error('no table'); }" }, 'sinks.out: no table'],
    [{ sink: "send() {}, check() { throw new Error('no login'); }" }, 'sinks.out: no login'],
    [{ sink: 'send: () => new Response(null, { status: 500 })' }, 'something else than refusals'],
    [{ sink: "send: () => [{ index: 2, reason: 'bad' }]" }, 'something else than refusals'],
  ])('fails for good at %j', async (parts, message) => {
    await expect(runWith(parts)).rejects.toMatchObject({
      kind: 'permanent',
      message: expect.stringContaining(message),
    });
  });

  test('counts what a source, a step or a sink cannot take as rejects, each once', async () => {
    const report = await runWith({
      source: '*read() { yield { records: [{ id: 1 }, { id: 2 }, { id: 3 }, [], null, { id: new Map() }] }; }',
      step: "apply(record) { if (record.id === 1) throw new Error('odd'); return record; }",
      sink: "send: () => [{ index: 0, reason: 'bad' }, { index: 0, reason: 'worse' }]",
    });
    expect(report).toMatchObject({ read: 6, delivered: 1, rejected: 5, sinks: { out: { written: 1 } } });
  });

  test("of diff never calls a plug-in's sink", async () => {
    const sink = "send() { throw new Error('written'); }";
    expect(await runWith({ sink }, harmless(registry, 'run').registry)).toMatchObject({ delivered: 2 });
  });
});
