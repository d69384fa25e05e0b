import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connector } from '../core/connector.ts';
import type { Json } from '../core/json.ts';
import type { Batch } from '../core/records.ts';
import type { RunScope } from '../core/run.ts';
import type { Source, StreamSource } from '../core/source.ts';
import { addCase, assertSequence, numbers, type Rig, type Test } from './rig.ts';
import { asJson, type FilledFeed, filledFeed, type NewFeed, numbersIn, rowsOf, TestAttempt } from './source-rig.ts';

interface StreamOptions {
  /** Enough records for three batches or more. */
  size: number;
  /** As the source's own `forgets`: it has no positions, and is tested by `confirm`. */
  forgets?: boolean;
}

const PATIENCE_MS = 60_000;

const ascending = (values: number[]): number[] => values.toSorted((a, b) => a - b);
const sorted = (batches: Batch[]): number[] => ascending(numbersIn(batches));
const last = (batches: Batch[]): Batch => batches.at(-1) as Batch;

/** Each record with what makes its `recordId`, and its place in its lane. */
const named = (batches: Batch[]): string[] =>
  batches
    .flatMap(({ rows, lane }) =>
      [...rows].map((row) => `${row.record?.n} ${row.origin.key} ${row.index} ${lane && `${lane} ${row.seq}`}`),
    )
    .sort();

function assertOrder(batches: Batch[], when: string): void {
  for (const [lane, own] of Map.groupBy(batches, (batch) => batch.lane)) {
    assertSequence(numbersIn(own), sorted(own), when);
    const seqs = lane === undefined ? [] : rowsOf(own).map(({ seq }) => seq);
    assert.deepEqual(seqs, ascending(seqs), `${when}, seq fell within a lane`);
  }
}

function driven(feed: FilledFeed<StreamSource>, { cleanUp }: Rig) {
  const { reading, open } = feed;

  /** One attempt, with a source of its own and a capture beside it, as on another worker. */
  async function attemptAt(position: Json, scope = feed.scope) {
    const [source, attempt] = [await open(), new TestAttempt()];
    const captured = source.capture?.(scope, attempt, reading, false);
    const context = { scope, reading, token: attempt.token, signal: attempt.signal, onLastCall() {} };
    const batches = source.read(asJson(position), context)[Symbol.asyncIterator]();
    async function close(): Promise<void> {
      attempt.stop.abort();
      await Promise.all([batches.return?.(), captured]);
    }
    cleanUp.defer(close);
    /** Up to the batch that has caught up with so many rows. */
    async function take(count: number): Promise<Batch[]> {
      const seen: Batch[] = [];
      const late = sleep(PATIENCE_MS, { done: true } as const, { ref: false });
      for (let rows = 0; rows < count || (count > 0 && !last(seen).caughtUp); rows += last(seen).rows.length) {
        const next = await Promise.race([batches.next(), late]);
        assert.ok(
          !next.done,
          `The source gave ${rows} of ${count} records, and no more. Its last batch must be caughtUp.`,
        );
        seen.push(next.value);
      }
      return seen;
    }
    return { batches, take, close, abort: () => attempt.stop.abort() };
  }

  async function read(position: Json, count: number, { scope = feed.scope, confirmed = 0 } = {}): Promise<Batch[]> {
    const { take, close } = await attemptAt(position, scope);
    const batches = await take(count);
    for (const batch of batches.slice(0, confirmed)) await batch.confirm?.();
    await close();
    return batches;
  }

  const begin = async (scope = feed.scope, remembered?: Json): Promise<Json> => (await open()).begin(scope, remembered);
  return { ...feed, attemptAt, read, begin };
}

