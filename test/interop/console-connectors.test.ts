// The builder on real servers. One console serves all the cases, each in a page of its own.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Admin, Producer, stringSerializers } from '@platformatic/kafka';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { openStorage } from '../../connectors/storage/index.ts';
import { kafka } from '../../services/kafka.ts';
import { start } from '../../services/supervisor.ts';
import { startAcme } from '../fixtures/acme-server.ts';
import { localBroker, rabbitQueue } from '../support/amqp.ts';
import { apiServer } from '../support/api-server.ts';
import { ofCursor, PRODUCTS } from '../support/api-styles.ts';
import { certificate } from '../support/certificate.ts';
import { writeFiles } from '../support/cli.ts';
import { browserPages, button, eventually, startConsole } from '../support/console-rig.ts';
import { testDatabase } from '../support/databases.ts';
import { unique } from '../support/kafka.ts';
import { pluginFiles } from '../support/manual-plugin.ts';
import { startS3 } from '../support/s3.ts';
import { workbookOf } from '../support/workbook.ts';

const SECRET = 'open-sesame';

const open = browserPages();
let s3: Awaited<ReturnType<typeof startS3>>;
let served: { dir: string; url: URL };
const endings: (() => unknown)[] = [];
beforeAll(async () => {
  s3 = await startS3();
  endings.push(s3.close);
  for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);
  const dir = mkdtempSync(join(tmpdir(), 'penstock-test-'));
  endings.push(() => rmSync(dir, { recursive: true }));
  served = { dir, ...(await startConsole(dir, {}, (end) => endings.push(end))) };
});
afterAll(async () => {
  for (const end of endings.toReversed()) await end();
});

const box = (page: Page, name: string) => page.getByRole('textbox', { name, exact: true });

/** Opens the builder on a new pipeline. No answer to the page may have the secret. */
async function build(pipeline: object, secret = SECRET) {
  const name = unique('p');
  writeFiles(served.dir, { [`${name}.yaml`]: stringify({ sinks: { out: { log: {} } }, ...pipeline }) });
  const page = await open(served.url, `${name}/build`);
  const answers: Promise<string>[] = [];
  page.on('response', (response) => answers.push(response.text().catch(() => '')));
  return {
    page,
    async has(settings: Record<string, string>) {
      for (const [label, value] of Object.entries(settings)) expect(await box(page, label).inputValue()).toBe(value);
    },
    /** Waits until a column of a sample has these values. */
    async shows(column: string, values: string[], region = 'From the source') {
      const table = page.getByRole('region', { name: region, exact: true });
      async function look() {
        const at = (await table.locator('th').allTextContents()).indexOf(column);
        const problems = await page.getByRole('alert').allTextContents();
        return [...problems, ...(await table.locator(`td:nth-child(${at + 1})`).allTextContents())];
      }
      await eventually(look).toEqual(values);
    },
    async fetches(label: string, value: string) {
      await box(page, label).first().fill(value);
      await button(page, 'Fetch sample').click();
    },
    async saves(wanted: object) {
      await button(page, 'Save').click();
      await page.getByText('Saved', { exact: true }).waitFor();
      expect(parse(readFileSync(join(served.dir, `${name}.yaml`), 'utf8'))).toMatchObject(wanted);
      expect((await Promise.all(answers)).join() + (await page.content())).not.toContain(secret);
    },
  };
}

test('Kafka: samples make no consumer group, and send nothing to a sink', async () => {
  const brokers = (await start(kafka)).addresses.kafka;
  const [lamps, desks, copies, consumerGroup] = ['lamps', 'desks', 'copies', 'group'].map(unique);
  const client = { clientId: 'test', bootstrapBrokers: [brokers] };
  const [admin, producer] = [new Admin(client), new Producer({ ...client, serializers: stringSerializers })];
  onTestFinished(() =>
    admin.deleteTopics({ topics: [lamps, desks] }).finally(() => Promise.all([admin.close(), producer.close()])),
  );
  await admin.createTopics({ topics: [lamps, desks], partitions: 1, replicas: 1 });
  const message = (topic: string, title: string) => ({ topic, value: JSON.stringify({ title }) });
  await producer.send({ messages: [message(lamps, 'Candle'), message(lamps, 'Lantern'), message(desks, 'Bureau')] });

  const { page, has, shows, fetches, saves } = await build({
    source: { kafka: { brokers, topic: lamps, consumerGroup } },
    sinks: { copy: { kafka: { brokers, topic: copies } } },
  });
  await has({ brokers, topic: lamps, consumerGroup });
  await shows('title', ['Candle', 'Lantern']);
  await fetches('topic', desks);
  await shows('title', ['Bureau']);
  await button(page, 'copy kafka').click();
  await has({ topic: copies });
  await shows('title', ['Bureau'], 'To this sink');
  await saves({ source: { kafka: { brokers, topic: desks, consumerGroup } } });
  expect([...(await admin.listGroups()).keys()]).not.toContain(consumerGroup);
  expect(await admin.listTopics()).not.toContain(copies);
});

