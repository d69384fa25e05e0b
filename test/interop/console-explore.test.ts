import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { test } from 'vitest';
import { writeSample } from '../../examples/loans/sample.ts';
import { folder } from '../support/cli.ts';
import {
  browserPages,
  button,
  collectionName,
  eventually,
  finds,
  press,
  startConsole,
  tabTo,
} from '../support/console-rig.ts';
import { select } from '../support/solr.ts';

const open = browserPages();

/** What each mark of a chart says of itself. */
async function figures(page: Page, title: string): Promise<Record<string, number>> {
  const marks = page.getByRole('figure', { name: title, exact: true }).getByRole('button');
  const labels = await marks.evaluateAll((all) => all.map((mark) => mark.getAttribute('aria-label') ?? ''));
  const pairs = labels.map((label) => label.split(': ') as [string, string]);
  return Object.fromEntries(pairs.map(([name, count]) => [name, Number(count.replaceAll(',', ''))]));
}

/** Through Solr's classic facets, which the console does not use. */
async function counts(collection: string, field: string, q: string): Promise<Record<string, number>> {
  const facet = { facet: 'true', 'facet.field': field, 'facet.mincount': '1', 'json.nl': 'map' };
  return (await select(collection, { q, rows: '0', ...facet })).facet_counts.facet_fields[field];
}

test("the loans example's charts fill as it runs, equal Solr's figures, and filter by mouse and keyboard", async () => {
  const name = collectionName();
  const [example, steps] = ['loans', 'steps'].map((file) => readFileSync(`examples/loans/${file}.yaml`, 'utf8'));
  const dir = folder({
    [`${name}.yaml`]: example.replace('collection: loans', `collection: ${name}`),
    'steps.yaml': steps,
  });
  await writeSample(join(dir, 'data'), 400);
  const { url, api } = await startConsole(dir);
  const page = await open(url, `${name}/explore`);
  await page.getByText(`Nothing in ${name} yet`).waitFor();
  await api(`pipelines/${name}/actions/start`, {});
  await finds(page, 400);

  const brackets = {
    '0–25K': '[0 TO 25000}',
    '25K–50K': '[25000 TO 50000}',
    '50K–75K': '[50000 TO 75000}',
    '75K–100K': '[75000 TO 100000}',
    '100K–150K': '[100000 TO 150000}',
    'from 150K': '[150000 TO *]',
  };
  async function agreesWithSolr(q: string): Promise<void> {
    const { numFound } = (await select(name, { q, rows: '0' })).response;
    await finds(page, numFound);
    const cells: Record<string, number> = {};
    for (const [label, range] of Object.entries(brackets)) {
      for (const [status, count] of Object.entries(await counts(name, 'status', `+(${q}) +income:${range}`)))
        cells[`${label}, ${status}`] = count;
    }
    await eventually(() => figures(page, 'Income bracket against loan status')).toEqual(cells);
    await eventually(() => figures(page, 'Loans by state')).toEqual(await counts(name, 'state', q));
    const total = async (title: string) => Object.values(await figures(page, title)).reduce((a, b) => a + b, 0);
    await eventually(() => total('date')).toBe(numFound);
    await eventually(() => total('location')).toBe(numFound);
  }
  await agreesWithSolr('*:*');
  await button(page, /^TX: /).click();
  await agreesWithSolr('state:TX');
  await press(page, button(page, 'Remove the filter state: TX'));
  await press(page, page.getByRole('region', { name: 'grade' }).getByRole('button', { name: /^B / }));
  await agreesWithSolr('grade:B');

  const cross = page.getByRole('figure', { name: 'Income bracket against loan status' });
  await tabTo(page, cross.getByRole('button').first());
  await page.keyboard.press('ArrowRight');
  const [, bracket, status] = (await page.locator(':focus').getAttribute('aria-label')).match(/^(.+?), (.+):/);
  await page.keyboard.press('Enter');
  await agreesWithSolr(`+grade:B +status:"${status}" +income:${brackets[bracket]}`);
});
