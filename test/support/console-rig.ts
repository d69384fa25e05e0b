import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchBrowser } from './browser.ts';
import { launch, until } from './cli.ts';
import { dropCollection, uniqueName } from './solr.ts';

const PATIENCE_MS = 60_000;

/** Starts `penstock console` on a folder. `api` asks it as its page would. */
export async function startConsole(dir: string, env: Record<string, string> = {}, atEnd = onTestFinished) {
  const { child, output } = launch(['console', dir, '--json'], { env, atEnd });
  await until(() => output.stdout.includes('}') || child.exitCode !== null);
  expect(child.exitCode, output.stderr).toBeNull();
  const url = new URL(JSON.parse(output.stdout).url);
  const authorization = `Bearer ${url.searchParams.get('token')}`;
  async function api(path: string, body?: unknown) {
    const post = body === undefined ? {} : { method: 'POST', body: JSON.stringify(body) };
    const reply = await fetch(`${url.origin}/api/${path}`, { headers: { authorization }, ...post });
    return { status: reply.status, body: await reply.json() };
  }
  return { url, authorization, api };
}

/** One browser for a file's tests. A page's test fails if it throws, or asks anything of another address. */
export function browserPages(): (url: URL, view?: string) => Promise<Page> {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());
  return async (url, view = '') => {
    const page = await browser.newPage({ viewport: { width: 1366, height: 800 }, reducedMotion: 'reduce' });
    const faults: string[] = [];
    page.setDefaultTimeout(PATIENCE_MS);
    page.on('pageerror', ({ message }) => faults.push(message));
    page.on('request', (request) => request.url().startsWith(`${url.origin}/`) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(`${url}#/${view}`);
    return page;
  };
}

/** A name for a pipeline and its collection, which is dropped when the test ends. */
export function collectionName(): string {
  const name = uniqueName('console');
  onTestFinished(() => dropCollection(name));
  return name;
}

export function eventually<T>(look: () => T) {
  return expect.poll(look, { timeout: PATIENCE_MS, interval: 200 });
}

export const button = (page: Page, name: string | RegExp) => page.getByRole('button', { name, exact: true });
export const show = (page: Page, view: string) => page.getByRole('link', { name: view, exact: true }).click();

/** Presses Tab, or Shift+Tab, until the focus is there, as someone without a mouse must. */
export async function tabTo(page: Page, target: Locator, key = 'Tab'): Promise<void> {
  await target.waitFor();
  for (let presses = 0; presses < 100; presses++) {
    if (await target.evaluate((element) => element.matches(':focus'))) return;
    await page.keyboard.press(key);
  }
  throw new Error(`${key} does not reach ${target}`);
}

export async function press(page: Page, target: Locator, key = 'Tab'): Promise<void> {
  await tabTo(page, target, key);
  await page.keyboard.press('Enter');
}

/** Waits until Explore has answered the latest question with so many documents. */
export function finds(page: Page, count: number): Promise<void> {
  const status = page.locator('[aria-busy=false] [role=status]');
  return eventually(() => status.textContent()).toMatch(new RegExp(`^${count.toLocaleString('en')} document`));
}
