import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { registry } from '../../connectors/registry.ts';
import { create } from '../../console/create/create.ts';
import { withName, withThen } from '../../console/create/renamed-text.ts';
import { Workspace } from '../../console/workspace.ts';
import { listPipelines } from '../../engine/pipeline/catalog.ts';
import { locateDatabase } from '../../engine/sampling/location.ts';
import { apiServer } from '../support/api-server.ts';
import { folder } from '../support/cli.ts';
import { previewOf } from '../support/preview.ts';

test('data with a source key is not listed, and a pipeline with any mistake is', async () => {
  const data = {
    'text.yaml': 'source: bestbuy\nitems: [{ sku: 1 }]',
    'named.yaml': 'name: lamps\nsource: manual\nid: 3',
    'article.json': { source: { name: 'Reuters', url: 'https://example.com' }, title: 'News' },
    'nested.json': { source: { publisher: { name: 'Reuters' } }, items: [] },
    'recipe.yaml': 'source: grandma\nsteps: [chop, fry]',
    'cited.json': { title: 'x', source: { publisher: { name: 'R', url: 'https://example.com' } } },
    'cooked.yaml': 'source: grandma\nsteps: [{ text: boil, minutes: 5 }]',
    'graph.yaml': 'source: a\nsinks: [b, c]',
    'documents.yaml': 'source: a\n---\nsource: b',
    'lines.json': '{"source":{"id":1}}\n{"source":{"id":2}}',
    'garbled.yaml': 'source: a\ntitle: one: two',
  };
  const pipelines = {
    'no-sinks.yaml': 'source: { file: { path: a.csv } }',
    'no-source.yaml': 'sorce: { file: { path: a.csv } }\nsinks: { out: { log: {} } }',
    'misspelt.yaml': 'source: { fiel: { pth: a.csv } }\nsink: { out: { log: {} } }',
    'flat.yaml': 'source: a.csv\nsinks:\n  out:\n    log:',
    'listed.yaml': 'source: a.csv\nsinks: [{ log: {} }]',
    'begun.yaml': 'name: begun\nsource:',
    'emptied.yaml': 'source: { file: {} }\nsinks: {}',
    'plugged.yaml': 'plugins: [./acme.ts]\nsource: { acme: {} }',
    'quote.yaml': 'id: "r.id\nsource:\n  file: { path: a.csv }\nsinks:\n  out: { log: {} }',
    'indent.yaml': 'source:\n  file:\n\tpath: a.csv',
    'comma.json': '{"source": {"file": {"path": "a.csv"}} "sinks": {"out": {"log": {}}}',
  };
  const listed = await listPipelines({ root: folder({ ...data, ...pipelines }) });
  expect(listed.map(({ file }) => file.name)).toEqual(Object.keys(pipelines).sort());
});

test("a database's URL is written with none of its passwords", () => {
  const { address } = locateDatabase('jdbc:postgresql://h/db?user=a&password=one&sslpassword=two&ssl=true', 'p', {});
  expect(address).toEqual({ url: 'jdbc:postgresql://h/db?user=a&ssl=true', password: '${env.P_PASSWORD}' });
});

function workspace(files = {}) {
  const root = folder(files);
  const before = new Set(Object.keys(process.env));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    for (const name of Object.keys(process.env)) if (!before.has(name)) delete process.env[name];
  });
  return {
    root,
    make: (creation, signal = new AbortController().signal) => create(new Workspace(root, registry), creation, signal),
    read: (name) => readFileSync(join(root, `${name}.yaml`), 'utf8'),
  };
}

test('spaces around what was pasted are dropped, and a name is never taken twice', async () => {
  const { make, read } = workspace({ 'a.csv': 'id\n1\n', 'notes.yaml': 'a: 1' });
  await make({ place: ' \u00a0a.csv\n', name: ' lamps ', format: ' csv', sheet: ' ' });
  expect(parse(read('lamps'))).toMatchObject({ name: 'lamps', source: { file: { path: 'a.csv' } } });
  await expect(make({ place: 'a.csv', name: 'lamps' })).rejects.toThrow('There is a pipeline named lamps');
  await expect(make({ place: 'a.csv', name: 'notes' })).rejects.toThrow('notes.yaml exists');
  await expect(make({ place: 'a.csv', name: '../up' })).rejects.toThrow('A name is letters');
  await expect(make({ place: '${env.NO_DATABASE}', kind: 'database' })).rejects.toThrow('Set NO_DATABASE');
  await expect(make({ place: '  ' })).rejects.toThrow('Give a URL or a path');
  await expect(make({ place: 'a.csv', header: 'A: b' })).rejects.toThrow('“Headers” has no meaning');
});

