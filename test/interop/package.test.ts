// What a user does with the package, outside the checkout. The checkout is only read, since other tests use its build.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { inPackage } from '../../engine/installation.ts';
import { folder, published, writeFiles } from '../support/cli.ts';
import { node } from '../support/user-project.ts';

const read = (path: string): string => readFileSync(inPackage(path), 'utf8');
const { dependencies, devDependencies } = JSON.parse(read('package.json'));
const manual = read('docs/api.md');
const EXAMPLES = Object.fromEntries(
  [...manual.matchAll(/^```ts\n(\/\/ (\S+)\n.*?)^```$/gms)].map(([, code, name]) => [name, code]),
);
const STOCK = {
  eu: [
    ['a', '1.50'],
    ['b', 'call us'],
    ['c', '3'],
  ],
  us: [['d', '4']],
};
const IN_EUROPE = [
  { sku: 'a', price: 1.5 },
  { sku: 'c', price: 3 },
];

async function sh(cwd: string, command: string, ...args: string[]): Promise<string> {
  // Those that `npm run` sets would point at the checkout.
  const own = Object.entries(process.env).filter(([name]) => !/^npm_(config_local_prefix|package_)/.test(name));
  const env = { ...Object.fromEntries(own), npm_config_audit: 'false', npm_config_prefer_offline: 'true' };
  const running = promisify(execFile)(command, args, { cwd, env });
  onTestFinished(() => void running.child.kill());
  const { code = 0, stdout, stderr } = await running.catch((error) => error);
  expect(code, `${command} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

async function copyOfSources(): Promise<string> {
  const copy = folder();
  const names = await sh(inPackage(''), 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const name of names.split('\0').filter((name) => name && existsSync(inPackage(name))))
    cpSync(inPackage(name), join(copy, name));
  return copy;
}

async function tarball(): Promise<string> {
  const copy = await copyOfSources();
  cpSync(inPackage('dist'), join(copy, 'dist'), { recursive: true });
  return join(copy, (await sh(copy, 'npm', 'pack', '--ignore-scripts', '--silent')).trim());
}

/** npm builds this one itself. */
async function gitUrl(): Promise<string> {
  const copy = await copyOfSources();
  await sh(copy, 'git', 'init');
  await sh(copy, 'git', 'add', '.');
  await sh(copy, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '--quiet', '-m', 'All');
  return `git+${pathToFileURL(copy)}`;
}

test.each([
  { from: 'a tarball, beside an older Temporal SDK', pack: tarball, sdk: '1.28.0' },
  { from: 'a git URL', pack: gitUrl, sdk: dependencies['@temporalio/worker'] },
])('installed from $from, it serves a project with a plug-in and a workflow of its own', async ({ pack, sdk }) => {
  const dir = folder({ ...EXAMPLES, 'package.json': { type: 'module' } });
  const temporal = ['client', 'worker', 'workflow'].map((name) => `@temporalio/${name}@${sdk}`);
  await sh(dir, 'npm', 'install', await pack(), ...temporal, `typescript@${devDependencies.typescript}`);
  expect(existsSync(join(dir, 'node_modules/penstock/dist/sbom.cdx.json'))).toBe(true);

  const previewed = `${JSON.stringify(IN_EUROPE)} 1\n`;
  const csv = [['sku', 'price'], ...STOCK.eu].join('\n');
  writeFiles(dir, { 'products.yaml': /^```yaml\n(.*?)^```$/ms.exec(manual)[1], 'products-eu.csv': csv });
  expect((await node(dir, 'look.ts')).stdout).toBe(previewed);

  // From here on, the manual's examples run a pipeline whose source is the project's plug-in.
  cpSync(inPackage('test/projects/installed'), dir, { recursive: true });
  for (const [market, rows] of Object.entries(STOCK)) {
    using database = new DatabaseSync(join(dir, `${market}.db`));
    database.exec('create table stock (sku, price)');
    for (const row of rows) database.prepare('insert into stock values (?, ?)').run(...row);
  }
  await sh(dir, 'node_modules/.bin/tsc');
  expect(await sh(dir, 'node', '--test', '--test-reporter=tap', 'stock.test.ts')).toMatch(/^# pass [1-9]/m);
  expect(await sh(dir, 'node_modules/.bin/penstock', 'test', '.')).toContain('reads a price as a number');
  expect((await node(dir, 'look.ts')).stdout).toBe(previewed);
  expect((await node(dir, 'load.ts')).stdout).toBe('2 delivered, 1 rejected\n');
  expect(published(join(dir, 'out'))).toEqual(IN_EUROPE);
  expect((await node(dir, 'nightly.ts')).stdout).toBe('3 delivered\n');
  expect(published(join(dir, 'out'))).toEqual([...IN_EUROPE, { sku: 'd', price: 4 }]);
});
