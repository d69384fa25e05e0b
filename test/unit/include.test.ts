import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { registry } from '../../connectors/registry.ts';
import { edited } from '../../console/builder/draft.ts';
import sample from '../../console/builder/sample-thread.ts';
import { Delivery } from '../../engine/delivery/delivery.ts';
import { previewContext } from '../../engine/delivery/persist.ts';
import { digest } from '../../engine/digest.ts';
import { listPipelines } from '../../engine/pipeline/catalog.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { snapshot, unpin } from '../../engine/pipeline/pin.ts';
import { folder, writeFiles } from '../support/cli.ts';
import { open, previewOf } from '../support/preview.ts';

const HEAD = 'source: { file: { path: in } }\n';
const PIPELINE = `${HEAD}params: { market: eu }
steps:
  - include: lib/\${market}.yaml
  - include: lib/none.yaml
  - validate: { not 3: r.n !== 3 }
sinks:
  out: { log: {}, steps: [{ include: lib/more/last.yaml }] }
`;
const FILES = {
  'in/a.jsonl': [0, 1, 2, 3, 4, 5].map((n) => `{"n":${n}}\n`).join(''),
  'lib/eu.yaml': '- filter: r.n > 0\n- include: more/inner.yaml\n- script: ./tag.ts\n',
  'lib/none.yaml': '# Nothing yet.\n',
  'lib/tag.ts': 'export default (r) => ({ ...r, tagged: true });',
  'lib/more/inner.yaml': `steps:
  - validate: { not 2: r.n !== 2 }
  - lookup: { table: "\${market}.csv", key: n, match: r.n, set: { source: row.name } }`,
  'lib/more/eu.csv': 'n,name\n1,one\n',
  'lib/more/last.yaml': '- validate: { not 4: r.n !== 4 }',
};
const fileIn = (directory, text = PIPELINE) => ({ name: 'p.yaml', text, directory });

test('included steps run in their place, with paths from their own folder, and rejects name their lines', async () => {
  const { records, rejects } = await previewOf(PIPELINE, FILES);
  expect(records).toEqual([
    { n: 1, source: 'one', tagged: true },
    { n: 5, tagged: true },
  ]);
  expect(rejects.map(({ stage }) => stage)).toEqual([
    'steps[0].include(lib/eu.yaml:2:3).include(lib/more/inner.yaml:2:5).validate',
    'steps[2].validate',
    'sinks.out.steps[0].include(lib/more/last.yaml:1:3).validate',
  ]);
});

test('progress counts an include as one step, also after a checkpoint', async () => {
  const pipeline = await open(PIPELINE, FILES);
  const flow = await pipeline.flow();
  let before;
  for (const expected of [
    [4, 4, 3],
    [8, 8, 6],
  ]) {
    const delivery = new Delivery({ flow, outlets: new Map(), redact: String, context: previewContext(), before });
    for await (const batch of pipeline.source.peek(pipeline.reading(flow.need))) await delivery.accept(batch);
    expect(delivery.steps).toEqual(expected);
    before = { counts: delivery.counts, steps: delivery.steps };
  }
});

test.each([
  ['- set: { a: 1 }\n- fliter: r.a', 'lib/a.yaml:2:3: unknown key "fliter" in [1]. Did you mean "filter"?'],
  ['steps:\n  - filter: r.a +', 'lib/a.yaml:2:13: steps[0].filter: '],
  ['- script: no.ts', /^lib\/a.yaml:1:11: \[0].script: there is no file .*lib\/no.ts/],
  ['- script: ${no}', 'lib/a.yaml:1:11: [0].script: ${no} has no value'],
  ['- a: [', /^lib\/a.yaml:1:/],
  ['- include: no.yaml', /^lib\/a.yaml:1:12: \[0].include: there is no file .*lib\/no.yaml/],
  ['- include: a.yaml', 'in a loop: lib/a.yaml, lib/a.yaml.'],
  [
    '- include: ../b.yaml',
    'b.yaml:1:12: [0].include: the files include each other in a loop: lib/a.yaml, b.yaml, lib/a.yaml.',
  ],
  ['- include: https://127.0.0.1:1/a.yaml', 'is a URL'],
  ['- include: .', 'is no file'],
  ['- include: [a.yaml]', 'lib/a.yaml:1:3: [0].include must be text'],
  ['- include:', 'must not be empty'],
  ['- { include: a.yaml, filter: r.a }', 'needs exactly one of'],
  [`${HEAD}steps: []`, 'test.yaml:2:20: steps[0].include: lib/a.yaml must hold a list of steps'],
  ['- include: ../c.yaml\n'.repeat(200), '200 times at most'],
])('a mistake names its own file: %#', async (text, message) => {
  const files = { 'lib/a.yaml': text, 'b.yaml': '- include: ./lib/a.yaml', 'c.yaml': '[]' };
  const pipeline = `${HEAD}steps: [{ include: lib/a.yaml }]\nsinks: { out: { log: {} } }`;
  await expect(previewOf(pipeline, files)).rejects.toThrow(message);
});

test('a mistake after an include has its place as it is written', () =>
  expect(previewOf(PIPELINE.replace('r.n !== 3', 'r.n !=='), FILES)).rejects.toThrow(
    'test.yaml:6:24: steps[2].validate',
  ));

test('a run keeps the steps that it began with, and an edit of them is another version', async () => {
  const root = folder(FILES);
  const store = await registry.storage(folder());
  const pinOf = async (file) => snapshot(file, await define(file, {}, registry));
  const pinned = await pinOf(fileIn(root));
  await pinned.save(store, 'run');
  const { settings } = await define(fileIn(root), {}, registry);
  writeFiles(root, { 'lib/more/last.yaml': '[]' });
  expect((await pinOf(fileIn(root))).hash).not.toBe(pinned.hash);

  rmSync(join(root, 'lib'), { recursive: true });
  const { definition, assets } = await unpin({ id: 'run', pin: pinned.hash, params: {} }, { store, registry, root });
  expect(definition.settings).toEqual(settings);
  expect(await assets.module('lib/tag.ts')).toContain('tagged');
});

test('what 0.1.0 pinned has the same hash, and opens', async () => {
  const text = `${HEAD}steps: [{ drop: a }]\nsinks: { out: { log: {} } }`;
  const [root, pin] = [folder(), digest(JSON.stringify([text, []]))];
  const file = fileIn(root, text);
  expect((await snapshot(file, await define(file, {}, registry))).hash).toBe(pin);
  const body = { name: 'p.yaml', text, assets: [] };
  const store = await registry.storage(folder({ [`runs/run/pinned/${pin}.json`]: { version: 1, body } }));
  const { definition } = await unpin({ id: 'run', pin, params: {} }, { store, registry, root });
  expect(definition.settings.steps).toEqual([{ drop: ['a'] }]);
});

test('a file of steps is no pipeline, and the builder keeps an include and samples it as one step', async () => {
  const root = folder({ ...FILES, 'p.yaml': PIPELINE });
  expect((await listPipelines({ root })).map(({ pipeline }) => pipeline)).toEqual(['p']);
  const { file, problem } = (await edited(fileIn(root), registry, { edits: [{ path: ['id'], value: 'r.n' }] })).result;
  expect([parse(file.text), problem]).toEqual([{ ...parse(PIPELINE), id: 'r.n' }, undefined]);
  const { stages } = await sample({ file });
  expect(stages.map(({ records }) => records.length)).toEqual([6, 4, 4, 3]);
});
