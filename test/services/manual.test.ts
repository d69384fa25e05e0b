import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { temporalAddress } from '../../control/address.ts';
import { describeSchedule, removeSchedule } from '../../control/schedules.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { folder, project, run, writeFiles } from '../support/cli.ts';
import { testDatabase } from '../support/databases.ts';
import { pluginFiles } from '../support/manual-plugin.ts';
import { allDocuments, dropCollection, solrUrl } from '../support/solr.ts';
import { temporalClient } from '../support/temporal.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const FENCED = /^```(\w*)\n(.*?)^```$/gms;
const docs = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
const pages = ['README.md', ...docs.map((name) => `docs/${name}`)];

const read = (page) => readFileSync(join(ROOT, page), 'utf8');

function blocksOf(page, language?: string) {
  const text = read(page);
  return [...text.matchAll(FENCED)]
    .map((found) => ({ page, line: text.slice(0, found.index).split('\n').length, language: found[1], code: found[2] }))
    .filter((block) => language === undefined || block.language === language);
}

/** Matches these lines in order, with any others between them and any amount of space. `…` matches any text. */
function linesPattern(text) {
  const words = (part) =>
    part
      .trim()
      .replace(/[^\w\s]/g, '\\$&')
      .replace(/ +/g, ' +');
  const lines = text.trimEnd().split('\n');
  return new RegExp(lines.map((line) => `^ *${line.split('…').map(words).join('.*')} *$`).join('[^]*'), 'm');
}

test('the tutorial runs as printed, and prints what it says', async () => {
  const tools = folder({ penstock: `#!/bin/sh\nexec '${process.execPath}' '${ROOT}dist/cli/main.js' "$@"\n` });
  chmodSync(join(tools, 'penstock'), 0o755);
  const clearUp = async () => {
    await removeSchedule(await temporalClient(), { pipeline: 'books', path: 'books.yaml' });
    await dropCollection('books');
  };
  await clearUp();
  onTestFinished(clearUp);

  // A block that is no command shows what the command before it prints.
  const steps = [];
  for (const { language, code } of blocksOf('docs/tutorial.md')) {
    if (language === 'sh') steps.push({ command: code });
    else steps.at(-1).shown = code;
  }
  const BETWEEN = '--- next block ---';
  const script = ['set -e', 'exec 2>&1', ...steps.map(({ command }) => `${command}echo '${BETWEEN}'`), 'wait'];
  const shell = spawn('bash', ['-c', script.join('\n')], {
    cwd: folder(),
    detached: true,
    stdio: ['ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      PATH: `${tools}${delimiter}${process.env.PATH}`,
      PENSTOCK_STORE: folder(),
      SOLR_URL: await solrUrl(),
      TEMPORAL_ADDRESS: (await temporalAddress()).connection.address,
    },
  });
  const killGroup = () => {
    try {
      process.kill(-shell.pid, 'SIGKILL');
    } catch {
      // The shell and the tutorial's worker have ended.
    }
  };
  shell.on('exit', killGroup);
  onTestFinished(killGroup);
  const [chunks, [status]] = await Promise.all([shell.stdout.toArray(), once(shell, 'exit')]);
  const output = Buffer.concat(chunks).toString();

  expect(status, output).toBe(0);
  const printed = output.split(BETWEEN);
  for (const [at, { command, shown }] of steps.entries()) {
    expect(shown, `the tutorial shows no result of ${command}`).toBeDefined();
    expect.soft(printed[at], command).toMatch(linesPattern(shown));
  }
  const prices = Object.fromEntries((await allDocuments('books')).map(({ id, price }) => [id, price]));
  expect(prices).toEqual({ b1: 9.95, b3: 6, b4: 8.75, b5: 8, b6: 5.5, b7: 0 });
  expect(await describeSchedule(await temporalClient(), 'books')).toBeUndefined();
});

