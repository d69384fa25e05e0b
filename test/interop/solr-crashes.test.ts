import { expect, onTestFinished, test } from 'vitest';
import { jsonLines, launch, penstock, project, run, until, writeFiles } from '../support/cli.ts';
import { searchRelay } from '../support/search-relay.ts';
import { askSolr, dropCollection, select, solrUrl, uniqueName } from '../support/solr.ts';

test('a second sync of 200,000 records writes and deletes exactly what changed, though its worker is killed', async () => {
  const collection = uniqueName('sync');
  onTestFinished(() => dropCollection(collection));
  let batches = Number.NEGATIVE_INFINITY;
  const { url, seen } = await searchRelay(await solrUrl(), ({ documents }) =>
    documents && ++batches > 3 ? new Promise(() => {}) : undefined,
  );
  const first = Array.from({ length: 200_000 }, (_, n) => ({ id: `${n}`, edition: 1 }));
  const second = first.filter((_, n) => n % 200 !== 7).map(({ id }) => ({ id, edition: id % 100 === 50 ? 2 : 1 }));
  const sinks = { search: { solr: { url, collection, mode: 'sync' } } };
  const { file, dir } = project(
    { source: { file: { path: 'feed.jsonl' } }, units: { size: '512kB' }, sinks },
    { 'feed.jsonl': jsonLines(first) },
  );
  expect((await run(file)).sinks.search).toEqual({ written: 200_000, unchanged: 0, deleted: 0, duplicates: 0 });

  writeFiles(dir, { 'feed.jsonl': jsonLines(second) });
  seen.length = 0;
  batches = 0;
  const killed = launch(['run', file]);
  await until(() => batches > 3);
  await killed.kill();
  batches = Number.NEGATIVE_INFINITY;
  expect((await run(file)).sinks.search).toEqual({ written: 2000, unchanged: 197_000, deleted: 1000, duplicates: 0 });

  const sent = new Set(seen.flatMap(({ documents = [] }) => documents.map(({ id }) => id)));
  expect(sent).toEqual(new Set(second.filter(({ edition }) => edition === 2).map(({ id }) => id)));
  const count = async (q) => (await select(collection, { q, rows: '0' })).response.numFound;
  const removed = `{!terms f=id}${first.filter((_, n) => n % 200 === 7 && n < 100_000).map(({ id }) => id)}`;
  expect([await count('*:*'), await count('edition:2'), await count(removed)]).toEqual([199_000, 2000, 0]);
});

test('during a rebuild whose worker is killed, queries see the whole old index or the whole new one', async () => {
  const alias = uniqueName('rebuilt');
  onTestFinished(() => dropCollection(alias));
  let batches = Number.NEGATIVE_INFINITY;
  const { url } = await searchRelay(await solrUrl(), ({ documents }) =>
    documents && ++batches > 2 ? new Promise(() => {}) : undefined,
  );
  const edition = (number, count) => ({
    'feed.json': Array.from({ length: count }, (_, id) => ({ id, edition: number })),
  });
  const sinks = { search: { solr: { url, collection: alias, mode: 'rebuild' } } };
  const { file, dir } = project(
    { source: { file: { path: 'feed.json' } }, units: { size: '16kB' }, sinks },
    edition(1, 2000),
  );
  await run(file);

  const seen = new Set();
  const look = async () => {
    const { facet_counts } = await askSolr(
      `${alias}/select?q=*:*&rows=0&facet=true&facet.field=edition&facet.mincount=1`,
    );
    return facet_counts.facet_fields.edition.join(' × ');
  };
  let watching = true;
  const watcher = until(async () => seen.add(await look().catch(String)) && !watching);

  writeFiles(dir, edition(2, 2100));
  batches = 0;
  const killed = launch(['run', file]);
  await until(() => batches > 2);
  await killed.kill();
  batches = Number.NEGATIVE_INFINITY;
  expect((await run(file)).sinks.search).toEqual({ written: 2100, unchanged: 0, deleted: 0, duplicates: 0 });

  writeFiles(dir, { 'feed.json': JSON.stringify(edition(3, 2100)['feed.json']).slice(0, -100) });
  expect((await penstock(['run', file])).status).toBe(1);
  watching = false;
  await watcher;
  expect([...seen]).toEqual(['1 × 2000', '2 × 2100']);

  expect(await penstock(['rollback', file])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('now serves'),
  });
  expect(await look()).toBe('1 × 2000');
});
