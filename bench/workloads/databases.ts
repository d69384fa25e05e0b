// PostgreSQL as the source. None of these runs unless it is named.
import { withCopy, withDatabase } from '../data/database.ts';
import { orders } from '../data/orders.ts';
import { shop, shopBodies } from '../data/shop.ts';
import { files } from '../destinations/files.ts';
import { declaredCollection } from '../destinations/solr.ts';
import { faster, SMALL_MEMORY } from '../targets.ts';
import type { Trial } from '../trial.ts';
import type { Measurement, Workload } from '../workload.ts';
import { alone } from './extras.ts';

// Of every 200 products, one is edited, one has a variant edited, and one is deleted.
const EDITS = `
  update product set on_sale = not on_sale where id % 200 = 1;
  update variant set price = 1.25 where product_id % 200 = 2 and format = 'DVD';
  delete from product where id % 200 = 3`;

/** How many of the ids from 1 to `count` leave this remainder. */
const share = (count: number, remainder: number): number => Math.floor((count + 200 - remainder) / 200);

/** Loads a copy of the shop off the clock, edits it, and times the next run, which must read only what changed. */
function afterEdits(trial: Trial): Promise<Measurement> {
  const { addresses, env, size } = trial.setting;
  return withCopy(String(addresses.postgres), String(env.BENCH_INPUT), async (BENCH_INPUT) => {
    await trial.run(undefined, { BENCH_INPUT });
    await withDatabase(BENCH_INPUT, (database) => database.query(EDITS));
    const second = await trial.run(undefined, { BENCH_INPUT });
    const { read, sinks } = JSON.parse(second.stdout);
    const { written, deleted } = sinks.search;
    const [changed, removed] = [share(size.count, 1) + share(size.count, 2), share(size.count, 3)];
    if (read === changed && written === changed && deleted === removed) return second;
    throw new Error(`It read ${read}, wrote ${written} and deleted ${deleted}: ${changed} changed, ${removed} went.`);
  });
}

const toFiles: Workload = {
  name: 'sql-files',
  title: 'Orders, PostgreSQL to files',
  job: 'sql-files',
  records: 2_000_000,
  contenders: ['penstock', 'camel-tuned'],
  services: ['postgres'],
  targets: [faster('camel-tuned', 2), SMALL_MEMORY],
  input: orders,
  destination: files,
  checkOnce: true,
};

const toSolr: Workload = {
  name: 'sql-solr',
  title: 'Shop, PostgreSQL to Solr with two child tables',
  job: 'sql-solr',
  records: 200_000,
  contenders: ['penstock', 'camel-tuned', 'ceiling'],
  services: ['postgres', 'solr'],
  targets: [faster('ceiling', 0.75), SMALL_MEMORY],
  input: shop,
  bodies: shopBodies,
  destination: declaredCollection,
};

export const DATABASES = [
  toFiles,
  toSolr,
  alone('sql-sync', 'Shop again, 1% changed', toSolr, {
    job: 'sql-sync',
    targets: [SMALL_MEMORY],
    yields: (count) => count - share(count, 3),
    run: afterEdits,
  }),
  alone('sql-files-x5', 'Ten million orders to files', toFiles, { records: 10_000_000, targets: [SMALL_MEMORY] }),
];
