import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { Observer } from '../../control/observe.ts';
import { storeLocation } from '../../engine/home.ts';
import { product } from '../../examples/movies/generate.ts';
import { folder, launch, penstock, project, run, until } from '../support/cli.ts';
import { FeedServer } from '../support/feed-server.ts';
import { freePort } from '../support/ports.ts';
import { allDocuments, dropCollection, search, uniqueName } from '../support/solr.ts';
import { checkpoints, historiesOf, openRun, temporalClient, textsIn } from '../support/temporal.ts';
import { zipOf } from '../support/zip.ts';

const KEY = 'top/secret+key=42';
const PATH = '/v1/subsets/productsMovie.json.zip';
const env = { BESTBUY_API_KEY: KEY };
const products = Array.from({ length: 600 }, (_, at) => product(1_000_000 + at));
const log = { out: { log: {} } };

let feeds;
let zip;
beforeAll(async () => {
  feeds = await FeedServer.start();
  zip = await zipOf({
    'products_1.json': JSON.stringify(products.slice(0, 300)),
    'products_2.json': JSON.stringify(products.slice(300), null, 2),
  });
});
afterAll(() => feeds.close());

const source = (path) => ({ http: { url: `${feeds.url(path)}?apiKey=\${env.BESTBUY_API_KEY}` } });
const figures = ({ read, expanded, delivered, filtered, rejected, sinks }) => ({
  read,
  expanded,
  delivered,
  filtered,
  rejected,
  sinks,
});
const leaks = (texts) => texts.filter((text) => text.includes(KEY) || text.includes(encodeURIComponent(KEY)));

function newCollection() {
  const collection = uniqueName('main');
  onTestFinished(() => dropCollection(collection));
  return collection;
}

describe('a zipped JSON feed over HTTP', () => {
  it('lands in Solr through the movies example, with each file named in the history and the key nowhere', async () => {
    feeds.put(PATH, zip);
    const [collection, store] = [newCollection(), folder()];
    const args = [
      'run',
      'examples/movies/movies.yaml',
      '--json',
      '-p',
      `api=${feeds.url('')}`,
      '-p',
      `collection=${collection}`,
    ];
    const { status, stdout, stderr } = await penstock(args, {
      env: { ...env, PENSTOCK_STORE: store, PENSTOCK_DEBUG: '1' },
    });
    expect(status, stderr).toBe(0);

    const active = products.filter((one) => one.active);
    const report = JSON.parse(stdout);
    expect(report).toMatchObject({
      status: 'completed',
      read: 600,
      delivered: active.length,
      filtered: 600 - active.length,
      rejected: 0,
    });
    const documents = await allDocuments(collection);
    expect(documents).toMatchObject(
      active.map((one) => ({ id: `${one.sku}`, name: one.name, price: one.salePrice, upc: one.upc })),
    );
    expect((await search(collection, 'alien')).length).toBeGreaterThan(0);
    expect(new URL(feeds.requests.at(-1).url, 'http://feeds').searchParams.get('apiKey')).toBe(KEY);

    const history = textsIn(await historiesOf(report.workflowId));
    expect(history.join()).toMatch(/products_1\.json.*products_2\.json/);
    const stored = readdirSync(store, { recursive: true }).filter((name) => statSync(join(store, name)).isFile());
    expect(
      leaks([...history, stdout, stderr, ...stored.map((name) => readFileSync(join(store, name), 'latin1'))]),
    ).toEqual([]);
    expect(stored.filter((name) => name.startsWith('runs/'))).toEqual([]);
  });

  it('lands whole with no steps at all', async () => {
    feeds.put('/whole.zip', zip);
    const collection = newCollection();
    const { file } = project({
      source: source('/whole.zip'),
      id: 'r.sku',
      sinks: { search: { solr: { collection } } },
    });
    expect(await run(file, { env })).toMatchObject({ read: 600, delivered: 600, notices: [] });
    expect(await allDocuments(collection)).toMatchObject(
      products.map(({ sku, upc, categoryPath }) => ({
        sku,
        upc,
        'categoryPath.name': categoryPath.map(({ name }) => name),
      })),
    );
  });
});

