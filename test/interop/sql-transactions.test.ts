// `SQL_SEEDS=1-20` tries more seeds.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Random } from '../../examples/random.ts';
import { DATABASES, testDatabase } from '../support/databases.ts';
import { createShop, numbers, shopDocuments, shopPipeline } from '../support/shop.ts';
import { Writers } from '../support/writers.ts';

const [first, last = first] = (process.env.SQL_SEEDS ?? '1').split('-').map(Number);
const cases = DATABASES.flatMap((kind) => numbers(first, last).map((seed) => [kind, seed]));

test.each(cases)(
  '%s: the index is equal to the tables, however transactions interleave (seed %i)',
  async (kind, seed) => {
    const database = await testDatabase(kind);
    await createShop(database, 90);
    const { run, documents } = await shopPipeline(database.url, { solr: { maxDelete: '100%' } });
    const random = new Random(seed, DATABASES.indexOf(kind));
    const writers = await Writers.open(database, random, 100);

    for (const round of numbers(1, 8)) {
      // In odd rounds transactions move while the run reads. In even ones they are only open.
      for (const _ of numbers(1, 30)) await writers.step();
      if (round === 8) await writers.commitAll();
      const running = run();
      for (const _ of numbers(1, round % 2 === 1 ? 40 : 0)) await Promise.all([writers.step(), sleep(20)]);
      const { error, read } = await running;
      expect(error).toBeUndefined();
      if (round > 1) expect(read).toBeLessThan(80);
      if (round % 2 === 0) expect(await documents(), `round ${round}`).toEqual(await shopDocuments(database));
    }
    expect(writers.committed).toBeGreaterThan(10);
  },
);
