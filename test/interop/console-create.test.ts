import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { describeSchedule, putSchedule } from '../../control/schedules.ts';
import { apiServer } from '../support/api-server.ts';
import { folder, published, until, writeFiles } from '../support/cli.ts';
import { browserPages, button, collectionName, eventually, show, startConsole } from '../support/console-rig.ts';
import { testDatabase } from '../support/databases.ts';
import { search, uniqueName } from '../support/solr.ts';
import { temporalClient } from '../support/temporal.ts';
import { workbookOf } from '../support/workbook.ts';

const open = browserPages();

test('Create takes a workbook, an API and a database, keeps their secrets, and can be cancelled', async () => {
  const sheet = (name, title) => ({
    name,
    rows: [
      ['id', 'title'],
      [1, title],
    ],
  });
  const dir = folder({ 'book.xlsx': await workbookOf({ sheets: [sheet('Old', 'Candle'), sheet('New', 'Lantern')] }) });
  const database = await testDatabase('postgres');
  await database.query(
    `create table product (sku int primary key, title text); insert into product values (1, 'Stool')`,
  );
  const { password } = new URL(database.url);
  const shop = await apiServer(({ headers }) =>
    headers.authorization === 'Bearer open-sesame' ? { body: [{ id: 1, title: 'Kettle' }] } : { status: 401 },
  );
  const { url, api } = await startConsole(dir);
  const page = await open(url);
  const answers: Promise<string>[] = [];
  page.on('response', (response) => answers.push(response.text().catch(() => '')));
  const box = (name: string) => page.getByLabel(name, { exact: true });
  async function creates(title: string): Promise<void> {
    await button(page, 'Create').click();
    await page.getByRole('region', { name: 'From the source' }).getByText(title, { exact: true }).waitFor();
    await show(page, 'Penstock');
  }

  const silent = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void silent.close());
  await once(silent, 'listening');
  const asked = once(silent, 'request');
  await box('URL or path of a feed').fill(`http://127.0.0.1:${silent.address().port}/slow.csv`);
  await button(page, 'Create').click();
  const hungUp = once((await asked)[1], 'close');
  await button(page, 'Cancel').click();
  await hungUp;
  await button(page, 'Create').waitFor();
  expect([await page.getByRole('alert').count(), readdirSync(dir)]).toEqual([0, ['book.xlsx']]);

  await box('URL or path of a feed').fill(' book.xlsx ');
  await button(page, 'Create').click();
  await eventually(() => page.getByRole('alert').textContent()).toMatch(/Old.*New.*Fill in “Sheet”/s);
  await page.locator('[name=sheet]:focus').fill('New');
  await creates('Lantern');

  await box('URL or path of a feed').fill(shop.url);
  await page.getByText('Headers, sheet and more').click();
  await box('Headers').fill('Authorization: Bearer open-sesame');
  await creates('Kettle');

  const name = collectionName();
  await box('URL or path of a feed').fill(database.url.replace(`:${password}`, ''));
  await box('Password').fill(password);
  await box('Name').fill(name);
  await button(page, 'Create').click();
  await eventually(() => page.getByRole('alert').textContent()).toMatch(/Name a table with “Table”.*product/s);
  await box('Table').fill('product');
  await creates('Stool');
  await api(`pipelines/${name}/actions/start`, {});
  await until(async () => (await api(`pipelines/${name}`)).body.runs[0].status === 'completed');
  expect(await search(name, '*:*')).toMatchObject([{ title: 'Stool' }]);

  const files = readdirSync(dir).filter((file) => file.endsWith('.yaml'));
  expect(files).toHaveLength(3);
  const seen = [...(await Promise.all(answers)), ...files.map((file) => readFileSync(join(dir, file), 'utf8'))].join();
  for (const secret of [password, 'open-sesame']) expect(seen).not.toContain(secret);
});

