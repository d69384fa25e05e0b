// Incremental runs beside a writer, with the worker and the database killed while each is in mid-table.
import { rmSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { folder, until, writeFiles } from '../support/cli.ts';
import { DATABASES, ownServer } from '../support/databases.ts';
import { javaClient } from '../support/kafka.ts';
import { createShop, numbers, SHOP_STEPS, shopDocuments, shopPipeline } from '../support/shop.ts';
import { checkpoints } from '../support/temporal.ts';
import { keepWriting } from '../support/writers.ts';

const COUNT = 1500;
// The gate holds a run just past a checkpoint, with ranges still to be read.
const SLOW = `import { existsSync } from 'node:fs';
export default async (r, { params }) => {
  if (r.id % 10 === 0) do await new Promise((resolve) => setTimeout(resolve, existsSync(params.gate) ? 1 : 200));
  while (r.id > 300 && !existsSync(params.gate));
  return r;
};`;

/** Rows whose ids end in 5 come and go. All others are there throughout. */
function change(turn) {
  const id = 1 + ((turn * 37) % COUNT);
  const passing = 10 * (turn % 100) + 5;
  return `begin;
    update product set name = 'turn ${turn}', updated_at = current_timestamp where id = ${id};
    delete from variant where id = ${10 * id + 12};
    insert into tag values (${id}, 'turn ${turn}');
    delete from product where id = ${passing};
    ${turn % 3 === 0 ? `insert into product (id, sku, name, active) values (${passing}, 's', 'back', true);` : ''}
    commit`;
}

async function play(kind, java) {
  const [database, topic] = [await ownServer(kind), java.name()];
  await createShop(database, COUNT);
  const gate = `${folder()}/gate`;
  const shop = await shopPipeline(database.url, {
    params: { gate },
    steps: [{ script: './slow.js' }, ...SHOP_STEPS],
    sinks: { topic: { kafka: { topic } } },
    units: { size: '16kB', parallel: 2 },
  });
  writeFiles(shop.dir, { 'slow.js': SLOW });
  const staying = numbers(1, COUNT)
    .filter((id) => id % 10 !== 5)
    .map(String);
  const stop = keepWriting((turn) => database.query(change(turn)), 200);
  let [{ worker }, sent] = [shop, 0];

  async function faultedRun() {
    rmSync(gate, { force: true });
    const handle = await shop.start();
    await until(async () => (await checkpoints(handle)).length > 0);
    await Promise.all([worker.kill(), database.kill()]);
    writeFileSync(gate, '');
    worker = await shop.addWorker();
    await until(async () => JSON.stringify((await handle.describe()).raw.pendingActivities).includes('ECONNREFUSED'));
    await database.start();
    const report = await shop.reportOf(handle);
    expect(report.error, kind).toBeUndefined();
    const indexed = new Set((await shop.documents()).map(({ id }) => id));
    expect(
      staying.filter((id) => !indexed.has(id)),
      kind,
    ).toEqual([]);
    const skus = (await java.records(topic))
      .slice(sent)
      .map(({ sku }) => sku)
      .filter((sku) => !/^s$|5$/.test(sku));
    sent += report.delivered;
    expect(new Set(skus).size, kind).toBe(skus.length);
    return { report, skus };
  }

  expect((await faultedRun()).skus, kind).toHaveLength(staying.length);
  await database.query("update product set name = 'again', updated_at = current_timestamp where id % 10 = 0");
  const { report } = await faultedRun();
  expect(report.read, kind).toBeGreaterThanOrEqual(COUNT / 10);
  expect(report.read, kind).toBeLessThan(COUNT * 0.7);
  expect(await stop(), kind).toBeGreaterThan(10);
  expect((await shop.run()).error, kind).toBeUndefined();
  expect(await shop.documents(), kind).toEqual(await shopDocuments(database));
}

test('Solr ends equal to tables that never stood still, and no row is sent twice or lost on the way', async () => {
  const java = await javaClient();
  onTestFinished(() => java.close());
  await Promise.all(DATABASES.map((kind) => play(kind, java)));
});
