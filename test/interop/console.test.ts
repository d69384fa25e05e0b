import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Locator, Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { folder, project } from '../support/cli.ts';
import {
  browserPages,
  button,
  collectionName,
  eventually,
  finds,
  press,
  show,
  startConsole,
  tabTo,
} from '../support/console-rig.ts';
import { search } from '../support/solr.ts';

const open = browserPages();

const GENRES = ['Drama', 'Comedy', 'Western'];
const FILMS = Array.from({ length: 60 }, (_, at) => {
  const title = `The ${at % 10 === 0 ? 'Lighthouse' : 'Harbour'} of Chapter ${at}`;
  return `f${at},${title},${GENRES[at % 3]},${5 + at}.50,${at === 40 ? 'long' : `${80 + at} min`}\n`;
});

const ledger = (page: Page) => page.locator('.ledger dd').allTextContents();
const badge = (page: Page) => page.locator('.state .badge').textContent();

test('a CSV becomes a pipeline that is previewed, run, mended, replayed and searched', async () => {
  const name = collectionName();
  const dir = folder({ 'films.csv': `id,title,genre,price,length\n${FILMS.join('')}` });
  const file = join(dir, `${name}.yaml`);
  const page = await open((await startConsole(dir)).url);
  await page.getByText('No pipeline in this folder yet').waitFor();
  await page.getByLabel('URL or path of a feed').fill('films.csv');
  await page.getByLabel('Name').fill(name);
  await button(page, 'Create').click();
  await page
    .getByRole('region', { name: 'From the source' })
    .getByText('The Harbour of Chapter 1', { exact: true })
    .waitFor();
  appendFileSync(file, '# Written in an editor.\n');
  await page.reload();

  await button(page, '+ Add a step').click();
  await button(page, 'Add set').click();
  await button(page, '+ Add to set').click();
  await page.getByLabel('set name 1').fill('minutes');
  await page.keyboard.press('Tab');
  await page.getByLabel('set minutes').fill("num(r.length.replace(' min', ''))");
  const after = page.getByRole('region', { name: 'After', exact: true });
  await eventually(() => after.locator('tbody td:first-child').allTextContents()).toContain('81');
  expect(readFileSync(file, 'utf8')).not.toContain('minutes');
  await button(page, 'Save').click();
  await page.getByText('Saved', { exact: true }).waitFor();
  expect(readFileSync(file, 'utf8')).toMatch(/minutes: num\(.*# Written in an editor/s);

  await show(page, 'Overview');
  await button(page, 'Start').click();
  await eventually(() => badge(page)).toBe('completed');
  expect(await ledger(page)).toEqual(['60', '59', '0', '1']);

  await show(page, 'Rejects');
  await page.getByText('films.csv, line 42').waitFor();
  expect(await page.locator('.reject pre').textContent()).toContain('"length": "long"');
  await show(page, 'Builder');
  await button(page, 'set minutes').click();
  await page.getByRole('textbox', { name: 'set minutes' }).fill('parseInt(r.length) || null');
  await button(page, 'Save').click();
  await page.getByText('Saved', { exact: true }).waitFor();
  await show(page, 'Rejects');
  await button(page, 'Replay').click();
  await page.getByText(/Replay, /).waitFor();
  expect(await ledger(page)).toEqual(['1', '1', '0', '0']);
  expect(await search(name, 'id:f40')).toHaveLength(1);

  await show(page, 'Explore');
  await finds(page, 60);
  await page.getByRole('searchbox').fill('lighthouse');
  await finds(page, 6);
  expect(await page.locator('.hit mark').allTextContents()).toEqual(Array(6).fill('Lighthouse'));
  await page.getByRole('region', { name: 'genre' }).getByRole('button', { name: 'Western' }).click();
  await finds(page, 2);
});

test('a misspelt setting is mended in the builder, and the schedule is switched on and off', async () => {
  const { name, dir } = project(
    'source:\n  file:\n    pth: a.csv\nsinks:\n  out:\n    log: {}\nschedule:\n  cron: 0 3 * * *\n',
    { 'a.csv': 'n\n1\n' },
  );
  const page = await open((await startConsole(dir)).url, `${name}/build`);
  await page.getByText('Did you mean "path"?').waitFor();
  await page.getByLabel('path', { exact: true }).fill('a.csv');
  await button(page, 'Remove pth').click();
  await page.getByRole('region', { name: 'From the source' }).waitFor();
  await button(page, 'Save').click();
  await page.getByText('Saved', { exact: true }).waitFor();
  await show(page, 'Overview');
  await button(page, 'Switch on').click();
  await page.getByText('The next run starts').waitFor();
  await button(page, 'Switch off').click();
  await page.getByText('not yet in Temporal').waitFor();
});

test('a pipeline is built by keyboard alone, and the focus is in sight after each addition and removal', async () => {
  const dir = folder({ 'films.csv': `id,title,genre,price,length\n${FILMS.join('')}` });
  const name = collectionName();
  const page = await open((await startConsole(dir)).url);
  const { keyboard } = page;
  const field = (label: string) => page.getByLabel(label, { exact: true });
  const back = 'Shift+Tab';
  function isFocused(target: Locator): Promise<void> {
    const look = () =>
      target.evaluate((element) => {
        const { x, y, width, height } = element.getBoundingClientRect();
        const onTop = element.ownerDocument.elementFromPoint(x + width / 2, y + height / 2);
        return element.matches(':focus-visible') && element.contains(onTop);
      });
    return eventually(look).toBe(true);
  }
  async function fillIn(...texts: string[]): Promise<void> {
    for (const text of texts) {
      await keyboard.press('ControlOrMeta+A');
      await keyboard.type(text);
      await keyboard.press('Tab');
    }
  }
  async function add(what: string, kind: string): Promise<void> {
    await press(page, button(page, `+ Add a ${what}`), back);
    await press(page, button(page, `Add ${kind}`));
  }

  await tabTo(page, field('URL or path of a feed'));
  await fillIn('films.csv', name);
  await press(page, button(page, 'Create'));
  await isFocused(page.getByRole('link', { name: 'Builder', exact: true }));
  await tabTo(page, button(page, '+ Add a sink'));

  // The form must not depend on how soon the server answers, so its answers are held back.
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route('**/draft', (route) => released.then(() => route.continue()));
  await add('step', 'set');
  await isFocused(field('Kind of step'));
  const rows = [
    ['loud', 'r.title.toUpperCase()'],
    ['spare', '1'],
    ['kind', 'r.genre'],
  ];
  for (const [at, row] of rows.entries()) {
    await press(page, button(page, '+ Add to set'));
    await isFocused(field(`set name ${at + 1}`));
    await fillIn(...row);
    await isFocused(button(page, `Remove ${row[0]}`));
  }
  await press(page, button(page, 'Remove spare'), back);
  await isFocused(field('set name 2'));
  expect(await field('set name 2').inputValue()).toBe('kind');
  release();

  await add('step', 'rename');
  await press(page, button(page, '+ Add to rename'));
  await isFocused(field('rename name 1'));
  await press(page, button(page, 'Remove name'));
  await isFocused(button(page, '+ Add to rename'));
  await press(page, button(page, 'Remove step'));
  await isFocused(button(page, 'set loud, kind'));
  await tabTo(page, button(page, '+ Add a sink'));
  await add('step', 'filter');
  await tabTo(page, field('filter'));
  await fillIn("r.genre === 'Drama'");
  await press(page, button(page, 'Move up'));
  await isFocused(button(page, 'Move up'));

  await add('sink', 'file');
  await isFocused(field('Name of the sink'));
  await fillIn('copy');
  await isFocused(field('Kind of sink'));
  await tabTo(page, field('path'));
  await fillIn('out');
  await press(page, button(page, 'Save'));
  await page.getByText('Saved', { exact: true }).waitFor();
  await isFocused(button(page, 'Save'));

  const { steps, sinks } = parse(readFileSync(join(dir, `${name}.yaml`), 'utf8'));
  expect(steps.slice(-2)).toEqual([
    { filter: "r.genre === 'Drama'" },
    { set: { loud: 'r.title.toUpperCase()', kind: 'r.genre' } },
  ]);
  expect(sinks.copy).toEqual({ file: { path: 'out' } });
});
