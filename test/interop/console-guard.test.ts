import { once } from 'node:events';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folder, jsonLines, until } from '../support/cli.ts';
import { browserPages, button, collectionName, finds, show, startConsole } from '../support/console-rig.ts';

const open = browserPages();

const PIPELINE = 'source:\n  file:\n    path: a.csv\nsinks:\n  out:\n    log: {}\n';

test('it answers only with its token, at its own address, and to its own page', async () => {
  const { url, authorization } = await startConsole(folder());
  // fetch does not let its caller choose the Host header.
  async function status(path: string, headers: Record<string, string> = {}): Promise<number> {
    const [reply] = await once(get({ host: url.hostname, port: url.port, path, headers }), 'response');
    return reply.resume().statusCode;
  }
  expect(url.hostname).toBe('127.0.0.1');
  expect(await status(`/${url.search}`)).toBe(200);
  expect(await status('/api/pipelines', { authorization, origin: url.origin })).toBe(200);

  for (const path of ['/', '/?token=wrong', '/api/pipelines', '/api/schema', `/api/pipelines${url.search}`])
    expect(await status(path), path).toBe(401);
  expect(await status('/api/pipelines', { authorization: 'Bearer wrong' })).toBe(401);
  expect(await status('/assets/../api/pipelines')).toBe(401);
  expect(await status('/assets/..%2fserver.js')).toBe(404);
  expect(await status('/api/pipelines', { authorization, host: `other.test:${url.port}` })).toBe(403);
  for (const origin of ['http://other.test', 'http://127.0.0.1:1', 'null'])
    expect(await status('/api/pipelines', { authorization, origin }), origin).toBe(403);
});

test('it writes only pipeline files, only inside its folder, and never over a change made elsewhere', async () => {
  const files = {
    'outside.yaml': PIPELINE,
    'served/a.csv': 'id,n\n1,2\n',
    'served/inside.yaml': PIPELINE,
    'served/settings.yaml': 'colour: blue\n',
  };
  const root = folder(files);
  symlinkSync(join(root, 'outside.yaml'), join(root, 'served/linked.yaml'));
  const listing = () => readdirSync(root, { recursive: true }).sort();
  const before = listing();
  const { api } = await startConsole(join(root, 'served'));
  const edits = [{ path: ['id'], value: 'r.n' }];

  for (const name of ['../outside', join(root, 'outside'), 'linked', 'settings', 'a.csv'])
    expect((await api(`pipelines/${encodeURIComponent(name)}/save`, { edits })).status, name).toBeGreaterThan(399);
  for (const name of ['../new', join(root, 'new'), '.hidden', 'inside', 'settings', 'linked'])
    expect((await api('pipelines', { place: 'a.csv', name })).status, name).toBe(400);
  expect((await api('pipelines/inside/save', { base: 'older', edits })).body.error).toContain('Discard them');
  for (const [name, text] of Object.entries(files)) expect(readFileSync(join(root, name), 'utf8')).toBe(text);

  await api('pipelines/inside/save', { edits });
  expect(readFileSync(join(root, 'served/inside.yaml'), 'utf8')).toBe(`${PIPELINE}id: r.n\n`);
  expect(listing()).toEqual(before);
});

