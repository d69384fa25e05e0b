// Explore's page. What it counts is tested on each engine in explore.test.ts.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { writeSample } from '../../examples/loans/sample.ts';
import { folder, jsonLines } from '../support/cli.ts';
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
import { embeddingServer } from '../support/embeddings.ts';

const open = browserPages();

const GRID = 'Income bracket against loan status';
const BRACKETS = {
  '0–25K': 25e3,
  '25K–50K': 5e4,
  '50K–75K': 75e3,
  '75K–100K': 1e5,
  '100K–150K': 15e4,
  'from 150K': 1e9,
};

const chart = (page: Page, name: string) => page.getByRole('figure', { name, exact: true });
const facet = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const focused = (page: Page) => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.title);

/** A whole run may take longer than the page's answers do. */
const loaded = (page: Page, count: number) => page.getByText(`${count} documents`).waitFor({ timeout: 200_000 });

/** What each mark of a chart says of itself. */
async function figures(page: Page, title: string): Promise<Record<string, number>> {
  const labels = await chart(page, title)
    .getByRole('button')
    .evaluateAll((all) => all.map((mark) => mark.ariaLabel));
  return Object.fromEntries(labels.map((label) => label.split(': ')).map(([name, count]) => [name, Number(count)]));
}

/** The loans of a generated file, in which each cell has quotes. */
function loansIn(path: string) {
  const text = readFileSync(path, 'utf8');
  const lines = text.slice(text.indexOf('"') + 1, text.lastIndexOf('"')).split(/"\r?\n"/);
  const [names, ...rows] = lines.map((line) => line.split('","'));
  return rows.map((row) => {
    const cell = (name) => row[names.indexOf(name)];
    const bracket = Object.keys(BRACKETS).find((label) => Number(cell('annual_inc')) < BRACKETS[label]);
    return { state: cell('addr_state'), grade: cell('grade'), cell: `${bracket}, ${cell('loan_status')}` };
  });
}

/** Pairs of a chart's texts that cover each other. */
function overprints(page: Page): Promise<string[]> {
  return page.locator('figure svg').evaluateAll((all) =>
    all.flatMap((svg) => {
      const texts = [...svg.querySelectorAll('text')].map((text) => [text.textContent, text.getBoundingClientRect()]);
      const meet = (a, b) =>
        a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
      return texts.flatMap(([text, box], at) =>
        texts.slice(0, at).flatMap(([other, own]) => (meet(box, own) ? `${text} | ${other}` : [])),
      );
    }),
  );
}

/** The least contrast, as WCAG reckons it, between a grid's figures and their cells. */
function contrastIn(page: Page, title: string): Promise<number> {
  return chart(page, title).evaluate((figure) => {
    const channels = (colour) =>
      colour
        .match(/[\d.]+/g)
        .slice(0, 3)
        .map(Number);
    const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
    const light = (colour) =>
      colour.reduce((sum, value, at) => sum + linear(value) * [0.2126, 0.7152, 0.0722][at], 0.05);
    const paper = channels(getComputedStyle(figure).backgroundColor);
    const texts = figure.querySelectorAll('[aria-label=text] text');
    const ratios = [...figure.querySelectorAll('rect')].map((cell, at) => {
      const { fill, fillOpacity } = getComputedStyle(cell);
      const shade = channels(fill).map((value, channel) => value * fillOpacity + paper[channel] * (1 - fillOpacity));
      const ratio = light(shade) / light(channels(getComputedStyle(texts[at]).fill));
      return Math.max(ratio, 1 / ratio);
    });
    return Math.min(...ratios);
  });
}

