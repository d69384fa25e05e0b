import assert from 'node:assert/strict';
import type { Connector } from '../core/connector.ts';
import { EVERYTHING } from '../core/expression.ts';
import type { Json } from '../core/json.ts';
import type { Batch } from '../core/records.ts';
import type { RunScope } from '../core/run.ts';
import type { FileSource, Source, SplitSource } from '../core/source.ts';
import { addCase, assertSequence, numbers, type Rig, type Test } from './rig.ts';
import { asJson, type FilledFeed, filledFeed, kept, type NewFeed, numbersIn, TestAttempt } from './source-rig.ts';

type Finite = FilledFeed<FileSource | SplitSource>;
/** A file or a split, which is read from a position, by a source that is made anew. */
type Part = (from?: Json) => Promise<Batch[]>;

/** What the engine counts on from a source that ends. `size` is enough records for several pages. */
export function sourceContract(test: Test, connector: Connector<Source>, newFeed: NewFeed, { size = 250 } = {}): void {
  const all = numbers(0, size);
  const filled = (rig: Rig): Promise<Finite> => filledFeed(rig, connector, newFeed, size);

  addCase(
    test,
    'the source shows check and peek what it then gives, in the same order in every attempt',
    async (rig) => {
      const feed = await filled(rig);
      assert.ok((await (await feed.open()).check()).length > 0, 'check says nothing');
      assertSequence(numbersIn(await feed.peek()), all, 'In a preview');
      const first = new TestAttempt();
      for (const attempt of [() => first, () => new TestAttempt(first), () => new TestAttempt()])
        assertSequence(await numbersOf(await partsOf(feed, feed.scope, attempt())), all, 'In a run');
    },
  );

  addCase(test, 'the source gives exactly the rest after an interruption, wherever that comes', async (rig) => {
    const feed = await filled(rig);
    const { parts, reports } = await interrupted(feed, Number.POSITIVE_INFINITY);
    for (const at of spread(reports)) {
      const when = `After an interruption at step ${at + 1} of ${reports}`;
      assertSequence(await numbersOf((await interrupted(feed, at + 1)).parts), all, when);
    }
    for (const part of parts) {
      const batches = await part();
      for (const at of spread(batches.length)) {
        const rest = await part(asJson(batches[at]?.position));
        assertSequence(numbersIn(rest), numbersIn(batches.slice(at + 1)), `From the position of batch ${at + 1}`);
      }
    }
  });

  addCase(test, 'the source gives a later run the feed as it is by then', async (rig) => {
    const feed = await filled(rig);
    await numbersOf(await partsOf(feed, feed.scope, new TestAttempt()));
    await feed.grow(5);
    const later = await partsOf(feed, { ...feed.scope, scratch: 'later' }, new TestAttempt());
    assertSequence(await numbersOf(later), numbers(0, size + 5), 'In a later run');
  });
}

/** Some of so many places: the first two, the middle one and the last two. */
function spread(count: number): number[] {
  return [...new Set([0, 1, count >> 1, count - 2, count - 1])].filter((at) => at >= 0 && at < count);
}

async function numbersOf(parts: Part[]): Promise<number[]> {
  const batches: Batch[] = [];
  for (const part of parts) batches.push(...(await part()));
  return numbersIn(batches);
}

/** A new run, whose first attempt is told to end once it has reported progress so many times. */
async function interrupted(feed: Finite, at: number): Promise<{ parts: Part[]; reports: number }> {
  const scope = { ...feed.scope, scratch: `scratch-${at}`, cache: `cache-${at}` };
  const first = new TestAttempt();
  let reports = 0;
  first.report = () => {
    if (++reports === at) first.stop.abort();
  };
  await partsOf(feed, scope, first).catch((error: unknown) => {
    if (!first.signal.aborted) throw error;
  });
  return { parts: await partsOf(feed, scope, new TestAttempt(first)), reports };
}

async function partsOf({ open, reading }: Finite, scope: RunScope, attempt: TestAttempt): Promise<Part[]> {
  const source = await open();
  assert.notEqual(source.kind, 'stream', 'The source is a stream. Use streamContract.');
  if (source.kind === 'files') {
    const { files } = await source.fetch(scope, attempt, undefined, reading);
    return asJson(files).map((file) => (from) => kept(reading.file(file, from)));
  }
  const plan = asJson((await source.plan(scope, attempt)).plan);
  const splitter = async () => ((await open()) as SplitSource).splitter(plan, scope, undefined);
  const all: Json[] = [];
  for (let page = 0, after: Json; page === 0 || after !== undefined; page++) {
    const { splits, next } = asJson(await (await splitter()).splits(after, page, false, attempt.signal));
    all.push(...splits);
    after = next;
  }
  return all.map(
    (split) => async (from) => kept((await splitter()).read(split, from, EVERYTHING, undefined, new TestAttempt())),
  );
}
