// `CHAOS_SEEDS=17 npm run chaos` repeats one seed, and `CHAOS_SEEDS=1-5` a range.
import { afterAll, expect, test } from 'vitest';
import { javaClient } from '../support/kafka.ts';
import { opensearchUrl } from '../support/opensearch.ts';
import { SOURCES } from './feed.ts';
import { planOf, play } from './round.ts';

const [first, last = first] = (process.env.CHAOS_SEEDS ?? '1-25').split('-').map(Number);
// It starts while the first rounds wait out their faults.
void opensearchUrl();
const java = await javaClient();
const endings = { equal: 0, failed: 0 };
afterAll(async () => {
  console.log(`Faulted runs: ${endings.equal} equal to an undisturbed one, ${endings.failed} failed clearly.`);
  await java.close();
});

test('undisturbed, each source gives what was worked out for it', async () => {
  const runs = Object.keys(SOURCES).map((source) => ({ source, mode: 'upsert', faults: [] }));
  expect(await play({ runs }, { java })).toEqual(runs.map(() => 'equal'));
});

test('Solr loses its log in mid-load, and updates are held back', async () => {
  const faults = [['update held back', 0]];
  const runs = [
    ...['upsert', 'rebuild'].map((mode) => ({ source: 'csv', mode, faults })),
    { source: 'csv', mode: 'sync', children: true, deletes: true, faults },
    { source: 'csv', mode: 'update', deletes: true, faults },
    { source: 'follow', mode: 'upsert', faults },
  ];
  expect(await play({ runs, service: 'solr', logBytes: 0 }, { java })).toEqual(runs.map(() => 'equal'));
});

test('runs are cancelled at the worst moments, lose their heartbeats, and outlast a delivery limit', async () => {
  const runs = [
    { source: 'csv', mode: 'sync', faults: [['cancelled and killed as it publishes', 0]] },
    { source: 'follow', mode: 'upsert', faults: [['paused and cancelled as it continues as new', 0]] },
    { source: 'csv', mode: 'upsert', faults: [['heartbeats throttled', 1000]] },
    { source: 'amqp', mode: 'upsert', faults: [['Kafka cuts connections', 0]] },
  ];
  expect(await play({ runs }, { java })).toEqual(runs.map(() => 'equal'));
});

for (let seed = first; seed <= last; seed++) {
  const plan = planOf(seed);
  const killed = [plan.killsOpenSearch && 'opensearch', plan.service].filter(Boolean).join(' and ');
  test(`CHAOS_SEEDS=${seed}${killed && `, with ${killed} killed`}${plan.logBytes === undefined ? '' : ' and its log lost'}`, async () => {
    for (const ending of await play(plan, { java })) endings[ending]++;
  });
}