test("records' text stays text, on the page and in Solr's queries", async () => {
  const name = collectionName();
  const markup = '<img src=x class=planted>';
  const kinds = [markup, '*:*', '{!lucene}*:*', '${rows}', 'a" OR kind:*', 'back\\slash'];
  const records = Array.from({ length: 30 }, (_, at) => ({
    id: `r${at}`,
    title: `${markup} word${at}`,
    kind: kinds[at % kinds.length],
  }));
  const dir = folder({
    'a.jsonl': jsonLines([{ id: 'bad', price: markup, [markup]: 1 }, ...records]),
    [`${name}.json`]: {
      source: { file: { path: 'a.jsonl' } },
      steps: [{ set: { price: 'num(r.price)' } }],
      sinks: { search: { solr: { collection: name, fields: { title: 'text', kind: 'string' } } } },
    },
  });
  const page = await open((await startConsole(dir)).url, name);
  async function showsAsText(where: string): Promise<void> {
    await page
      .locator(where)
      .filter({ hasText: markup.slice(0, 15) })
      .first()
      .waitFor({ state: 'attached' });
    expect(await page.locator('.planted').count()).toBe(0);
  }
  await button(page, 'Start').click();
  await page.locator('.state .completed').waitFor();
  await show(page, 'Builder');
  await showsAsText('th');
  await show(page, 'Rejects');
  await showsAsText('.reject summary');
  await show(page, 'Explore');
  await showsAsText('figure svg');

  for (const kind of kinds) {
    await page
      .getByRole('region', { name: 'kind' })
      .getByRole('button', { name: `${kind} 5`, exact: true })
      .click();
    await finds(page, 5);
    await button(page, `Remove the filter kind: ${kind}`).click();
    await finds(page, 30);
  }
  // The last two are values that five records have.
  const searches = { 'id:r1': 0, '{!lucene}id:r1': 0, 'word1 OR word2': 0, 'word*': 0, '${rows}': 5, '*:*': 5 };
  for (const [words, count] of Object.entries(searches)) {
    await page.getByRole('searchbox').fill(words);
    await finds(page, count);
    expect(await page.getByRole('alert').allTextContents(), words).toEqual([]);
  }
  await page.getByRole('searchbox').fill('planted word7');
  await finds(page, 1);
  await showsAsText('.hit strong');
});

test('no secret reaches the page, and saving keeps those that are typed into the file', async () => {
  const server = createServer(({ url, headers }, reply) => reply.writeHead(403).end(`No: ${url} ${headers['x-key']}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const name = collectionName();
  const text = `properties: feed.properties
params:
  apiKey: hush-default
source:
  http:
    # password: hush-comment
    url: http://${host}/a.csv?a=\${env.FEED_KEY}&b=hush-query&c=\${feedToken}&d=\${apiKey}
    headers:
      x-key: hush-header
sinks:
  search:
    solr:
      url: http://solr:hush-password@${host}/solr
      collection: ${name}
`;
  const dir = folder({
    [`${name}.yaml`]: text,
    'feed.properties': 'feedToken=hush-property\n',
    'torn.yaml': 'source:\n  http:\n    headers:\n      x-key: hush-torn: 1\nsinks:\n  out:\n    log: {}\n',
  });
  const { api } = await startConsole(dir, { FEED_KEY: 'hush-environment' });
  const at = `pipelines/${name}`;
  await api(`${at}/actions/start`, {});
  const overview = await until(async () => {
    const { body } = await api(at);
    return body.runs.length > 0 && body.runs[0].status !== 'running' && body;
  });
  const edits = [{ path: ['id'], value: 'r.n' }];
  const failures = [
    overview,
    await api(`${at}/sample`, { edits }),
    await api(`${at}/explore`, { q: '', filters: [], start: 0 }),
  ];
  for (const failure of failures) expect(JSON.stringify(failure)).toContain('403');
  const others = [
    await api('pipelines'),
    await api('pipelines/torn'),
    await api('pipelines/torn/draft', { edits: [] }),
    await api(`${at}/rejects`),
    await api(`${at}/draft`, { edits }),
    await api(`${at}/save`, { edits }),
  ];
  expect(JSON.stringify([failures, others]).match(/.{0,80}hush-\w+/g)).toBeNull();

  const masked = [{ path: ['source', 'http', 'url'], value: overview.tree.source.http.url }];
  expect((await api(`${at}/save`, { edits: masked })).body.outcome).toBe('saved');
  expect(readFileSync(join(dir, `${name}.yaml`), 'utf8')).toBe(`${text}id: r.n\n`);
});