test('a renamed pipeline keeps its runs, position, output, schedule and place in a chain', async () => {
  const [before, after, first, taken] = ['before', 'after', 'first', 'taken'].map(uniqueName);
  const gate = Promise.withResolvers<void>();
  const feed = await apiServer(() => gate.promise.then(() => ({ body: [{ id: 1 }] })));
  const text = (source: string) =>
    `source: { file: { path: in, only: new${source} } }\nschedule: { every: 1000h }\nsinks: { out: { file: { path: out } } }\n`;
  const dir = folder({
    'in/1.csv': 'id\n1\n',
    [`${before}.yaml`]: text(''),
    [`${first}.yaml`]: `source: { http: { url: "${feed.url}" } }\nsinks: { out: { log: {} } }\nthen: [${before}] # Next.\n`,
  });
  const path = join(dir, `${before}.yaml`);
  const [{ url, api }, client] = await Promise.all([startConsole(dir), temporalClient()]);
  const runs = async (name: string) => (await api(`pipelines/${name}`)).body.runs;
  const completed = async (name: string) => (await runs(name)).filter(({ status }) => status === 'completed').length;
  const refusal = async (to: string) => (await api(`pipelines/${before}/rename`, { to })).body.error;

  await api(`pipelines/${first}/actions/start`, {});
  await until(() => feed.requests.length);
  expect(await refusal(after)).toMatch(`${first}, which starts it, has an open run`);
  expect((await api(`pipelines/${first}/rename`, { to: after })).body.error).toMatch('It has an open run');
  gate.resolve();
  await until(async () => (await completed(before)) === 1 && (await completed(first)) === 1);

  for (const pipeline of [before, taken])
    await putSchedule(client, { pipeline, path }, { every: 1000 }, 'q', { paused: true });
  onTestFinished(() => Promise.allSettled([before, after, taken].map((id) => client.schedule.getHandle(id).delete())));
  expect(await refusal(first)).toMatch(`There is a pipeline named ${first}`);
  expect(await refusal(taken)).toMatch(`Temporal has a schedule named ${taken}`);
  expect(await refusal(after)).toMatch('Its schedule is not the one in its file');
  await putSchedule(client, { pipeline: before, path }, { every: 3_600_000_000 }, 'night');

  // With another name and another source at once, the store would take it for another pipeline.
  writeFiles(dir, { [`${before}.yaml`]: text(', entries: "*"'), 'in/2.csv': 'id\n2\n' });
  const page = await open(url, `${before}/build`);
  await page.getByRole('textbox', { name: 'path' }).fill('elsewhere');
  await button(page, 'Rename the pipeline').click();
  await page.getByRole('dialog').getByText('It has unsaved edits').waitFor();
  await page.keyboard.press('Escape');
  await button(page, 'Discard').click();
  await button(page, 'Rename the pipeline').click();
  await page.getByLabel('New name').fill(` ${after} `);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: after, level: 1 }).waitFor();
  expect(page.url()).toMatch(`#/${after}/build`);

  expect(readFileSync(path, 'utf8')).toBe(`name: ${after}\n${text(', entries: "*"')}`);
  expect(readFileSync(join(dir, `${first}.yaml`), 'utf8')).toContain(`then: [${after}] # Next.`);
  expect(await describeSchedule(client, before)).toBeUndefined();
  expect(await describeSchedule(client, after)).toMatchObject({
    action: { taskQueue: 'night', args: [{ pipeline: after }] },
    state: { paused: true },
  });
  writeFiles(dir, { [`${before}.yaml`]: `name: ${after}\n${text('')}` });
  await api(`pipelines/${after}/actions/start`, {});
  await until(async () => (await completed(after)) === 2);
  expect(await runs(after)).toMatchObject([{ read: 1 }, { read: 1 }]);
  expect(
    published(join(dir, 'out'))
      .map(({ id }) => id)
      .sort(),
  ).toEqual(['1', '2']);
});
