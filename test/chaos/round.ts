// A seed's runs go side by side, since a service that is killed takes them all along.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { Random } from '../../examples/random.ts';
import { loseLogs } from '../support/solr.ts';
import { FAULTS, outage } from './faults.ts';
import { expected, SOURCES } from './feed.ts';
import { prepareRun } from './run.ts';

const RUNS = 8;
const OUTAGES = [undefined, 'temporal', 'solr', 'kafka', 'amqp'];
/** How many bytes of each update log outlast Solr: all, none, or a part. */
const LOG_BYTES = [undefined, 0, 2000];

/** What a seed's runs do besides, each once on Solr and once on OpenSearch. */
const VARIANTS = [{}, { children: true }, { children: true, deletes: true }, { mode: 'update', deletes: true }];

const faultsOf = (plan) => plan.faults.map(([name]) => FAULTS[name]);

export function planOf(seed: number) {
  const random = new Random(seed, 0);
  const names = Object.keys(SOURCES);
  const runs = Array.from({ length: RUNS }, (_, at) => {
    const source = names[(seed * RUNS + at) % names.length];
    const possible = Object.keys(FAULTS).filter((name) => FAULTS[name].suits?.(SOURCES[source], source) ?? true);
    const choices = [...possible, 'worker killed', 'worker killed', 'worker frozen'];
    const drawn = Array.from({ length: random.integer(1, 3) }, () => [random.pick(choices), random.integer(0, 3500)]);
    const faults = drawn.filter(([name]) => !drawn.some(([other]) => other === FAULTS[name].excludes));
    const mode = SOURCES[source].finite ? random.pick(['upsert', 'sync', 'rebuild']) : 'upsert';
    const turn = (seed * 3 + at) % RUNS;
    const run = { source, mode, faults, opensearch: turn % 2 === 1, ...VARIANTS[turn >> 1] };
    return run.mode === 'rebuild' ? { ...run, deletes: false } : run;
  });
  // Most faults are to strike the load. For one seed in four they begin while the destinations are being prepared.
  const service = OUTAGES[seed % OUTAGES.length];
  const logBytes = service === 'solr' ? LOG_BYTES[seed % LOG_BYTES.length] : undefined;
  const killsOpenSearch = seed % 3 === 0;
  return { runs, early: seed % 4 === 2, service, killsOpenSearch, logBytes, afterMs: random.integer(0, 5000) };
}

/** Gives how each run ended: `equal` to an undisturbed one, or `failed` clearly with the earlier load intact. */
export async function play(
  { runs: plans, service, killsOpenSearch, logBytes, afterMs, early },
  { java, bin = undefined },
) {
  const runs = await Promise.all(plans.map((plan) => setUp(plan, java, bin)));
  await Promise.all(runs.map((run) => run.begin()));
  if (!early) await Promise.all(runs.map((run) => run.loading()));
  for (const run of runs) run.letGo();
  let down = Promise.resolve();
  const striking = runs.map(async (run, at) => {
    for (const [name, waitMs] of plans[at].faults.filter(([name]) => !FAULTS[name].early)) {
      await sleep(waitMs);
      // A worker cannot start without Temporal.
      if (service === 'temporal') await down;
      await FAULTS[name].strike(run);
    }
  });
  /** Unless faults come early, an engine dies once each of its runs has something to lose. */
  const ripe = (own) => (early ? sleep(afterMs) : Promise.all(own.map((run) => run.writing())));
  const { solr = [], opensearch = [] } = Object.groupBy(runs, ({ engine }) => engine.kind);
  if (killsOpenSearch) striking.push(ripe(opensearch).then(() => outage('opensearch')));
  if (logBytes !== undefined) down = ripe(solr).then(() => loseSolr(solr, logBytes));
  else if (service) down = sleep(afterMs).then(() => outage(service));
  await Promise.all([down, ...striking]);
  const reports = await Promise.all(runs.map((run, at) => run.end(faultsOf(plans[at]).find(({ last }) => last)?.last)));
  const endings = [];
  for (const [at, run] of runs.entries()) endings.push(await judge(plans[at], run, reports[at]));
  return endings;
}

async function loseSolr(runs, logBytes) {
  const home = join(process.env.PENSTOCK_HOME, 'services', 'solr', 'home');
  const collections = runs.map(({ collection }) => collection);
  await outage('solr', () => loseLogs(home, collections, logBytes));
}

async function setUp(plan, java, bin) {
  const run = await prepareRun(plan, { java, bin, relays: faultsOf(plan).map(({ needs }) => needs) });
  await run.loadCatalogue();
  if (plan.faults.some(([name]) => FAULTS[name].mayFail) || run.replaces) await run.loadEarlier();
  for (const [name] of plan.faults) if (FAULTS[name].early) await FAULTS[name].strike(run);
  return run;
}

async function judge(plan, run, report) {
  const about = JSON.stringify(plan);
  // A run that lost its store cannot clear up, and leaves that to the next.
  if (report.status !== 'failed') {
    const statuses = await run.relay.release();
    // OpenSearch answers 200 whatever became of the documents, so there they must tell.
    if (!plan.opensearch) expect(statuses, `late updates of ${about}`).not.toContain(200);
    else if (statuses.length > 0) await run.engine.commit(run.collection);
    expect(await run.engine.fences(run.collection), `aliases of ${about}`).toEqual([]);
  }
  const excuse = plan.faults.map(([name]) => FAULTS[name].mayFail).find(Boolean);
  if (report.status === 'failed' && excuse) {
    expect(report.error, about).toMatch(excuse);
    expect(await run.hasEarlier(), about).toBe(true);
    return 'failed';
  }
  expect(report.error, about).toBeUndefined();
  const [outcome, wanted] = [await run.outcome(report), expected(plan)];
  for (const [what, value] of Object.entries(wanted)) {
    // The store is the only place of the rejects, so those from before it was emptied went with it.
    if (excuse && what === 'rejects') continue;
    if (!run.atLeastOnce) expect(outcome[what], `${what} of ${about}`).toEqual(value);
    else if (!['ledger', 'total'].includes(what))
      expect([...new Set(outcome[what])], `${what} of ${about}`).toEqual(value);
  }
  return 'equal';
}
