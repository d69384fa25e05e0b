// Drives a source as the engine does, with no Temporal.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Attempt } from '../core/attempt.ts';
import type { Connector } from '../core/connector.ts';
import { EVERYTHING } from '../core/expression.ts';
import { fromJson, type Json, toJson } from '../core/json.ts';
import type { Batch, Row } from '../core/records.ts';
import type { RunScope } from '../core/run.ts';
import type { Reading, Source } from '../core/source.ts';
import { assetsOnDisk } from '../engine/pipeline/assets.ts';
import { define } from '../engine/pipeline/definition.ts';
import { Pipeline } from '../engine/pipeline/pipeline.ts';
import { numbers, type Rig, registry } from './rig.ts';

/** An empty feed that a test can fill. */
export interface Feed {
  /** The source's settings for it, as in a pipeline file. */
  settings: unknown;
  /** Appends records. The source must give their `n` back. */
  add(records: { n: number; text: string }[]): unknown;
  close?(): unknown;
}

export type NewFeed = (folder: string) => Feed | Promise<Feed>;

export interface FilledFeed<Made> {
  scope: RunScope;
  reading: Reading;
  /** Makes the source anew, as another worker would. */
  open(): Promise<Made>;
  peek(): Promise<Batch[]>;
  grow(more: number): Promise<void>;
}

/** A feed with records numbered from 0, which were added at two times. */
export async function filledFeed<Made extends Source>(
  { folder, cleanUp }: Rig,
  connector: Connector<Source>,
  newFeed: NewFeed,
  size: number,
): Promise<FilledFeed<Made>> {
  const feed = await newFeed(folder);
  cleanUp.defer(async () => void (await feed.close?.()));
  let count = 0;
  async function grow(more: number): Promise<void> {
    count += more;
    await feed.add(numbers(count - more, count).map((n) => ({ n, text: 'x'.repeat(300) })));
  }
  await grow(size - 10);
  await grow(10);

  const text = toJson({ source: { tested: feed.settings ?? {} }, aggregates: { all: { values: { n: 'count' } } } });
  const sources = { tested: connector };
  const definition = await define({ name: 'feed.json', text, directory: folder }, {}, { ...registry, sources });
  const places = { disk: await registry.storage('/'), store: await registry.storage(join(folder, '.store')) };
  const startedAt = new Date().toISOString();
  const pipeline = (): Promise<Pipeline> =>
    Pipeline.open(definition, { places, assets: assetsOnDisk(definition), startedAt });
  const open = async (): Promise<Made> => (await pipeline()).source as Made;
  const reading = (await pipeline()).reading(EVERYTHING);
  const scope: RunScope = {
    run: { id: randomUUID(), workflowId: 'feed', pipeline: 'feed', pin: 'pin', params: {}, startedAt },
    reader: { note: 'own', suffixes: ['own'], owns: () => true },
    ...{ stream: false, partial: false, incremental: false, tag: '0123456789abcdef' },
    ...{ store: places.store, scratch: 'scratch', cache: 'cache', keptBy: (id) => id, wrote: async () => false },
  };
  const peek = async (): Promise<Batch[]> => kept((await open()).peek(reading, new AbortController().signal));
  return { scope, reading, open, peek, grow };
}

/** An attempt that resumes `after`. */
export class TestAttempt implements Attempt {
  readonly token = randomUUID();
  readonly stop = new AbortController();
  readonly signal: AbortSignal = this.stop.signal;
  readonly resume: Json;
  saved: Json;
  report: Attempt['report'] = () => {};

  constructor(after?: TestAttempt) {
    this.resume = this.saved = after?.saved;
  }

  checkpoint(saved: Json): void {
    this.saved = saved;
  }

  async persist(): Promise<void> {}

  assertLive(): void {}
}

/** Positions cross Temporal, and the store. */
export const asJson = <T>(value: T): T => (value === undefined ? value : (fromJson(toJson(value)) as T));

/** A batch may last only until the next is asked for. */
export const kept = (batches: AsyncIterable<Batch>): Promise<Batch[]> =>
  Array.fromAsync(batches, (batch) => ({ ...batch, rows: [...batch.rows] }));

export const rowsOf = (batches: Batch[]): Row[] => batches.flatMap(({ rows }) => [...rows]);

/** Each record's number; for a reject, its reason. */
export const numbersIn = (batches: Batch[]): number[] =>
  rowsOf(batches).map(({ record, problem }) => (record ? Number(record.n) : (problem as unknown as number)));
