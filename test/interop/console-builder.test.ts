import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { MASK } from '../../console/tree.ts';
import { project, writeFiles } from '../support/cli.ts';
import { browserPages, button, eventually, show, startConsole } from '../support/console-rig.ts';

const open = browserPages();

const SINK = 'sinks:\n  out:\n    log: {}\n';

async function openBuilder(text: string, files = {}) {
  const { name, dir, file } = project(text, files);
  const page = await open((await startConsole(dir)).url, `${name}/build`);
  const status = () => page.locator('.saving [role=status]').textContent();
  return {
    ...{ page, dir, file, status },
    field: (label: string) => page.getByLabel(label, { exact: true }),
    disk: () => readFileSync(file, 'utf8'),
    cells: (title: string) => page.getByRole('region', { name: title, exact: true }).locator('td').allTextContents(),
    async add(kind: string) {
      await button(page, '+ Add a step').click();
      await button(page, `Add ${kind}`).click();
    },
    async save() {
      await button(page, 'Save').click();
      await eventually(status).toBe('Saved');
    },
  };
}

/** Holds back the page's requests to an address, until the function that it gives is called. */
async function holdBack(page, pattern: string) {
  const { promise, resolve } = Promise.withResolvers<void>();
  await page.route(pattern, (route) => promise.then(() => route.continue()), { times: 1 });
  return resolve;
}

test('edits outlast a change on disk and another view, and "Saved" is true', async () => {
  const text = `source:\n  file:\n    path: a.csv\nid: r.n\n${SINK}`;
  const { page, file, field, status, disk, add, save } = await openBuilder(text, { 'a.csv': 'n\n1\n' });
  await add('filter');
  await field('filter').fill('r.n > 0');
  writeFileSync(file, `${text}owner: me # from an editor\n`);
  await show(page, 'Overview');
  await show(page, 'Builder');
  await page.getByText('The file has changed on disk').waitFor();
  await button(page, 'Save').dblclick();
  await eventually(status).toBe('Saved');
  expect(disk()).toContain('owner: me # from an editor');
  expect(parse(disk()).steps).toEqual([{ filter: 'r.n > 0' }]);
  expect(await page.locator('.saving .problem, dialog').count()).toBe(0);

  await button(page, /^filter/).click();
  await field('filter').fill('r.n > 1');
  writeFileSync(file, disk().replace('> 0', '> 2'));
  await button(page, 'Save').click();
  await eventually(() => page.getByRole('dialog').textContent()).toContain('steps[0].filter is nowr.n > 2');
  await button(page, 'Save mine').click();
  await eventually(status).toBe('Saved');
  expect(disk()).toContain('r.n > 1');

  await field('filter').fill('r.n > 3');
  const release = await holdBack(page, '**/save');
  await button(page, 'Save').click();
  await field('filter').fill('r.n > 4');
  release();
  await eventually(disk).toContain('r.n > 3');
  await eventually(status).toBe('Unsaved edits');
  await save();
  expect(disk()).toContain('r.n > 4');

  // With no edits, the screen follows the disk.
  writeFileSync(file, disk().replace('> 4', '> 5'));
  await eventually(() => field('filter').inputValue()).toBe('r.n > 5');
  await field('filter').fill(MASK);
  await button(page, 'Save').click();
  await page.locator('.saving .problem').waitFor();
  await button(page, 'Discard').click();
  await eventually(() => page.getByRole('alert').count()).toBe(0);
  expect(await status()).toBe('Saved');
});