describe('after SIGKILL the same command resumes', () => {
  it('in the download and then in the load, and ends as an undisturbed run does', async () => {
    // The script notes each record that it sees, and holds back all but the first hundred until the gate is open.
    const script = `import { appendFileSync, existsSync } from 'node:fs';
      export default async (r) => {
        appendFileSync(process.env.SEEN, r.sku + '\\n');
        if (!existsSync(process.env.GATE)) await new Promise((resolve) => setTimeout(resolve, 25));
        return r;
      }`;
    const steps = [
      { map: { sku: 'r.sku', name: 'r.name', active: 'r.active' } },
      { script: './slow.ts' },
      { filter: 'r.active' },
      { validate: { odd: 'r.sku % 100' } },
    ];
    const fields = { sku: 'long', name: 'text', active: 'boolean' };
    const pipeline = (collection) =>
      project(
        { source: source('/slow.zip'), steps, id: 'r.sku', sinks: { search: { solr: { collection, fields } } } },
        { 'slow.ts': script },
      );
    const [calm, disturbed] = [newCollection(), newCollection()];
    const { name, dir, file } = pipeline(disturbed);
    const start = (seen) =>
      launch(['run', file], { env: { ...env, SEEN: join(dir, seen), GATE: join(dir, 'closed') } });

    feeds.put('/slow.zip', zip);
    feeds.fail({ stallAfter: zip.length >> 1 });
    const downloading = start('first');
    const handle = await openRun(name);
    await until(
      async () => (await new Observer(await temporalClient(), handle.workflowId).look()).progress?.bytes.done > 0,
    );
    await until(() =>
      readdirSync(join(storeLocation(), 'cache', name), { recursive: true }).some((key) => /tail/.test(key)),
    );
    await downloading.kill();

    const loading = start('second');
    await until(async () => (await checkpoints(handle))[0]?.counts.read > 0);
    await loading.kill();
    expect(feeds.requests.at(-1)).toMatchObject({ status: 206 });
    expect(feeds.requests.at(-1).sent).toBeLessThan(zip.length);

    const requests = feeds.requests.length;
    const report = await run(file, { env: { ...env, SEEN: join(dir, 'third'), GATE: dir } });
    expect(feeds.requests.length).toBe(requests);
    expect(readFileSync(join(dir, 'third'), 'utf8')).not.toContain('1000000');
    const undisturbed = await run(pipeline(calm).file, { env: { ...env, SEEN: join(dir, 'calm'), GATE: dir } });
    expect(undisturbed.rejected).toBeGreaterThan(0);
    expect(figures(report)).toEqual(figures(undisturbed));
    expect(await allDocuments(disturbed)).toEqual(await allDocuments(calm));
  });
});

describe('a lasting fault gives one clear message', () => {
  const failure = async (pipeline, status, options = { env }) => {
    const ended = await penstock(['run', project(pipeline).file, '--json'], options);
    expect([ended.status, ended.stderr.match(/^Error:/gm)?.length], ended.stderr).toEqual([status, 1]);
    const { error, workflowId } = JSON.parse(ended.stdout);
    expect(leaks([ended.stdout, ended.stderr, ...(workflowId ? textsIn(await historiesOf(workflowId)) : [])])).toEqual(
      [],
    );
    return error;
  };

  it.each([401, 404])('for a %i', async (status) => {
    feeds.fail({ status, body: `no such key: ${KEY}` });
    expect(await failure({ source: source('/any.zip'), sinks: log }, 1)).toMatch(
      new RegExp(`apiKey=\\$\\{env.BESTBUY_API_KEY\\}.*${status}|${status}.*apiKey=\\$\\{env`),
    );
  });

  it('for an HTML page in place of the zip', async () => {
    feeds.put('/page.zip', '<!DOCTYPE html><html><body>Please sign in</body></html>');
    expect(await failure({ source: source('/page.zip'), sinks: log }, 1)).toMatch(/page\.zip.*HTML page/);
  });

  it('for a corrupt entry', async () => {
    feeds.put('/bad.zip', Buffer.from(zip).fill(7, 5000, 5040));
    expect(await failure({ source: source('/bad.zip'), sinks: log }, 1)).toContain(
      'bad.zip/products_1.json is corrupt',
    );
  });

  it('for a missing placeholder and for a misspelt key, with status 2', async () => {
    expect(await failure({ source: source('/any.zip'), sinks: log }, 2, {})).toContain(
      '${env.BESTBUY_API_KEY} has no value',
    );
    expect(await failure({ source: source('/any.zip'), sink: log }, 2)).toContain('Did you mean "sinks"?');
  });

  it('for a Solr that cannot be reached, before anything is fetched', async () => {
    const url = `http://127.0.0.1:${await freePort()}/solr`;
    const requests = feeds.requests.length;
    expect(
      await failure({ source: source('/any.zip'), sinks: { search: { solr: { url, collection: 'c' } } } }, 1),
    ).toContain(url);
    expect(feeds.requests.length).toBe(requests);
  });
});
