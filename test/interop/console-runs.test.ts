import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Locator, Page } from 'playwright-core';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { jsonLines, penstock, until, writeFiles } from '../support/cli.ts';
import { browserPages, button, collectionName, eventually, press, show, startConsole } from '../support/console-rig.ts';
import { allDocuments, uniqueName } from '../support/solr.ts';
import { temporalClient } from '../support/temporal.ts';
import { webhook } from '../support/webhook.ts';

const openPage = browserPages();
const root = mkdtempSync(join(tmpdir(), 'penstock-test-'));
const [served, temporary] = [join(root, 'served'), join(root, 'tmp')];
let own: Awaited<ReturnType<typeof startConsole>>;

beforeAll(async () => {
  for (const dir of [served, temporary]) mkdirSync(dir);
  let stop: () => unknown;
  own = await startConsole(served, { TMPDIR: temporary, SHOP_KEY: 'hush-environment' }, (kill) => {
    stop = kill;
  });
  return async () => {
    await stop();
    rmSync(root, { recursive: true, force: true });
  };
});

/** A pipeline in a folder of its own, for the length of a test. */
function pipeline(text: string, files = {}, name = uniqueName('runs')) {
  const dir = join(served, name);
  const write = (more: Record<string, string>) => writeFiles(dir, more);
  write({ ...files, [`${name}.yaml`]: text });
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  const overview = async () => (await own.api(`pipelines/${name}`)).body;
  const act = (action: string, body = {}) => own.api(`pipelines/${name}/actions/${action}`, body);
  return {
    ...{ name, dir, write, overview, act },
    edit(from: string, to: string) {
      write({ [`${name}.yaml`]: readFileSync(join(dir, `${name}.yaml`), 'utf8').replace(from, to) });
    },
    /** Runs it to its end, and gives the run. */
    async run(params = {}) {
      const before = (await overview()).runs.length;
      expect((await act('start', { params })).body).toEqual({});
      return until(async () => {
        const { runs } = await overview();
        return runs.length > before && runs[0].status !== 'running' && runs[0];
      });
    },
  };
}

/** Its test fails if the server tells it a secret. */
async function open(view: string): Promise<Page> {
  const page = await openPage(own.url, view);
  const told: string[] = [];
  page.on('response', (reply) => reply.text().then((text) => told.push(...(text.match(/.{0,60}hush/g) ?? [])), String));
  onTestFinished(() => expect(told).toEqual([]));
  return page;
}

const texts = (within: Page | Locator, selector: string) =>
  eventually(() => within.locator(selector).allTextContents());
const inDialog = (page: Page, name: string) => page.getByRole('dialog').getByRole('button', { name, exact: true });
const isOff = (target: Locator) => target.getAttribute('aria-disabled');

