import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { idHash, mergeRuns, RunWriter, saveRun } from '../../connectors/notes/runs.ts';
import { openSnapshot } from '../../connectors/notes/snapshot.ts';
import { HELD, WRITTEN } from '../../connectors/sinks/search/ids/fates.ts';
import { contentHash, hexOf, snapshotKey, wordAt } from '../../connectors/sinks/search/ids/marks.ts';
import { verdictOf } from '../../connectors/sinks/search/ids/reconcile.ts';
import { eachId } from '../../connectors/sinks/search/ids/summaries.ts';
import { bodyOf, postIsolating } from '../../connectors/sinks/solr/refusals.ts';
import { DiskStorage } from '../../connectors/storage/disk.ts';

const root = await mkdtemp(join(tmpdir(), 'penstock-ids-'));
const store = new DiskStorage(root);
afterAll(() => rm(root, { recursive: true }));

test("an id's hash never changes, since marks in Solr hold it", () => {
  expect([idHash('1000000', 0), idHash('1000000', 1)]).toMatchInlineSnapshot(`
    [
      2761525465,
      1021990735,
    ]
  `);
});

test('ids that differ little have different hashes', () => {
  const hashes = new BigUint64Array(300_000).map(
    (_, n) => (BigInt(idHash(`sku-${n}`, 0)) << 32n) | BigInt(idHash(`sku-${n}`, 1)),
  );
  expect(hashes.sort().some((hash, n) => hash === hashes[n + 1])).toBe(false);
});

test('the last record of each repeated id is found among more runs than are merged at once', async () => {
  const scope = { store, scratch: 'repeats' };
  const last = new Map();
  const repeated = new Set();
  const outputs = [];
  let records = 0;
  for (let unit = 0; unit < 70; unit++) {
    const notes = new RunWriter(store, `repeats/${unit}`);
    // One large run, read in several pieces, in which a single id fills more than a piece.
    for (let seq = 0; seq < (unit === 3 ? 40_000 : 500); seq++, records++) {
      const id = unit === 3 && seq % 2 ? 'common' : String((records * 7919) % 60_000);
      if (last.has(id)) repeated.add(id);
      last.set(id, `${unit}:${seq}.0`);
      notes.note(id, WRITTEN, unit, seq, 0);
    }
    await notes.save();
    outputs.push({ unit, state: { runs: [`${unit}-0`] } });
  }
  const attempt = { token: 't', signal: new AbortController().signal };
  const { duplicates } = await verdictOf({ scope, plan: { mode: 'upsert' }, outputs, attempt });
  const winners = [];
  const runs = outputs.map(({ unit }) => `repeats/${unit}-0`);
  await eachId({ store, runs, folder: 'repeats', attempt, savers: [] }, ({ records, unit, seq, nth }) => {
    if (records > 1) winners.push(`${unit}:${seq}.${nth}`);
  });
  expect(duplicates).toBe(records - last.size);
  expect(winners.length).toBeGreaterThan(1000);
  expect(winners.sort()).toEqual([...repeated].map((id) => last.get(id)).sort());
});

test.each([
  ['memory', 0],
  ['a file', 350_000],
])('a snapshot in %s holds each of its documents with its own content and no other', async (_, others) => {
  const scope = { store, scratch: `snapshot-${others}` };
  const ids = Array.from({ length: 10_000 }, (_, n) => String(n));
  const notes = new RunWriter(store, `${scope.scratch}/run`);
  for (let n = 0; n < others; n++) notes.add(n * 12_000, 0, HELD, 0, 0, 0);
  for (const id of ids)
    notes.add(idHash(id, 0), idHash(id, 1), HELD, ...[0, 1, 2].map((n) => wordAt(contentHash(id), n)));
  await notes.save();
  await saveRun(store, snapshotKey(scope), mergeRuns(store, notes.keys, 'snapshot/merged'));
  const { snapshot, release } = await openSnapshot(store, snapshotKey(scope));
  const holds = (id, content) =>
    snapshot.find(idHash(id, 0), idHash(id, 1)).some((note) => hexOf(...note.slice(3)) === contentHash(content));
  expect(ids.every((id) => holds(id, id))).toBe(true);
  expect(ids.some((id) => holds(id, `${id}!`) || holds(`${id}!`, id))).toBe(false);
  release();
});

/** Applies a batch up to its first bad document, as a leader does. */
async function postTo(documents, named) {
  const index = new Map();
  const cost = { requests: 0, documents: 0 };
  const posted = documents.map((document) => ({ id: document.id, bytes: Buffer.from(`,${JSON.stringify(document)}`) }));
  const refusals = await postIsolating(posted, async (part) => {
    const batch = JSON.parse(bodyOf(part));
    cost.requests++;
    cost.documents += batch.length;
    for (const document of batch) {
      if (document.bad) return named ? `ERROR: [doc=${document.id}] is bad` : 'something is bad';
      index.set(document.id, document);
    }
  });
  return { index, cost, refused: refusals.map((refusal) => refusal.index) };
}

test('exactly the bad documents are refused, and the others keep their order', async () => {
  const documents = fc.array(
    fc.record({ id: fc.constantFrom('a', 'b', 'c]', 'd e'), bad: fc.boolean(), n: fc.nat() }),
    { maxLength: 60, size: 'max' },
  );
  const property = fc.property(documents, fc.boolean(), async (batch, named) => {
    const { index, refused } = await postTo(batch, named);
    expect(refused).toEqual(batch.flatMap(({ bad }, n) => (bad ? [n] : [])));
    expect(index).toEqual(new Map(batch.filter(({ bad }) => !bad).map((document) => [document.id, document])));
  });
  await fc.assert(property, { seed: 1 });
});

test('one bad document in a hundred costs about three requests each, and a few times the batch', async () => {
  const { cost } = await postTo(
    Array.from({ length: 4000 }, (_, n) => ({ id: `${n}`, bad: n % 100 === 60 })),
    true,
  );
  expect(cost.requests).toBeLessThan(40 * 3.5);
  expect(cost.documents).toBeLessThan(4000 * 4.5);
});