test("the loans example's charts fill as it runs and equal its input, and the page keeps its place", async () => {
  const name = collectionName();
  const [example, steps] = ['loans', 'steps'].map((file) => readFileSync(`examples/loans/${file}.yaml`, 'utf8'));
  const crowded = '  - { x: date, y: state }\n  - { x: status, y: date }\n  - x: date\n';
  const dir = folder({
    [`${name}.yaml`]: example.replace('collection: loans', `collection: ${name}`).replace('  - x: date\n', crowded),
    'steps.yaml': steps,
  });
  await writeSample(join(dir, 'data'), 400);
  const loans = loansIn(join(dir, 'data/loans/LoanStats.csv'));
  const { url, api } = await startConsole(dir);
  const page = await open(url, `${name}/explore`);
  const { keyboard } = page;
  await page.getByText(`Nothing in ${name} yet`).waitFor();
  await api(`pipelines/${name}/actions/start`, {});

  async function showsOnly(wanted: object): Promise<number> {
    const matches = loans.filter((loan) => Object.entries(wanted).every(([key, value]) => loan[key] === value));
    const tally = (key) =>
      Object.fromEntries([...Map.groupBy(matches, (loan) => loan[key])].map(([value, all]) => [value, all.length]));
    await finds(page, matches.length);
    await eventually(() => figures(page, GRID)).toEqual(tally('cell'));
    await eventually(() => figures(page, 'Loans by state')).toEqual(tally('state'));
    for (const title of ['date', 'location', 'date against state'])
      await eventually(async () => Object.values(await figures(page, title)).reduce((a, b) => a + b, 0)).toBe(
        matches.length,
      );
    return matches.length;
  }
  await loaded(page, 400);
  await showsOnly({});
  expect(await overprints(page)).toEqual([]);
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    expect(await contrastIn(page, GRID)).toBeGreaterThan(4.5);
  }

  // A facet has more values, and the one that is chosen keeps the focus.
  const states = facet(page, 'state').getByRole('button');
  await expect(states.allTextContents()).resolves.toMatchObject({ length: 10, 8: expect.stringMatching(/^other/) });
  await press(page, states.last());
  await eventually(() => states.count()).toBe(26);
  await facet(page, 'grade').getByRole('button', { name: /^B / }).press('Enter');
  await showsOnly({ grade: 'B' });
  expect(await focused(page)).toBe('B');

  // So does a chart's mark. Where the control is gone, the filter that it added takes the focus.
  await tabTo(page, chart(page, GRID).getByRole('button').first());
  await keyboard.press('ArrowRight');
  const [cell] = (await focused(page)).split(': ');
  await keyboard.press('Enter');
  const count = await showsOnly({ grade: 'B', cell });
  expect(await focused(page)).toBe(`${cell}: ${count}`);
  await page.goBack();
  await showsOnly({ grade: 'B' });
  await page.goBack();
  await finds(page, 400);
  await states.filter({ hasText: /^other/ }).press('Enter');
  await eventually(() => page.locator('[aria-busy=false] [role=status]').textContent()).not.toBe('400 documents');
  expect(await focused(page)).toMatch(/^Remove the filter state: not CA, /);
  await keyboard.press('Enter');

  // The address holds the words, the filters and the page. Typing is one step for Back.
  await button(page, /^TX: /).click();
  await page.getByRole('searchbox').pressSequentially('tx');
  await page.clock.install();
  await page.reload();
  const texans = await showsOnly({ state: 'TX' });
  expect(await page.getByRole('searchbox').inputValue()).toBe('tx');
  await page.goBack();
  await eventually(() => page.getByRole('searchbox').inputValue()).toBe('');
  await page.goto(`${page.url()}&page=8`);
  const last = `${Math.floor((texans - 1) / 10) * 10 + 1}–${texans} of ${texans}`;
  await page.getByText(last).waitFor();

  // Figures are marked when no answer comes, and when an error does.
  const mark = page.getByText(/^Out of date: as of /);
  await page.route('**/explore', () => {});
  await button(page, 'Previous').click();
  await eventually(() => page.clock.fastForward(10_000).then(() => mark.count())).toBe(1);
  await page.unroute('**/explore');
  await show(page, 'Explore');
  await finds(page, 400);
  expect(await mark.count()).toBe(0);
  await page.route('**/explore', (route) => route.abort());
  await button(page, 'Next').click();
  await page.getByRole('alert').waitFor();
  expect(await mark.count()).toBe(1);
  await page.unroute('**/explore');

  await page.setViewportSize({ width: 390, height: 800 });
  const sideways = () =>
    page
      .locator('html, aside, .scroller:has(table)')
      .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.ariaLabel));
  await eventually(sideways).toEqual([]);
  await eventually(() => overprints(page)).toEqual([]);
  for (const view of ['Overview', 'Builder']) {
    await show(page, view);
    await page.locator('td:visible').first().waitFor();
    expect(await sideways(), view).toEqual([]);
  }
});

test('children stand under their parent, and a search by meaning uses the included embed step', async () => {
  const name = collectionName();
  let isDown = false;
  const model = await embeddingServer(() => isDown && [401, 'no']);
  const products = Array.from({ length: 60 }, (_, n) => ({
    id: `p${n}`,
    name: `Shirt number ${n}`,
    story: `story ${n}`,
    variants: ['red', 'red', 'blue'].slice(0, 1 + (n % 3)).map((color, size) => ({ sku: `v${size}`, color })),
  }));
  const dir = folder({
    'a.jsonl': jsonLines(products),
    'steps/meaning.json': [{ embed: { text: 'r.story', into: 'meaning', model: 'm', url: model.url } }],
    [`${name}.json`]: {
      params: { into: 'other' },
      source: { file: { path: 'a.jsonl' } },
      steps: [{ include: 'steps/meaning.json' }, { drop: ['story'] }],
      sinks: { search: { solr: { collection: '${into}', mode: 'sync', children: { variants: 'sku' } } } },
    },
  });
  const { url, api } = await startConsole(dir);
  await api(`pipelines/${name}/actions/start`, { params: { into: name } });
  const page = await open(url, `${name}/explore`);
  await loaded(page, 60);
  await page.getByText(`in ${name}, as last run with into=${name}`).waitFor();
  expect(await facet(page, 'variants.color').getByRole('button').allTextContents()).toEqual(['red 60', 'blue 20']);

  await page.getByRole('searchbox').fill('story 41');
  await finds(page, 0);
  await page.getByLabel('Search by').selectOption('meaning');
  await finds(page, 50);
  const hit = page.locator('.hit').first();
  expect(await hit.locator('strong').textContent()).toBe('Shirt number 41');
  expect(await hit.getByRole('list', { name: 'variants' }).getByRole('listitem').count()).toBe(3);
  expect(Object.keys(JSON.parse(await hit.locator('pre').textContent()))).toEqual(['id', 'name', 'variants']);
  const blue = facet(page, 'variants.color').getByRole('button', { name: /^blue/ });
  const blues = Number(await blue.locator('b').textContent());
  await blue.click();
  await finds(page, blues);

  isDown = true;
  await page.getByRole('searchbox').fill('shirt');
  await page.getByText(/Cannot search by meaning.*401/).waitFor();
  await finds(page, 20);
});
