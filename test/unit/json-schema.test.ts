import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { registry } from '../../connectors/registry.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { pipelineJsonSchema } from '../../engine/pipeline/json-schema.ts';

const ajv = new Ajv({ allowUnionTypes: true, strictTypes: false, keywords: ['x-kind'] });
const editorTakes = ajv.compile(pipelineJsonSchema(registry));

async function penstockTakes(text) {
  try {
    return Boolean(await define({ name: 'test.yaml', text, directory: '.' }, {}, registry));
  } catch {
    return false;
  }
}

test.each([
  [true, 'sinks: { a: { log: } }'],
  [true, 'sinks: { a: { solr: { collection: 2024, mode: "${mode}", maxDelete: 5, fields: { a: [text] } } } }'],
  [true, 'sinks: { a: { solr: { collection: "${mode}", maxDelete: 2.5% }, otherwise: true } }'],
  [true, 'sinks: { a: { file: { path: out, done: true, roll: "${n}s" }, when: false } }'],
  [true, 'steps: [{ set: { a: 1, b: true, c: null } }, { drop: 2024 }]'],
  [true, 'steps:'],
  [true, 'format: { csv: { skip: "${n}" } }'],
  [true, 'format: { csv: { skip: 1, encoding: latin1 } }'],
  [true, 'format: { csv: }'],
  [true, 'units: { size: 4MB, parallel: 2 }'],
  [true, 'aggregates: { a: { values: { n: count, s: { sum: r.x } }, every: 30s } }'],
  [false, 'sinks: { a: { solr: } }'],
  [false, 'sinks: { a: { solr: { collection: a, mode: replace } } }'],
  [false, 'sinks: { a: { file: { path: out, roll: 5 } } }'],
  [false, 'sinks: { a: { when: true } }'],
  [false, 'steps: [{ drop: a, filter: r.b }]'],
  [false, 'steps: [{ renam: { a: b } }]'],
  [false, 'format: { csv: { skip: many } }'],
  [false, 'format: yaml'],
])('an editor and Penstock agree that it is %s that they take %s', async (expected, line) => {
  const sinks = line.startsWith('sinks') ? '' : 'sinks: { a: { log: {} } }';
  const text = `params: { n: 1, mode: sync }\nsource: { file: { path: in } }\n${sinks}\n${line}`;
  expect([editorTakes(parse(text)), await penstockTakes(text)]).toEqual([expected, expected]);
});

test.each(globSync('examples/*/*.yaml', { ignore: '**/steps.yaml' }))('an editor takes %s', (path) => {
  editorTakes(parse(readFileSync(path, 'utf8')));
  expect(editorTakes.errors).toBeNull();
});
