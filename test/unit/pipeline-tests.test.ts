import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { edited } from '../../console/builder/draft.ts';
import { listPipelines } from '../../engine/pipeline/catalog.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { YamlFile } from '../../engine/pipeline/yaml-file.ts';
import { compareRecords } from '../../engine/tests/compare.ts';
import { runTests } from '../../engine/tests/run.ts';
import { folder, penstock } from '../support/cli.ts';

const HEAD = 'source: { file: { path: nowhere } }\n';
const LOG = `${HEAD}sinks: { out: { log: {} } }\n`;

const resultsOf = (text, files) => runTests({ name: 'p.yaml', text, directory: folder(files) }, registry);

async function expectPass(text, files) {
  const results = await resultsOf(text, files);
  expect(results.length).toBeGreaterThan(0);
  expect(results.filter(({ status }) => status !== 'passed')).toEqual([]);
}

test('a difference names its sink, record and field', async () => {
  const [{ status, differences }] = await resultsOf(`${LOG}tests:
  - input: [{ a: 1, b: { c: [1, 2] } }, { a: 2 }, { a: 3 }, { a: 4 }]
    expect: { out: [{ a: 1, b: { c: [1, 3] }, d: null }, { a: 2 }, { a: 4 }, { a: 5 }] }`);
  expect(status).toBe('failed');
  expect(differences).toEqual([
    { of: 'sinks.out', record: 1, field: 'b.c[1]', expected: 3, actual: 2 },
    { of: 'sinks.out', record: 1, field: 'd', expected: null, actual: undefined },
    { of: 'sinks.out', record: 3, actual: { a: 3 } },
    { of: 'sinks.out', record: 4, expected: { a: 5 } },
  ]);
});