test('a queue: samples leave every message, and create no queue', async () => {
  const url = await localBroker();
  const [few, many, copies, misspelt] = Array.from({ length: 4 }, () => rabbitQueue(url));
  const orders = Array.from({ length: 50 }, (_, n) => ({ title: `Order ${n}` }));
  await Promise.all([few.send(['{"title":"Candle"}']), many.send(orders.map((order) => JSON.stringify(order)))]);

  const { page, has, shows, fetches, saves } = await build({
    source: { amqp: few.settings },
    sinks: { copy: { amqp: copies.settings } },
  });
  await has(few.settings);
  await shows('title', ['Candle']);
  await fetches('queue', misspelt.name);
  await page.locator('.samples .notice').getByText(misspelt.name).waitFor();
  await fetches('queue', many.name);
  const first = orders.slice(0, 20).map(({ title }) => title);
  await shows('title', first);
  await button(page, 'copy amqp').click();
  await has(copies.settings);
  await shows('title', first, 'To this sink');
  await saves({ source: { amqp: many.settings } });
  await eventually(() => Promise.all([few, many, copies, misspelt].map(({ ready }) => ready()))).toEqual([
    1,
    50,
    undefined,
    undefined,
  ]);
  expect(await many.records()).toEqual(orders);
});

test('S3: samples archive and write nothing', async () => {
  const bucket = await openStorage(s3.url);
  await bucket.write('in/lamps/a.csv', Buffer.from('title\nCandle\n'));
  await bucket.write('in/desks/a.csv', Buffer.from('title\nBureau\n'));
  const { has, shows, fetches, saves } = await build(
    {
      source: { file: { path: `${s3.url}/in/lamps`, archive: 'done' } },
      sinks: { copy: { file: { path: `${s3.url}/out` } } },
    },
    s3.env.AWS_SECRET_ACCESS_KEY,
  );
  await has({ path: `${s3.url}/in/lamps`, archive: 'done' });
  await shows('title', ['Candle']);
  await fetches('path', `${s3.url}/in/desks`);
  await shows('title', ['Bureau']);
  await saves({ source: { file: { path: `${s3.url}/in/desks`, archive: 'done' } } });
  const left = await Promise.all(['in/lamps', 'in/desks', 'out'].map((folder) => bucket.children(folder)));
  expect(left).toEqual([['a.csv'], ['a.csv'], []]);
});