test("the pipeline that replaces the DataImportHandler's follows its tables", async () => {
  const { code } = blocksOf('docs/migrating.md', 'yaml').find(({ code }) => code.includes('sql:'));
  const { file } = project(code);
  await dropCollection('library');
  onTestFinished(() => dropCollection('library'));
  const { url, query } = await testDatabase('postgres');
  await query(`
    create table book (id int primary key, branch text, title text, subjects text, updated_at timestamp default now());
    create table author (id serial primary key, book_id int, position int, name text, updated_at timestamp default now());
    insert into book select n, 'central', 'Book ' || n from generate_series(1, 9) n;
    insert into book values (10, 'harbour', 'Elsewhere');
    update book set subjects = 'sea;maps' where id = 1;
    insert into author (book_id, position, name) values (1, 2, 'Bo'), (1, 1, 'Ann'), (2, 1, 'Cy'), (3, 1, 'Di')`);
  const load = () => run(file, { env: { DATABASE_URL: url } });
  const book = (n, fields = {}) => ({ id: `${n}`, name: `Book ${n}`, ...fields });
  const first = book(1, { subjects: ['sea', 'maps'], authors: ['Ann', 'Bo'] });
  const rest = [5, 6, 7, 8, 9].map((n) => book(n));

  expect(await load()).toMatchObject({ read: 9 });
  const loaded = [first, book(2, { authors: ['Cy'] }), book(3, { authors: ['Di'] }), book(4), ...rest];
  expect(await allDocuments('library')).toEqual(loaded);

  await query(`
    update book set title = 'Renamed', updated_at = now() where id = 1;
    update author set name = 'Cyd', updated_at = now() where name = 'Cy';
    delete from author where name = 'Di';
    delete from book where id = 4`);
  expect(await load()).toMatchObject({ read: 3, sinks: { search: { written: 3, deleted: 1 } } });
  const changed = [{ ...first, name: 'Renamed' }, book(2, { authors: ['Cyd'] }), book(3), ...rest];
  expect(await allDocuments('library')).toEqual(changed);
});

describe('the pipelines in the manual', () => {
  /** A fragment is a list of steps, or some of the top-level keys. */
  function completed(code) {
    const text = code.startsWith('- ') ? `steps:\n${code}` : code;
    const source = /^source:/m.test(text) ? '' : 'source: { file: { path: data } }\n';
    const sinks = /^(sinks|aggregates):/m.test(text) ? '' : 'sinks: { out: { log: {} } }\n';
    return text + source + sinks;
  }

  function check(code) {
    for (const [, name] of code.matchAll(/\$\{env\.(\w+)\}/g))
      vi.stubEnv(name, ['ACME_URL', 'HOOK'].includes(name) ? 'http://127.0.0.1' : 'given');
    onTestFinished(() => vi.unstubAllEnvs());
    const directory = code.includes('./acme.ts') ? folder(pluginFiles) : ROOT;
    return define({ name: 'pipeline.yaml', text: completed(code), directory }, {}, registry);
  }

  test.each(pages.flatMap((page) => blocksOf(page, 'yaml')))('$page line $line is valid', async ({ code }) => {
    await expect(check(code)).resolves.toBeDefined();
  });

  test('a mistake in a fragment would be caught', async () => {
    await expect(check('- fliter: r.active\n')).rejects.toThrow('unknown key "fliter"');
    await expect(check('id: r.sku +\n')).rejects.toThrow('pipeline.yaml:1');
  });
});

test("the manual's TypeScript compiles", async () => {
  const dir = folder({ 'package.json': { type: 'module' } });
  for (const name of ['core', 'node_modules']) symlinkSync(join(ROOT, name), join(dir, name));
  // A block that opens with a file's name is put there, so that its relative imports are the real ones.
  const files = Object.fromEntries(
    pages
      .flatMap((page) => blocksOf(page, 'ts'))
      .map(({ code }, at) => [/^\/\/ (\S+\.ts)\n/.exec(code)?.[1] ?? `block-${at}.ts`, code]),
  );
  const paths = {
    penstock: [join(ROOT, 'index.ts')],
    'penstock/testing': [join(ROOT, 'testing/index.ts')],
    'penstock/workflows': [join(ROOT, 'workflows/child.ts')],
  };
  const compilerOptions = { noEmit: true, rootDir: '/', paths };
  const tsconfig = { extends: join(ROOT, 'tsconfig.json'), compilerOptions, include: Object.keys(files) };
  writeFiles(dir, { ...pluginFiles, ...files, 'tsconfig.json': tsconfig });
  const { code = 0, stdout } = await promisify(execFile)(join(ROOT, 'node_modules/.bin/tsc'), ['-p', dir]).catch(
    (error) => error,
  );
  expect(Object.keys(files)).toContain('mask.ts');
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
});

test('every relative link leads to a file, and to a heading in it', () => {
  const prose = (page) => read(page).replace(FENCED, '');
  const anchorsOf = (page) =>
    [...prose(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = pages.flatMap((page) =>
    [
      ...prose(page)
        .replace(/`[^`\n]*`/g, '')
        .matchAll(/\]\((?!https?:)([^)]+)\)/g),
    ].map(([, link]) => ({ page, link })),
  );
  const broken = links.filter(({ page, link }) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
  const fromReadme = links.filter(({ page }) => page === 'README.md').map(({ link }) => link);
  expect(fromReadme).toEqual(expect.arrayContaining(pages.slice(1)));
});
