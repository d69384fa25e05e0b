import { writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { services } from '../services/index.ts';
import type { Service } from '../services/service.ts';
import { start, stop } from '../services/supervisor.ts';
import { buildCamel, isRehearsed } from './contenders/camel.ts';
import { hold } from './contest.ts';
import { CACHE } from './data/cache.ts';
import { readOptions } from './options.ts';
import type { Outcome, Results } from './results.ts';
import { tables, verdictsOf } from './tables.ts';
import type { Addresses, Contender, Workload } from './workload.ts';
import { toOpenSearch } from './workloads/indexing.ts';
import { loansToFiles, loansToKafka, wide } from './workloads/table.ts';

const WARMING: Record<string, Workload> = {
  temporal: loansToFiles,
  solr: wide,
  opensearch: toOpenSearch,
  kafka: loansToKafka,
};
const WARMING_RECORDS = 40_000;
const REHEARSAL_RECORDS = 2000;

const options = readOptions();
const root = process.env.PENSTOCK_HOME || join(CACHE, 'home');
const addresses: Addresses = {};
const running = new Set<Service>();
const interruption = new AbortController();
const results: Results = {
  date: new Date().toISOString().slice(0, 10),
  command: ['npm run bench --', ...process.argv.slice(2)].join(' '),
  machine: `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`,
  shape: options.shape,
  scale: options.scale,
  outcomes: [],
};

function contest(workload: Workload, count: number, contenders: Contender[], rounds: number): Promise<Outcome> {
  // Everything runs against the local services, whatever servers the shell names.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'));
  const env = { ...Object.fromEntries(inherited), PENSTOCK_HOME: root, SOLR_URL: addresses.solr };
  const size = { count, shape: options.shape };
  return hold({ workload, size, contenders, rounds, addresses, env, signal: interruption.signal });
}

/** Starts what a workload needs. It is then warmed by each kind of client, off the clock. */
async function startServices(workload: Workload): Promise<void> {
  for (const name of ['temporal', ...(workload.services ?? [])]) {
    const service = services[name] as Service;
    if (running.has(service)) continue;
    running.add(service);
    Object.assign(addresses, (await start(service, { root, say: console.error })).addresses);
    const warming = WARMING[name];
    if (!warming || options.generate) continue;
    console.error(`Warming ${service.title}`);
    const count = Math.ceil(WARMING_RECORDS * Math.min(1, options.scale * 10));
    await contest(
      warming,
      count,
      warming.contenders.filter((one) => entered.includes(one)),
      1,
    );
  }
}

function contendersOf(workload: Workload): Contender[] {
  const all = [...workload.contenders, ...(options.all ? (workload.slow ?? []) : [])];
  return all.filter((contender) => options.only.includes(contender));
}

async function measure(workload: Workload): Promise<void> {
  const contenders = contendersOf(workload);
  if (contenders.length === 0) return;
  await startServices(workload);
  console.error(workload.title);
  const count = Math.max(workload.fewest ?? 1, Math.round(workload.records * options.scale));
  if (options.generate) {
    await workload.input({ count, shape: options.shape }, addresses);
    return;
  }
  if (contenders.includes('camel-tuned') && !isRehearsed(workload.job)) {
    await contest(workload, REHEARSAL_RECORDS, ['camel-tuned'], 1);
  }
  const outcome = await contest(workload, count, contenders, options.runs);
  if (outcome.problem) process.exitCode = 1;
  const output = contenders.length > 1 ? 'Outputs agree' : 'Output';
  console.error(`  ${outcome.problem ?? `${output}: ${outcome.output ?? 'none'}`}`);
  results.outcomes.push(outcome);
  const outcomes = results.outcomes.map((one) => ({ ...one, verdicts: verdictsOf(one, results.outcomes) }));
  if (options.json) await writeFile(options.json, `${JSON.stringify({ ...results, outcomes }, null, 2)}\n`);
}

const entered = options.workloads.flatMap(contendersOf);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interruption.abort(new Error('Interrupted')));
try {
  if (entered.some((contender) => contender.startsWith('camel'))) await buildCamel();
  for (const workload of options.workloads) await measure(workload);
} finally {
  console.log(`\n${results.machine}\n\n${tables(results.outcomes)}`);
  if (options.scale < 1) console.log('\nThe targets are for full size. At this size start-up outweighs the work.');
  if (!process.env.PENSTOCK_HOME) for (const service of running) await stop(service, { root });
}
