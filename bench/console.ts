// Times the console's answers over a large collection and many rejects: `node bench/console.ts [--scale 0.01]`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFile, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Command } from 'commander';
import { parse, stringify } from 'yaml';
import type { Explored, Filter, Search } from '../console/explore/api.ts';
import { REJECTS_PER_PAGE, type RejectsPage } from '../console/runs/api.ts';
import { writeAcceptedLoans, writeZipCentroids } from '../examples/loans/generate.ts';
import { REPOSITORY } from './data/cache.ts';
import { missingCollection } from './destinations/solr.ts';
import { launch } from './process.ts';

const CLI = join(REPOSITORY, 'dist/cli/main.js');
const ASKS = 15;
const TARGET_MS = 300;

type Ask = <T>(path: string, body?: Search) => Promise<T>;

const { scale } = new Command('node bench/console.ts')
  .option('--scale <x>', 'multiplies the million documents and the 100,000 rejects', Number, 1)
  .parse()
  .opts<{ scale: number }>();
const rejects = Math.round(100_000 * scale);
if (!(rejects >= 1)) throw new Error('--scale must be at least 0.00001.');
const documents = rejects * 10;

const dir = await mkdtemp(join(tmpdir(), 'penstock-bench-'));
const env = { ...process.env, PENSTOCK_STORE: join(dir, 'store') };

async function penstock(...args: string[]): Promise<Record<string, unknown>> {
  return JSON.parse((await launch([process.execPath, CLI, ...args, '--json'], dir, env).ended).stdout);
}

/** Runs the loans example, with one row in eleven spoilt. */
async function load(collection: string): Promise<void> {
  const spoilt = (row: Record<string, string>, index: number): Record<string, string> =>
    index % 11 < 10 ? row : { ...row, ...(index % 2 ? { annual_inc: `about ${index}` } : { addr_state: '' }) };
  await writeAcceptedLoans(join(dir, 'loans.csv'), documents + rejects, { edit: spoilt });
  await writeZipCentroids(join(dir, 'zip3.csv'));
  const example = parse(await readFile(join(REPOSITORY, 'examples/loans/loans.yaml'), 'utf8'), { schema: 'failsafe' });
  await copyFile(join(REPOSITORY, 'examples/loans/steps.yaml'), join(dir, 'steps.yaml'));
  const params = { ...example.params, files: 'loans.csv', zips: 'zip3.csv', collection };
  await writeFile(join(dir, `${collection}.yaml`), stringify({ ...example, params, rejects: { max: '10%' } }));
  await penstock('run', `${collection}.yaml`);
}

/** Prints a row of the table, and gives its median. */
async function time(title: string, request: (round: number) => Promise<unknown>, rounds = ASKS): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < rounds; round++) {
    const began = performance.now();
    await request(round);
    times.push(performance.now() - began);
  }
  const median = times.sort((a, b) => a - b)[Math.floor(rounds / 2)] as number;
  console.log(`| ${title} | ${rounds} | ${median.toFixed(0)} | ${times.at(-1)?.toFixed(0)} |`);
  return median;
}

async function timeExplore(ask: Ask): Promise<number> {
  const explore = (search: Partial<Search> = {}): Promise<Explored> =>
    ask('explore', { q: '', filters: [], start: 0, ...search });
  await time('Explore: first opening', () => explore(), 1);
  const { found, facets, charts, hits } = await explore();
  if (found !== documents) throw new Error(`Explore finds ${found} documents of ${documents}.`);
  const clicks = (kind: string): Filter[][] =>
    (charts.find((chart) => chart.kind === kind)?.buckets ?? []).flatMap(
      ({ filter, cells }) => cells?.map((cell) => [filter, cell.filter]) ?? [[filter]],
    );
  // Each round asks something new where it can, so that Solr's caches do not flatter the figures.
  const inTurn = (searches: Partial<Search>[]) => (round: number) => explore(searches[round % searches.length]);
  const filtered = (all: Filter[][]) => inTurn(all.map((filters) => ({ filters })));
  const words = new Set(hits.flatMap(({ fields }) => String(fields.title).split(' ')));
  return Math.max(
    await time('Explore: everything', () => explore()),
    await time('Explore: a later page', (round) => explore({ start: 10 * (round + 1) })),
    await time('Explore: a word', inTurn([...words].map((q) => ({ q })))),
    await time('Explore: a facet', filtered(facets.flatMap(({ buckets }) => buckets.map(({ filter }) => [filter])))),
    await time('Explore: a state on the map', filtered(clicks('states'))),
    await time('Explore: income and status', filtered(clicks('cross'))),
  );
}

async function timeRejects(ask: Ask): Promise<void> {
  await time('Rejects: first opening', () => ask('rejects'), 1);
  const { total, groups } = await ask<RejectsPage>('rejects');
  if (total !== rejects) throw new Error(`The view has ${total} rejects of ${rejects}.`);
  const pages = (groups[0]?.count ?? 0) / REJECTS_PER_PAGE;
  await time('Rejects: a page', (round) => ask(`rejects?page=${Math.floor((pages * round) / ASKS)}`));
}

async function measure(pipeline: string): Promise<void> {
  const server = spawn(process.execPath, [CLI, 'console', dir, '--json'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(server, 'exit');
  try {
    const { value: line } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
    if (line === undefined) throw new Error('The console did not start.');
    const { origin, searchParams } = new URL(JSON.parse(line).url);
    const headers = { authorization: `Bearer ${searchParams.get('token')}` };
    const ask = async <T>(path: string, body?: Search): Promise<T> => {
      const post = body && { method: 'POST', body: JSON.stringify(body) };
      const reply = await fetch(`${origin}/api/pipelines/${pipeline}/${path}`, { headers, ...post });
      if (!reply.ok) throw new Error(await reply.text());
      return (await reply.json()) as T;
    };
    console.log('| Request | Times | Median ms | Slowest ms |\n|---|--:|--:|--:|');
    const slowest = await timeExplore(ask);
    await timeRejects(ask);
    console.log(`\nExplore's slowest median is ${slowest.toFixed(0)} ms. The target is under ${TARGET_MS} ms.`);
  } finally {
    server.kill();
    await ended;
  }
}

const collection = await missingCollection({ solr: String((await penstock('up')).solr) });
try {
  const name = collection.env.BENCH_COLLECTION as string;
  console.log(`Loading ${documents.toLocaleString('en')} documents and ${rejects.toLocaleString('en')} rejects.\n`);
  await load(name);
  await measure(name);
} finally {
  await rm(dir, { recursive: true, force: true });
  await collection.remove();
}
