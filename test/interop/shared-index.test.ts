// Seeded runs of a catalogue, a price feed and a deletions feed, on both engines, under a worker that is killed.
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { folder, jsonLines, startWorker, writeFiles } from '../support/cli.ts';
import { OPENSEARCH, SOLR } from '../support/engines.ts';
import { searchRelay } from '../support/search-relay.ts';
import { uniqueName } from '../support/solr.ts';
import { startIngest } from '../support/temporal.ts';

const SEEDS = (process.env.SHARED_INDEX_SEEDS ?? '1').split(',').map(Number);
const KILLS = 3;
const IDS = Array.from({ length: 40 }, (_, n) => `p${n + 10}`);

const id = fc.constantFrom(...IDS);
const amount = fc.option(fc.integer({ min: 1, max: 99 }));
const some = (record, minLength) => fc.array(record, { minLength, maxLength: 60, size: 'max' });
const variants = fc.uniqueArray(fc.record({ sku: fc.constantFrom('s', 'm', 'l'), stock: fc.nat(3) }), {
  selector: ({ sku }) => sku,
});
const product = fc.record({ id, title: fc.constantFrom('a', 'b'), price: fc.nat(1), variants });
const price = fc.record({ id, price: amount, sale: amount }, { requiredKeys: ['id'] });
const deletion = fc.record({ id, op: fc.constant('D') });
const missing = fc.constantFrom('reject', 'skip', 'create');
const FEEDS = {
  catalogue: fc.record({ catalogue: some(product, 20) }),
  prices: fc.record({ prices: some(fc.oneof({ arbitrary: price, weight: 5 }, deletion), 5), missing }),
  deletions: fc.record({
    deletions: fc.array(fc.oneof({ arbitrary: deletion, weight: 3 }, product), { minLength: 2 }),
  }),
  // Which of the two comes first must not matter, so these prices are for products that stay.
  both: fc.record({ catalogue: some(product, 20), prices: some(price, 20) }).map(({ catalogue, prices }) => ({
    catalogue,
    prices: prices.filter((one) => catalogue.some(({ id }) => id === one.id)),
    missing: 'create',
  })),
};
const history = fc
  .shuffledSubarray(['catalogue', 'prices', 'prices', 'deletions', 'both', 'both'], { minLength: 6 })
  .chain((order) => fc.tuple(FEEDS.catalogue, ...order.map((name) => FEEDS[name]), FEEDS.catalogue));

/** Each document is its last whole record, under the fields that updates have set. */
class Model {
  held = new Map();

  apply({ catalogue, prices = [], deletions = [], missing }) {
    const { held } = this;
    const replace = (record, synced) => held.set(record.id, { set: {}, ...held.get(record.id), record, synced });
    for (const [id, { synced }] of catalogue ? held : [])
      if (synced && !catalogue.some((record) => record.id === id)) held.delete(id);
    for (const record of catalogue ?? []) replace(record, true);
    for (const record of deletions) record.op ? held.delete(record.id) : replace(record, false);
    for (const record of prices) {
      if (record.op) held.delete(record.id);
      else if (held.has(record.id)) Object.assign(held.get(record.id).set, record);
      else if (missing === 'create') held.set(record.id, { set: { ...record } });
    }
  }

  documents() {
    return [...this.held.keys()].sort().map((id) => {
      const { record, set } = this.held.get(id);
      const children = record?.variants.map((child) => ({ ...child, id: `${id}/variants/${child.sku}` }));
      const fields = { ...record, variants: children?.length ? children : null, ...set };
      return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));
    });
  }
}

function pipelinesOf(engine, name, url) {
  const children = { variants: 'sku' };
  const fields = { title: 'string', price: 'long', sale: 'long', 'variants.sku': 'string', 'variants.stock': 'long' };
  const modes = {
    catalogue: { mode: 'sync' },
    prices: { mode: 'update', delete: "r.op === 'D'" },
    deletions: { mode: 'upsert', delete: "r.op === 'D'" },
  };
  return (feed, more) => ({
    source: { file: { path: `${name}_${feed}.jsonl` } },
    units: { size: '1kB' },
    rejects: { max: '100%' },
    sinks: {
      search: {
        [engine.kind]: { url, ...engine.at(name), children, fields, maxDelete: '100%', ...modes[feed], ...more },
      },
    },
  });
}

test.each(SEEDS)('both engines end as the model does (seed %i)', async (seed) => {
  const [steps] = await fc.sample(history, { seed, numRuns: 1 });
  const gaps = await fc.sample(fc.integer({ min: 4, max: 24 }), { seed, numRuns: KILLS, unbiased: true });
  const dir = folder();
  let worker = await startWorker(dir);
  const { taskQueue } = worker;
  let [writes, kills] = [0, 0];
  // The write that it dies at still reaches the engine.
  const killAtWrite = async ({ documents }) => {
    if (!documents?.length || ++writes !== gaps[kills]) return;
    await worker.kill();
    [writes, kills] = [0, kills + 1];
    worker = await startWorker(dir, { taskQueue });
  };
  const follow = async (engine) => {
    const name = uniqueName('model');
    onTestFinished(() => engine.drop(name));
    const pipeline = pipelinesOf(engine, name, (await searchRelay(await engine.url(), killAtWrite)).url);
    const model = new Model();
    for (const [at, step] of steps.entries()) {
      const { missing, ...feeds } = step;
      const runs = Object.entries(feeds).map(async ([feed, records]) => {
        const own = `${name}_${feed}`;
        writeFiles(dir, {
          [`${own}.yaml`]: pipeline(feed, feed === 'prices' && { missing }),
          [`${own}.jsonl`]: jsonLines(records),
        });
        const report = await (await startIngest(taskQueue, { pipeline: own })).result();
        expect(report.delivered + report.rejected).toBe(records.length);
      });
      await Promise.all(runs);
      model.apply(step);
      expect(await engine.parents(name), `${engine.title}, step ${at}`).toEqual(model.documents());
      const children = model.documents().flatMap(({ variants = [] }) => variants);
      expect(await engine.countChildren(name, 'variants', {})).toBe(children.length);
    }
  };
  await Promise.all([follow(SOLR), follow(OPENSEARCH)]);
  expect(kills).toBe(KILLS);
});