/** What the engine counts on from a source of the kind `stream`. */
export function streamContract(
  test: Test,
  connector: Connector<Source>,
  newFeed: NewFeed,
  { size, forgets = false }: StreamOptions,
): void {
  const add = (name: string, body: (stream: ReturnType<typeof driven>) => Promise<void>): void =>
    addCase(test, `the stream ${name}`, async (rig) =>
      body(driven(await filledFeed(rig, connector, newFeed, size), rig)),
    );

  add('is left as it was by check and peek, and gives each record once, in order within its lane', async (stream) => {
    const { open, peek, begin, read } = stream;
    assert.ok((await (await open()).check()).length > 0, 'check says nothing');
    assertSequence(sorted(await peek()), numbers(0, size), 'In a preview');
    const batches = await read(await begin(), size);
    assertSequence(sorted(batches), numbers(0, size), 'In a run');
    assertOrder(batches, 'In a run');
  });

  add(
    'waits for more once it has caught up, and returns when it is told to end',
    async ({ grow, begin, attemptAt }) => {
      const { batches, take, abort } = await attemptAt(await begin());
      await take(size);
      const [later] = await Promise.all([take(1), grow(1)]);
      assertSequence(sorted(later), [size], 'After one was added');
      const [rest, began] = [Array.fromAsync({ [Symbol.asyncIterator]: () => batches }), Date.now()];
      abort();
      assertSequence(sorted(await rest), [], 'After it was told to end');
      assert.ok(Date.now() - began < 5000, 'It took longer to end than the engine waits');
    },
  );

  if (forgets) {
    add('gives again just the batches that were not confirmed, and can repeat one without asking', async (stream) => {
      const { open, begin, read } = stream;
      assert.equal((await open()).forgets, true);
      const [first, ...rest] = (await read(await begin(), size, { confirmed: 1 })) as [Batch, ...Batch[]];
      assertSequence(sorted(first.again ? [first.again()] : []), sorted([first]), 'From again');
      assertSequence(sorted(await read(first.position, size - first.rows.length)), sorted(rest), 'After a confirm');
    });
    return;
  }

  add('gives exactly the rest from each position, under the same names, also once that is released', async (stream) => {
    const { grow, scope, open, begin, read } = stream;
    const first = await read(await begin(), size);
    await grow(1);
    const batches = [...first, ...(await read(last(first).position, 1))];
    assert.ok(first.filter(({ rows }) => rows.length > 0).length > 2, 'size must be enough for three batches');
    for (const [at, { position }] of batches.entries()) {
      const [rest, when] = [named(batches.slice(at + 1)), `From the position of batch ${at + 1}`];
      for (const _repeat of [1, 2]) await (await open()).release?.(asJson(position), scope);
      const resumed = await read(position, rest.length);
      assertSequence(named(resumed), rest, when);
      assertOrder(resumed, when);
    }
  });

  add(
    "goes on in the owner's next run from what was published, not what was read; and fresh starts over",
    async (stream) => {
      const { grow, scope, open, begin, read } = stream;
      const { remembers } = await open();
      const nextRun = (fresh = false): RunScope => {
        const run = { ...scope.run, id: randomUUID(), fresh };
        return { ...scope, run, scratch: remembers === undefined || fresh ? run.id : scope.scratch };
      };
      const [all, published] = [numbers(0, size + 1), [] as number[]];
      let remembered: Json;
      await grow(1);
      // Each run reads all that there is, and publishes one batch.
      for (let runs = 0; runs < 3 && published.length < all.length; runs++) {
        const own = nextRun();
        await begin(own, remembered);
        const batches = await read(await begin(own, remembered), all.length - published.length, { scope: own });
        assertSequence(ascending([...published, ...sorted(batches)]), all, `In run ${runs + 1}`);
        const kept = batches.slice(0, batches.findIndex(({ rows }) => rows.length > 0) + 1);
        published.push(...sorted(kept));
        if (remembers !== undefined) remembered = asJson(last(kept).position);
        await (await open()).release?.(asJson(last(kept).position), own);
      }
      const fresh = nextRun(true);
      assertSequence(sorted(await read(await begin(fresh), all.length, { scope: fresh })), all, 'In a fresh run');
    },
  );
}