test('runs start with their own parameters, are drawn as they run, and are steered one by one by keyboard', async () => {
  const { name, write, edit, overview, act } = pipeline(
    `params: { market: eu, token: hush-default }
source:
  file: { path: "in/\${market}", watch: { every: 200ms } }
steps:
  - filter: r.n > 1
sinks:
  out:
    file: { path: "out/\${market}", roll: 200ms }
`,
    { 'in/eu/a.csv': 'n\n1\n2\n3\n', 'in/us/a.csv': 'n\n1\n2\n' },
  );
  const page = await open('');
  await press(page, page.getByRole('link', { name }));
  await press(page, button(page, 'Start'));
  expect(await page.getByLabel('market').inputValue()).toBe('eu');
  expect(await page.getByLabel('token').inputValue()).toBe('');
  await page.keyboard.press('Enter');
  await texts(page, '.edge b').toEqual(['3', '2']);
  await texts(page, 'button:focus').toEqual(['Start']);
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor();
  await page.keyboard.press('Enter');
  await texts(page, 'dialog [role=alert]').toEqual([expect.stringContaining('is open already')]);
  await page.getByLabel('market').fill('us');
  await page.getByLabel('token').fill('hush-given');
  await page.keyboard.press('Enter');

  const [eu, us] = [page.locator('.run').first(), page.getByRole('region', { name: 'market=us' })];
  const steer = (run: Locator, title: string) => run.getByRole('button', { name: title, exact: true }).press('Enter');
  await texts(us, '.edge b').toEqual(['2', '1']);
  await texts(page, '.node.source span').toEqual(['in/eu', 'in/us']);
  const { runs } = await overview();
  expect(runs.map(({ params }) => params)).toEqual([{ market: 'us', token: '••••••' }, {}]);

  for (const [params, why] of [
    [{ markt: 'us' }, 'Did you mean "market"?'],
    [{ token: '••••••' }, 'holds a mask'],
  ])
    expect((await act('start', { params })).body.error).toContain(why);

  await press(page, button(page, 'Pause').last());
  await texts(page, '.state .badge').toEqual(['running', 'paused']);
  await texts(page, '.recent .badge').toEqual(['paused', 'running']);
  await show(page, 'Penstock');
  await texts(page, '.card .badge').toEqual(expect.arrayContaining(['paused', 'running']));
  await page.goBack();
  write({ 'in/us/b.csv': 'n\n4\n' });
  edit('steps:', 'steps:\n  - drop: x');
  await steer(us, 'Resume');
  await texts(us, '.edge b').toEqual(['3', '2']);
  await us.getByText('the pipeline that the run goes on with').waitFor();

  await steer(us, 'Cancel');
  await press(page, inDialog(page, 'Keep it'));
  await steer(eu, 'Cancel');
  await press(page, inDialog(page, 'Cancel the run'));
  await texts(page, '.recent .badge').toEqual(['running', 'cancelled']);
  await texts(page, 'button:focus').toEqual(['Start']);
  // A question about a run that has gone must not end the one that has its workflow id now.
  expect((await act('cancel', { ...runs[0], run: runs[1].run })).body.error).toBe('That run has ended.');
  await steer(us, 'Cancel');
  await press(page, inDialog(page, 'Cancel the run'));
  await texts(page, '.state .badge').toEqual(['cancelled']);

  await us.getByText("without the run's counts").waitFor();
  await texts(us, '.edge b').toEqual(['', '', '']);
  edit('  - drop: x', '  # As it was.');
  await texts(us, '.edge b').toEqual(['3', '2']);
});

test('the list tells failing and stalled pipelines and those with rejects, and a run says that it is cancelling', async () => {
  const reading = (path: string, step: string) =>
    `source: { file: { path: ${path} } }\nsteps:\n  - ${step}\nsinks: { out: { file: { path: out } } }\n`;
  const files = { 'a.csv': 'n\n1\nx\n' };
  const sound = pipeline(reading('a.csv', 'drop: x'), files, uniqueName('a'));
  const failing = pipeline(reading('gone.csv', 'drop: x'), {}, uniqueName('b'));
  const holding = pipeline(`${reading('a.csv', 'set: { n: num(r.n) }')}rejects: { max: 100% }`, files, uniqueName('c'));
  const hook = `notify: { webhook: "${(await webhook()).url}", events: [], stalledAfter: 1s }`;
  const gate = join(root, 'gate');
  // It holds its thread, so the run can end only once the gate is there.
  const script = `import { existsSync } from 'node:fs';
export default (r) => {
  while (!existsSync(${JSON.stringify(gate)})) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  return r;
};`;
  const stalled = pipeline(
    reading('a.csv', 'script: wait.js') + hook,
    { ...files, 'wait.js': script },
    uniqueName('d'),
  );
  onTestFinished(() => writeFiles(root, { gate: '' }));
  await Promise.all([sound.run(), failing.run(), holding.run()]);
  await stalled.act('start');

  const page = await open('');
  await texts(page, '.card .badge').toEqual(['completed', 'failed', 'completed', 'stalled']);
  await texts(page, '.troubles a').toEqual(['all 4', '1 failing', '1 stalled', '1 with rejects']);
  await texts(page, '.cause').toEqual([expect.stringContaining('gone.csv')]);
  await show(page, '1 with rejects');
  await texts(page, '.card strong').toEqual([holding.name]);
  await show(page, '1 stalled');
  await page.getByRole('link', { name: stalled.name }).click();
  await button(page, 'Cancel').click();
  await inDialog(page, 'Cancel the run').click();
  await texts(page, '.state .badge').toEqual(['cancelling']);
  expect(await isOff(button(page, 'Pause'))).toBe('true');
  writeFiles(root, { gate: '' });
  await texts(page, '.state .badge').toEqual(['cancelled']);
});

