import type { Page } from 'playwright-core';
import { test } from 'vitest';
import { project, writeFiles } from '../support/cli.ts';
import { browserPages, button, eventually, press, startConsole } from '../support/console-rig.ts';

const open = browserPages();

const badge = (page: Page) => page.locator('.state .badge').textContent();

test('a continuous run shows live counts, and is started, paused, resumed and cancelled by keyboard', async () => {
  const { name, dir } = project(
    {
      source: { file: { path: 'in', watch: { every: '200ms' } } },
      steps: [{ filter: 'r.n > 1' }],
      sinks: { out: { file: { path: 'out', roll: '200ms' } } },
    },
    { 'in/a.csv': 'n\n1\n2\n3\n' },
  );
  const page = await open((await startConsole(dir)).url);
  const edges = () => page.locator('.edge b').allTextContents();
  await press(page, page.getByRole('link', { name }));
  await press(page, button(page, 'Start'));
  await eventually(edges).toEqual(['3', '2']);
  await press(page, button(page, 'Pause'));
  await eventually(() => badge(page)).toBe('paused');
  writeFiles(dir, { 'in/b.csv': 'n\n4\n' });
  await press(page, button(page, 'Resume'));
  await eventually(edges).toEqual(['4', '3']);
  await press(page, button(page, 'Cancel'));
  await eventually(() => badge(page)).toBe('cancelled');
});