test('two lists have differences just when they differ', async () => {
  const list = fc.array(fc.record({ a: fc.constantFrom(1, '1', null, [1], { b: 1 }) }, { noNullPrototype: true }), {
    maxLength: 3,
  });
  await fc.assert(
    fc.property(
      list,
      list,
      (a, b) => (compareRecords('x', a, b, (one) => one).length === 0) === (JSON.stringify(a) === JSON.stringify(b)),
    ),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([
  ['1', '"1"', false],
  ['true', '"true"', false],
  ['null', '""', false],
  ['9007199254740993', '9007199254740992', false],
  ['0.1234567890123456789', '0.1234567890123456788', false],
  ['9007199254740993', '9007199254740993', true],
  ['0.1234567890123456789', '0.12345678901234567890', true],
  ['1.50', '1.5', true],
  ['~', 'null', true],
  ['007', '"007"', true],
  ['no', '"no"', true],
  ['2030-01-31', '"2030-01-31"', true],
])('that %s is %s is %s', async (given, wanted, same) => {
  const [{ status }] = await resultsOf(
    `${LOG}tests: [{ input: [{ v: ${given} }], expect: { out: [{ v: ${wanted} }] } }]`,
  );
  expect(status).toBe(same ? 'passed' : 'failed');
});

test("steps see YAML's types, placeholders stay text, and a record that looks like a wrapper is a record", () =>
  expectPass(`${LOG}params: { market: eu }
steps: [{ set: { types: "[r.n, r.t, r.e].map(v => v === null ? 'null' : typeof v)", market: params.market, at: meta.startedAt, file: meta.file } }]
tests:
  - params: { market: 007 }
    startedAt: 2030-01-31T12:00:00+01:00
    fileName: us.csv
    input:
      - &one { n: 1, t: "1", e: , p: "\${market} \${env.HOME}", data: [{ a: 1 }] }
    match: fields
    expect:
      out: [{ types: [number, string, "null"], p: "\${market} \${env.HOME}", market: "007", at: 2030-01-31T11:00:00.000Z, file: us.csv }]
  - { input: [*one, {}, { error: not found }, { constructor: Ferrari }], expect: { out: 4 } }
  - { input: [], expect: { out: [] } }`));

test("an input is read in the pipeline's format, and what is expected in its own", () =>
  expectPass(
    `${LOG}format: { csv: { delimiter: "|", skip: 1 } }
steps: [{ map: { sku: r.sku, price: num(r.price) } }]
tests:
  - { input: in/a.csv, expect: { out: out.jsonl } }
  - { input: in, expect: { out: out.csv } }
  - { input: "in/*.csv", expect: { out: out.json } }
  - { input: in.yaml, expect: { out: out.yaml } }
  - { input: "title\\nSKU|price\\n007|1.50\\n", expect: { out: out.yaml } }
  - { input: "title\\nsku|price\\n", expect: { out: none.jsonl } }`,
    {
      'in/a.csv': 'title\nsku|price\n007|1.50\n',
      'in.yaml': '- { sku: 007, price: "1.5" }',
      'out.yaml': '- { sku: 007, price: 1.5 }',
      'out.jsonl': '{"sku":"007","price":1.5}\n',
      'out.json': [{ sku: '007', price: 1.5 }],
      'out.csv': 'sku,price\n007,1.5\n',
      'none.jsonl': '',
    },
  ));

test.each([
  ['format: { csv: { encoding: utf-16le } }', 'a,b\nÅ,1\n'],
  ['format: { json: { encoding: latin1 } }', '[{"a":"Å"}]\n'],
  [
    'format: { xml: { records: all/one } }',
    '<?xml version="1.0" encoding="ISO-8859-1"?>\n<all><one><a>Å</a></one></all>',
  ],
  ['', '{"a":"Å"}\n'],
  ['', 'a;b\nÅ;1\n'],
])('text in the test itself is decoded already: %s', (format, text) =>
  expectPass(
    `${LOG}${format}\ntests: [{ input: ${JSON.stringify(text)}, match: fields, expect: { out: [{ a: Å }] } }]`,
  ),
);

const ROUTED = `${HEAD}steps: [{ filter: r.n !== 0 }, { validate: { n must be positive: r.n > 0 } }]
id: r.sku
aggregates: { total: { values: { sum: { sum: r.n } } } }
sinks:
  search: { solr: { collection: c } }
  rejected: { when: r.n > 0.15, log: {} }
  sums: { from: total, log: {} }
  errors: { from: rejects, log: {} }
tests:
  - input: [{ sku: 1, n: 0.1 }, { sku: 2, n: 0.2 }, { sku: 3, n: 0 }, { sku: 4, n: -1 }]
`;

test('ids, routes, aggregates, rejects and filtered records can be expected', () =>
  expectPass(`${ROUTED}    expect:
      search: [{ (id): 1, sku: 1, n: 0.1 }, { sku: 2, n: 0.2 }]
      sinks.rejected: [{ sku: 2, n: 0.2 }]
      total: [{ sum: 0.3 }]
      sums: [{ sum: 0.3 }]
      errors: [{ record: { sku: 4, n: -1 } }]
      rejected: [{ reason: must be positive, stage: "steps[1].validate", line: 4 }]
      filtered: 1
  - { input: [{ sku: 2, n: 1 }], expect: { rejected: [{ sku: 2, n: 1 }] } }
  - { input: [{ n: 0.1 }], expect: { search: [], rejected: 1 } }`));

test('a reject that is not expected fails the test, and gives its reason', async () => {
  const [{ differences }] = await resultsOf(`${ROUTED}    expect: { search: 2 }`);
  expect(differences).toMatchObject([
    { of: 'rejected', expected: 0, actual: 1 },
    { actual: { line: 4, reason: expect.stringContaining('n must be positive') } },
  ]);
});

test.each([
  'sql: { url: "${env.NO_URL}", query: "select ${env.NO_A}", tls: { ca: no.pem }, connections: "${env.NO_N}" }',
  'http: { url: "${env.NO_URL}/a?key=${key}", auth: { oauth2: { tokenUrl: "${token}", clientId: "${id}", clientSecret: "${secret}" } } }',
  'kafka: { brokers: "${env.NO_URL}", topic: "${topic}", sasl: { username: a, password: "${password}" } }',
  'file: { path: "sftp://feeds@${host}:${port}/out", ssh: { privateKey: "${key}" } }',
])('needs no secret, model or server with the source %s', (source) =>
  expectPass(`source: { ${source} }
properties: missing.properties
notify: { webhook: "\${env.NO_HOOK}" }
timeout: "\${timeout}"
params: { shop: "\${env.NO_SHOP}" }
steps:
  - lookup: { table: "https://127.0.0.1:1/brands.csv?key=\${key}", headers: { a: "\${env.NO_A}" }, key: k, match: r.id, set: { brand: row.v } }
  - lookup: { table: "\${env.NO_TABLE}", key: k, match: r.id, set: { size: row.v, salt: process.env.NO_SALT } }
  - embed: { text: r.brand, into: meaning, model: m, url: "\${env.NO_URL}", apiKey: "\${env.NO_A}" }
sinks:
  a: { solr: { url: "\${env.NO_URL}", collection: "\${shop}", mode: "\${mode}", auth: { username: u, password: "\${password}" }, tls: { ca: no.pem } } }
  b: { opensearch: { url: "https://\${host}:\${port}", index: "\${shop}" } }
  c: { amqp: { url: "\${env.NO_URL}", queue: "\${queue}" } }
  d: { kafka: { brokers: "\${env.NO_URL}", topic: "out-\${shop}" } }
  e: { file: { path: "sftp://\${user}@\${host}:\${port}/\${shop}" } }
tests:
  - input: [{ id: 1 }]
    env: { NO_SALT: pepper }
    tables: { brands.csv: "k,v\\n1,Acme\\n", "\${env.NO_TABLE}": [{ k: 1, v: 9 }] }
    expect: { a: [{ id: 1, brand: Acme, size: 9, salt: pepper, meaning: Acme }], b: 1, c: 1, d: 1, e: 1 }`),
);

test("a table's key is the default id", () =>
  expectPass(`source: { sql: { url: "\${env.NO_URL}", query: q, key: [shop, sku] } }
sinks: { search: { solr: { collection: c } } }
tests: [{ input: [{ shop: a|b, sku: 1 }], expect: { search: [{ (id): 'a\\|b|1', shop: a|b, sku: 1 }] } }]`));

test.each([
  [
    '{ input: [], expect: { uot: [] } }',
    'p.yaml:4:32: tests[0].expect.uot: the pipeline has no sink or aggregate "uot". Did you mean "out"?',
  ],
  ['{ input: no.csv, expect: {} }', /p.yaml:4:18: tests\[0].input: .*no.csv/],
  ['{ input: "https://127.0.0.1:1/a.csv", expect: {} }', 'a test uses no network'],
  ['{ input: [], expect: { out: no.json } }', /tests\[0].expect.out: there is no file .*no.json/],
  ['{ input: [], expect: { filtered: [] } }', 'expected a number'],
  ['{ input: [], params: { a: b }, expect: {} }', 'has no parameter "a"'],
  ['{ input: [], tables: { a: [] }, expect: {} }', 'no lookup has this table'],
  ['{ input: [1], expect: {} }', 'tests[0].input[0]: a record is keys and values'],
  ['{ input: [], expected: {} }', 'Did you mean "expect"?'],
])('%s is a mistake in the test, and none in a run', async (written, message) => {
  const text = `${LOG}\ntests: [${written}]`;
  const [result] = await resultsOf(text).catch((error) => [{ status: 'invalid', error: error.message }]);
  expect(result.status).toBe('invalid');
  expect(result.error).toMatch(message);
  const { assets, settings } = await define({ name: 'p.yaml', text, directory: '.' }, {}, registry);
  expect([assets, settings.tests]).toEqual([[], []]);
});

test('a table on a server must be given, and a misspelt parameter is no secret', async () => {
  const steps = (table) =>
    `${LOG}steps: [{ lookup: { table: "${table}", key: k, match: r.k, set: {} } }]\ntests: [{ input: [], expect: {} }]`;
  expect((await resultsOf(steps('s3://b/zips.csv')))[0].error).toContain('tables: { "zips.csv": [{ … }] }');
  expect((await resultsOf(steps('${zisp}')))[0].error).toContain('${zisp} has no value');
});

test("a test's records are not taken for a pipeline", async () => {
  const root = folder({
    'p.yaml': LOG,
    'broken.yaml': 'source: [',
    'in.yaml': '- source: a',
    'in.json': { rows: [{ source: {} }] },
  });
  expect((await listPipelines({ root })).map(({ pipeline }) => pipeline)).toEqual(['broken', 'p']);
});

test("the console's builder keeps the types of a JSON file's records", async () => {
  const text = '{"source":{"file":{"path":"a"}},"tests":[{"input":[{"a":1.10,"b":"2","c":null}]}]}';
  const {
    result: { file },
  } = await edited({ name: 'p.json', text, directory: '.' }, registry, {
    edits: [{ path: ['id'], value: '3' }],
  });
  expect(file.text.replace(/\s/g, '')).toBe(`${text.slice(0, -1)},"id":"3"}`);
});

test.each([
  ['preview', 'r.a > 5', 1],
  ['preview', 'r.a > 1', 0],
  ['check', 'r.a > 5', 1],
])('%s with the rule %s has the exit status %d', async (command, rule, status) => {
  const cwd = folder({ 'p.yaml': `${LOG}steps: [{ validate: { a: "${rule}" } }]`, 'nowhere/a.csv': 'a,b\n1,x\n2,y\n' });
  expect((await penstock([command, 'p.yaml'], { cwd })).status).toBe(status);
});

test("the builder keeps the types of a YAML file's records", async () => {
  const text = `${LOG}tests:\n  - input: [{ a: 1.10, b: "2", c: , d: ~, e: "" }]\n    expect:\n      out:\n        - a: 007\n          b:\n`;
  const {
    result: { file },
  } = await edited({ name: 'p.yaml', text, directory: '.' }, registry, {
    edits: [{ path: ['id'], value: 'r.a' }],
  });
  expect(new YamlFile('p', file.text).typed().tests).toEqual(new YamlFile('p', text).typed().tests);
});

test('the command prints a diff, and passes only if there are tests and all pass', async () => {
  const tests = (wanted) =>
    `${LOG}tests: [{ name: doubles, input: [{ a: 1 }], expect: { out: [{ a: ${wanted} }] } }]\nsteps: [{ script: ../s.ts }]`;
  const script = 'export default (r) => { console.log("hello"); return { a: r.a * 2 }; }';
  const cwd = folder({ 'good/p.yaml': tests(2), 'bad/p.yaml': tests('"2"'), 'none/p.yaml': LOG, 's.ts': script });
  const [all, good, none] = await Promise.all(
    [['.'], ['good/p.yaml', '--json'], ['none']].map((args) => penstock(['test', ...args], { cwd })),
  );
  expect([all.status, good.status, none.status]).toEqual([1, 0, 2]);
  expect(all.stdout.replaceAll('hello\n', '')).toBe(`FAILED  bad/p.yaml:3:9: doubles
          sinks.out, record 1, a
            - expected   "2"
            + actual     2
ok      good/p.yaml: doubles
no test none/p.yaml
1 test passed, 1 failed.
`);
  expect(JSON.parse(good.stdout)).toMatchObject({ ok: true, passed: 1, files: [{ tests: [{ name: 'doubles' }] }] });
  expect(none.stderr).toContain('none has no tests');
});

test("every example's pipelines have tests, which pass in an empty environment", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['dist/cli/main.js', 'test', 'examples', '--json'], {
    env: {},
  });
  const { files, failed } = JSON.parse(stdout);
  expect([files.length, failed, files.filter(({ tests }) => tests.length === 0)]).toEqual([11, 0, []]);
});

const PLUGIN = `import { defineSink, defineSource, defineStep, z } from 'penstock';
const schema = z.strictObject({ url: z.url() });
const never = () => { throw new Error('It was opened'); };
export default {
  sources: { acme: defineSource({ schema, read: never }) },
  sinks: { acme: defineSink({ schema, send: never }) },
  steps: { times: defineStep({ schema: z.strictObject({ by: z.number() }), apply: ({ n }, { by }) => ({ n: n * by }) }) },
};`;

test("a plug-in's step runs, and its source and sink are never opened", () =>
  expectPass(
    `plugins: [./acme.js]
source: { acme: { url: "\${env.NO_URL}" } }
steps: [{ times: { by: 3 } }]
sinks: { out: { acme: { url: "\${env.NO_URL}" } } }
tests: [{ input: [{ n: 2 }], expect: { out: [{ n: 6 }] } }]`,
    { 'acme.js': PLUGIN },
  ));