test('each run has its own history, rejects and totals, and a replay is advised only for what it can mend', async () => {
  const rows = (count: number, row: (at: number) => string) => Array.from({ length: count }, (_, at) => row(at));
  const eu = [...rows(300, (at) => `${at},1`), ...rows(30, (at) => `${at},${at < 27 ? 'free' : 'ask'}`), 'a,b,torn'];
  const us = [...rows(5000, (at) => `${at},1`), 'a,b,torn'];
  const { name, dir, edit, run } = pipeline(
    `params: { market: eu }
owner: ${uniqueName('shop')}-\${market}
source: { file: { path: "\${market}.csv" } }
steps:
  - set: { price: num(r.price) }
aggregates:
  totals: { by: { sku: r.sku }, values: { n: count } }
sinks: { out: { file: { path: "out/\${market}" } } }
rejects: { max: 100% }
`,
    { 'eu.csv': `sku,price\n${eu.join('\n')}\n`, 'us.csv': `sku,price\n${us.join('\n')}\n` },
  );
  const [first, second] = [await run(), await run({ market: 'us' })];
  const page = await open(name);
  const groups = page.locator('.groups');
  const seen = new Set<string>();
  async function turnPage(range: string): Promise<void> {
    await groups.getByText(range).waitFor();
    const cells = () => groups.locator('td:first-child').allTextContents();
    for (const sku of await until(
      async () => (await cells()).filter((one) => !seen.has(one)).length === 100 && cells(),
    ))
      seen.add(sku);
    await button(page, 'Next').click({ force: true });
  }
  // They are too many for the report, and come from the store.
  for (const range of ['1–100 of 5,000', '101–200 of 5,000']) await turnPage(range);
  await page.locator('.ledger a').click();
  await page.getByText('us.csv, line 5,002').waitFor();
  await page.getByText('A replay cannot mend the 1 row that could not be parsed').waitFor();
  expect(await page.getByText('then replay').count()).toBe(0);
  const { stderr } = await penstock(['rejects', join(dir, `${name}.yaml`), '--run', second.run]);
  expect(stderr).toMatch(/cannot mend the 1 row .* and run again\.\n$/);
  expect(await isOff(button(page, 'Replay'))).toBe('true');

  await show(page, 'Overview');
  await page.locator('.recent td:first-child a').last().click();
  seen.clear();
  for (const range of ['1–100 of 300', '101–200 of 300', '201–300 of 300']) await turnPage(range);
  await page.locator('.ledger a').click();
  await page.getByText('then replay the 30 that could be parsed').waitFor();
  await button(page, 'Next').click();
  await page.getByText('26–30 of 30').waitFor();
  await page.reload();
  await page.getByText('26–30 of 30').waitFor();
  const secondPage = page.url();

  edit('num(r.price)', `"r.price === 'free' ? 0 : num(r.price)"`);
  await button(page, 'Replay').click();
  await texts(page, '.ledger dd').toEqual(['31', '27', '0', '4']);
  await page.getByText('These cover only the replayed records').waitFor();
  await page.getByText(/Replay, /).waitFor();
  const links = await page.locator('.recent td:last-child a').evaluateAll((all) => all.map((one) => one.href));
  await show(page, 'the run that rejected them');
  await page.getByText('1–100 of 300').waitFor();

  // The same page of the same reason, of which there are fewer now.
  await page.goto(secondPage);
  await page.getByText('has replayed them').waitFor();
  await page.getByLabel('Run').selectOption({ index: 0 });
  await texts(page, '.outline b').toEqual(['3', '1']);
  await page.goto(secondPage.replace(/run=[^&]+/, new URL(page.url()).hash.split('?')[1]));
  await texts(page, '.reject summary b').toEqual([329, 330, 331].map((line) => `eu.csv, line ${line}`));
  await page.goto(secondPage.replace(first.run, 'gone'));
  await page.getByText('The store has no run gone').waitFor();

  // The fourth has the first's workflow id.
  const latest = await run();
  const { body } = await own.api(`pipelines/${name}?limit=1&run=${first.run}`);
  expect(body).toMatchObject({ runs: [{ run: latest.run }], shown: [{ run: first.run, rejected: 31 }] });
  const client = await temporalClient();
  const started = [latest.link, ...links].map(async (link) => {
    const [, workflowId, runId] = /workflows\/([^/]+)\/([^/]+)/.exec(link);
    return (await client.workflow.getHandle(workflowId, runId).result()).run;
  });
  expect(await Promise.all(started)).toEqual([latest.run, expect.any(String), second.run, first.run]);
});