test('a mask stays its secret, and no secret goes to an address that is being typed', async () => {
  const asked: string[] = [];
  const server = createServer(({ url, headers }, reply) => {
    asked.push(`${url} ${headers['x-feed']}`);
    reply.writeHead(200, { 'content-type': 'text/csv' }).end(`file\n${url.split('?')[0]}\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const at = `http://127.0.0.1:${server.address().port}`;
  const text = `source:\n  http:\n    url: ${at}/a.csv?apiKey=hush-a\n    headers:\n      x-feed: hush-b\n${SINK}`;
  const { page, field, status, disk, cells, save } = await openBuilder(text);
  const { keyboard } = page;
  await eventually(() => cells('From the source')).toEqual(['/a.csv']);

  await field('headers x-feed').click();
  await keyboard.type('x');
  await eventually(status).toBe('Unsaved edits');
  await keyboard.press('ControlOrMeta+Z');
  await eventually(status).toBe('Saved');
  expect(await field('headers x-feed').inputValue()).toBe(MASK);

  await field('url').focus();
  await keyboard.press('End');
  for (let presses = 0; presses < 5; presses++) await keyboard.press('Backspace');
  await button(page, 'Save').click();
  await page.locator('.mistake').getByText('The dots stand for a secret').waitFor();
  await eventually(status).toBe('Unsaved edits');
  expect(disk()).toBe(text);

  for (const path of ['b', 'b.csv']) {
    const checked = page.waitForResponse((reply) => reply.request().postData()?.includes(`/${path}?`));
    await field('url').fill(`${at}/${path}?apiKey=${MASK}`);
    await checked;
  }
  await page.getByText('they are tried only when you ask').waitFor();
  expect(await cells('From the source')).toEqual([]);
  await button(page, 'Fetch sample').click();
  await eventually(() => cells('From the source')).toEqual(['/b.csv']);
  expect([...new Set(asked)]).toEqual(['/a.csv?apiKey=hush-a hush-b', '/b.csv?apiKey=hush-a hush-b']);

  await field('Kind of source').selectOption('kafka');
  await field('Kind of source').selectOption('http');
  await save();
  expect(disk()).toBe(text.replace('a.csv', 'b.csv'));
  expect(await page.content()).not.toContain('hush');
});

test('mistakes show at their field and tab, names stay with their rows, and samples follow the source', async () => {
  const text = `source:\n  file:\n    path: a.csv\nsteps:\n  - set:\n      a: r.n\n      b: r.n\n${SINK}`;
  const files = { 'a.csv': 'n\n1\n', 'b.csv': 'n\n2\n' };
  const { page, dir, field, status, disk, cells, add, save } = await openBuilder(text, files);
  const { keyboard } = page;
  await eventually(() => cells('From the source')).toEqual(['1']);
  await field('path').fill('b.csv');
  await eventually(() => cells('From the source')).toEqual(['2']);
  writeFiles(dir, { 'b.csv': 'n\n3\n' });
  await button(page, 'Fetch sample').click();
  await eventually(() => cells('From the source')).toEqual(['3']);
  await save();

  await button(page, /^set/).click();
  await field('set name 2').fill('a');
  await eventually(status).toBe('Unsaved edits');
  await keyboard.press('Tab');
  await page.getByText('There is a "a" already. The old name is back.').waitFor();
  await eventually(status).toBe('Saved');
  await field('set name 2').fill('2024');
  await keyboard.press('Tab');
  await keyboard.press('ControlOrMeta+A');
  await keyboard.type('7');

  await add('drop');
  await field('drop').fill('a');
  await button(page, '+ Add to drop').click();
  await keyboard.type('n');
  await eventually(() => cells('After')).toEqual(['7']);
  await save();
  expect(disk()).toContain('      a: r.n\n      2024: 7\n  - drop:\n      - a\n      - n\n');

  await add('filter');
  await field('filter').fill('num(r.amount');
  await page.getByText('These records are from before the last edits.').waitFor();
  expect(await page.locator('.mistake, .wrong').count()).toBe(0);
  await keyboard.press('Tab');
  await page.locator('.field:has([aria-label=filter][aria-invalid=true]) .mistake').waitFor();
  expect(await page.locator('.parts .wrong strong').allTextContents()).toEqual(['filter']);
  await button(page, 'Save').click();
  await page.getByRole('dialog', { name: 'This would break a working pipeline' }).waitFor();
  await button(page, 'Keep editing').click();
  expect(disk()).not.toContain('amount');
  await button(page, 'Save').click();
  await button(page, 'Save anyway').click();
  await eventually(disk).toContain('filter: num(r.amount');
});