test("an API's secrets are in no file or answer, and reach no other pipeline's variable", async () => {
  const { url } = await apiServer(({ headers, query }) =>
    headers.authorization === 'Bearer open-sesame' && headers['x-api-key'] === 'k3y-word' && query.key === 'a/b c+d'
      ? { body: [{ id: 1 }] }
      : { status: 403, body: `Not ${headers.authorization}` },
  );
  const { make, read } = workspace({ 'old.yaml': 'source: { http: { url: "${env.SHOP_API_KEY}" } }' });
  vi.stubEnv('SHOP_TOKEN', 'of another service');
  const header = 'Authorization: Bearer open-sesame \n\nX-Api-Key:k3y-word\nAccept: application/json';
  const refusal = await make({ place: url, header }).catch((error) => error.message);
  expect(refusal).toContain('403');
  const made = await make({ place: `${url}?key=a%2Fb+c%2Bd`, name: 'shop', header });
  expect(refusal + JSON.stringify(made) + read('shop')).not.toMatch(/sesame|k3y|a%2Fb|a\/b/);
  expect(parse(read('shop')).source.http.headers).toEqual({
    Authorization: 'Bearer ${env.SHOP_TOKEN_2}',
    'X-Api-Key': '${env.SHOP_API_KEY_2}',
    Accept: 'application/json',
  });
  expect((await previewOf(read('shop'))).records).toMatchObject([{ id: 1 }]);
  await expect(make({ place: url, header: 'Bearer open-sesame' })).rejects.toThrow(
    /^Give “Headers” as a name, a colon/,
  );
});

test('a Create that is cancelled asks for no more pages and writes nothing', async () => {
  const cancel = new AbortController();
  const { url, requests } = await apiServer(({ query: { page = '1' } }) => {
    if (page === '2') cancel.abort();
    return { headers: { link: `<?page=${Number(page) + 1}>; rel="next"` }, body: [{ id: page }] };
  });
  const { make, root } = workspace({ 'a.csv': 'id\n1\n' });
  await expect(make({ place: url }, cancel.signal)).rejects.toThrow();
  await expect(make({ place: 'a.csv' }, cancel.signal)).rejects.toThrow();
  expect([requests.length, readdirSync(root)]).toEqual([2, ['a.csv']]);
});

const file = (text) => ({ name: 'a.yaml', text, directory: '.' });

test.each([
  ['name: a # Why.\nid:   r.a\n', 'name: b # Why.\nid:   r.a\n'],
  ["id: r.a\nname: 'a'\n", "id: r.a\nname: 'b'\n"],
  ['# About it.\nid: r.a\n', '# About it.\nname: b\nid: r.a\n'],
  ['# About it.\n\n# The id.\nid: r.a\n', '# About it.\n\nname: b\n# The id.\nid: r.a\n'],
  ['# About it.\r\n\r\n---\r\n  id: r.a\r\n', '# About it.\r\n\r\n---\r\n  name: b\r\n  id: r.a\r\n'],
  ['\ufeffid: r.a', '\ufeffname: b\nid: r.a'],
  ['{\n "id": "r.a"\n}', '{"name": "b",\n "id": "r.a"\n}'],
  ['id: &n a\nname: *n', 'id: &n a\nname: b'],
])('renaming changes only the name in %j', (before, after) => expect(withName(file(before), 'b')).toBe(after));

test('renaming changes a name in then, and refuses what would change another setting', () => {
  expect(withThen(file('then: [aa, a, "a"] # a\nid: a'), 'a', '2024')).toBe('then: [aa, "2024", "2024"] # a\nid: a');
  expect(withThen(file('then: [aa]'), 'a', 'b')).toBeUndefined();
  expect(() => withName(file('name: &n a\ncollection: *n'), 'b')).toThrow('"name" in a.yaml cannot be changed');
  expect(() => withThen(file('id: &n a\nthen: [*n]'), 'a', 'b')).toThrow('"then" in a.yaml cannot be changed');
  expect(() => withThen(file('then: [a'), 'a', 'b')).toThrow('a.yaml:1');
});