test('a refusal shows its reason by its button and covers no other, and Start tells of unsaved edits', async () => {
  const { name, edit, overview } = pipeline(
    'source: { file: { pth: gone.csv } }\nsinks: { out: { log: {} } }\nschedule: { cron: 99 3 * * * }\n',
  );
  const page = await open(name);
  const alerts = (...parts: string[]) =>
    texts(page, '[role=alert]').toEqual(parts.map((one) => expect.stringContaining(one)));
  await button(page, 'Start').click();
  await alerts('pth', 'pth');
  edit('pth', 'path');
  await alerts();
  await button(page, 'Start').click();
  await alerts('gone.csv');

  await page.setViewportSize({ width: 390, height: 400 });
  await button(page, 'Switch on').click();
  await alerts('gone.csv', 'Minute');
  const { y, height } = await page.locator('.schedule [role=alert]').boundingBox();
  expect([y >= 0, y + height <= 400]).toEqual([true, true]);
  edit('99 3', '0 3');
  edit('log', 'lag');
  await alerts('lag', 'gone.csv');
  // Each of its runs would fail.
  await button(page, 'Switch on').click();
  await alerts('lag', 'gone.csv', 'lag');
  edit('lag', 'log');
  await alerts('gone.csv');

  await page.setViewportSize({ width: 1366, height: 800 });
  await show(page, 'Builder');
  await page.getByLabel('path', { exact: true }).fill('other.csv');
  await show(page, 'Overview');
  await button(page, 'Start').click();
  await page.getByRole('dialog').getByText('has unsaved edits').waitFor();
  await inDialog(page, 'Close').click();
  expect((await overview()).runs).toHaveLength(1);

  await show(page, 'Diff');
  await button(page, 'Compare').click();
  await inDialog(page, 'Compare').click();
  await alerts('has no search sink');
});

test('a diff shows what a run would change and no secret, writes nothing, and can be cancelled in an endless loop', async () => {
  const feed = (...pairs: [string, unknown][]) => jsonLines(pairs.map(([id, price]) => ({ id, price })));
  const name = collectionName();
  const { dir, write, edit, run, overview } = pipeline(
    `params: { mood: calm, token: hush-default, key: "\${env.SHOP_KEY}" }
source: { file: { path: a.jsonl } }
steps:
  - script: loop.js
  - set: { price: num(r.price), mood: params.mood }
  # More
id: r.id
sinks: { search: { solr: { collection: ${name}, mode: sync } } }
rejects: { max: 100% }
`,
    {
      'a.jsonl': feed(['lamp', 9], ['rug', 5], ['sofa', 1]),
      'loop.js': `import { writeFileSync } from 'node:fs';
export default (r) => {
  if (r.id === 'loop') for (writeFileSync(r.price, ''); ; );
  return r;
};`,
    },
    name,
  );
  await run();
  const before = await allDocuments(name);
  const looping = join(dir, 'looping');
  write({ 'a.jsonl': feed(['loop', looping]) });
  const page = await open(`${name}/diff`);
  const compare = async () => {
    await button(page, 'Compare').click();
    await inDialog(page, 'Compare').click();
  };
  const leftovers = () => readdirSync(temporary).filter((one) => /^penstock-(console|diff)-/.test(one));
  await compare();
  await until(() => existsSync(looping));
  expect(leftovers()).toHaveLength(1);
  expect((await overview()).runs).toHaveLength(1);
  await page.reload();
  await button(page, 'Cancel').click();
  await texts(page, '.state .badge').toEqual(['cancelled']);
  await eventually(leftovers).toEqual([]);

  write({ 'a.jsonl': feed(['lamp', 8], ['sofa', 1], ['vase', 2], ['jug', 'dear']) });
  // The secrets lie across the place where a long value is cut.
  const link = `"r.id === 'vase' ? 'x'.repeat(55) + [params.token, params.key, params.key, params.token] : null"`;
  edit('# More', `- set: { link: ${link} }`);
  await compare();
  await texts(page, '.changes h3').toEqual(['1 to add', '1 to change', '1 to delete']);
  await texts(page, '.changes .document').toEqual([
    expect.stringMatching(/^vase.*x••••••,\$\{env.SHOP_KEY\}/),
    'lampprice: 9 → 8',
    'rug',
  ]);
  await page.getByText('a.jsonl, line 4').waitFor();
  await page.getByText('The run would fail. sync would remove 1 of').waitFor();
  expect(await allDocuments(name)).toEqual(before);
  edit('calm', 'wild');
  await page.getByText('This is out of date').waitFor();
});