test('HTTPS: the certificate is checked, and a secret header is sent and kept', async () => {
  const { ca, key, cert } = certificate();
  const asked: string[] = [];
  const server = createServer({ key, cert }, ({ url, headers }, reply) => {
    asked.push(url);
    reply.writeHead(headers.authorization === SECRET ? 200 : 401).end(`title\n${url}\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `https://127.0.0.1:${server.address().port}`;
  const http = { url: `${origin}/lamps.csv`, headers: { Authorization: SECRET }, tls: { ca: certificate().ca } };

  const { page, has, shows, fetches, saves } = await build({ source: { http } });
  await has({ url: http.url, ca: http.tls.ca });
  await eventually(() => page.getByRole('alert').textContent()).toMatch(/certificate/);
  await fetches('ca', ca);
  await shows('title', ['/lamps.csv']);
  await box(page, 'url').fill(`${origin}/de`);
  await fetches('url', `${origin}/desks.csv`);
  await shows('title', ['/desks.csv']);
  await saves({ source: { http: { ...http, url: `${origin}/desks.csv`, tls: { ca } } } });
  expect(new Set(asked)).toEqual(new Set(['/lamps.csv', '/desks.csv']));
});

test('a database: samples have children, and cannot write', async () => {
  const database = await testDatabase('postgres');
  await database.query(`create table product (id int primary key, title text);
    create table variant (product_id int, colour text);
    create sequence taken;
    insert into product values (1, 'Candle'), (2, 'Bureau');
    insert into variant values (2, 'oak')`);
  const children = { variants: { query: 'select * from variant', match: { product_id: 'id' } } };
  const sql = { url: database.url, query: 'select * from product', children };

  const { page, shows, fetches, saves } = await build({ source: { sql } }, new URL(database.url).password);
  expect(await box(page, 'query').first().inputValue()).toBe(sql.query);
  await shows('title', ['Candle', 'Bureau']);
  await fetches('query', "select id, nextval('taken') from product");
  await eventually(() => page.getByRole('alert').textContent()).toMatch(/read-only/);
  const query = 'select * from product where id > 1';
  await fetches('query', query);
  await shows('variants', [expect.stringContaining('oak')]);
  await saves({ source: { sql: { ...sql, query } } });
});

test('a workbook: samples follow the sheet', async () => {
  const sheet = (name: string, title: string) => ({ name, rows: [['title'], [title]] });
  writeFiles(served.dir, {
    'a.xlsx': await workbookOf({ sheets: [sheet('Lamps', 'Candle'), sheet('Desks', 'Bureau')] }),
  });
  const { page, has, shows, saves } = await build({
    source: { file: { path: 'a.xlsx' } },
    format: { xlsx: { sheet: 'Lamps' } },
  });
  await has({ path: 'a.xlsx', sheet: 'Lamps' });
  await shows('title', ['Candle']);
  await box(page, 'sheet').fill('Desks');
  await shows('title', ['Bureau']);
  await saves({ format: { xlsx: { sheet: 'Desks' } } });
});

test('a paged API: samples go over the pages', async () => {
  const { url } = await apiServer(({ query }) => {
    const { items, cursor } = ofCursor(query.cursor);
    return { body: { items, cursor } };
  });
  const { has, shows, fetches, saves } = await build({
    source: { http: { url, pages: { query: { cursor: 'body.cursor' } } } },
    format: { json: { records: 'items' } },
  });
  await has({ url, 'query cursor': 'body.cursor', records: 'items' });
  const names = PRODUCTS.map(({ name }) => name);
  await shows('name', names);
  await fetches('query cursor', 'page < 2 ? body.cursor : null');
  await shows('name', names.slice(0, 8));
  await saves({ source: { http: { url, pages: { query: { cursor: 'page < 2 ? body.cursor : null' } } } } });
});

test("a plug-in's source, step and sink have forms and samples, and the sink is sent nothing", async () => {
  const [first, second] = await Promise.all([startAcme(), startAcme()]);
  for (const [at, acme] of [first, second].entries()) {
    onTestFinished(acme.close);
    acme.addOrders([{ id: 'a', card: `1234567${at}` }]);
  }
  writeFiles(served.dir, pluginFiles);
  const { page, has, shows, fetches, saves } = await build({
    plugins: ['./acme.ts'],
    source: { orders: { url: first.url, token: SECRET } },
    steps: [{ mask: { field: 'card', keep: 4 } }],
    sinks: { books: { ledger: { url: first.url } } },
  });
  await has({ url: first.url });
  await shows('card', ['12345670']);
  await fetches('url', second.url);
  await shows('card', ['12345671']);
  await button(page, /^mask/).click();
  await has({ field: 'card', keep: '4' });
  await fetches('keep', '2');
  await shows('card', ['******71'], 'After');
  await button(page, 'books ledger').click();
  await has({ url: first.url });
  await fetches('url', second.url);
  await shows('card', ['******71'], 'To this sink');
  await saves({
    source: { orders: { url: second.url, token: SECRET } },
    steps: [{ mask: { field: 'card', keep: 2 } }],
    sinks: { books: { ledger: { url: second.url } } },
  });
  expect([first.entries(), second.entries()]).toEqual([[], []]);
});
