import { hash } from 'node:crypto';
import * as z from 'zod';
import type { Connector, Context } from '../../../core/connector.ts';
import { findDocument, saveDocument } from '../../../core/documents.ts';
import type { Batch } from '../../../core/records.ts';
import type { RunScope } from '../../../core/run.ts';
import { expression, text } from '../../../core/settings.ts';
import type { Reading, StreamSource, TombstonePolicy } from '../../../core/source.ts';
import type { Cluster } from '../../kafka/cluster.ts';
import { connectionShape, openCluster, serviceFor, using } from '../../kafka/settings.ts';
import type { Position, Subscription } from './offsets.ts';

const schema = z.strictObject({
  ...connectionShape,
  consumerGroup: text()
    .optional()
    .describe(
      'Holds the offsets between runs, and shows the lag. The default is `penstock-<pipeline>`, with a hash if another owner has that.',
    ),
  start: z
    .enum(['earliest', 'latest'])
    .default('earliest')
    .describe('Where to begin while the consumer group has no offsets.'),
  until: z.enum(['end']).optional().describe('`end` stops at what the topic held when the run began.'),
  tombstones: z
    .union([
      z.enum(['delete', 'reject', 'skip']),
      z.strictObject({
        id: expression().optional().describe("The id of the document to delete, from the message's key, `r.key`."),
        others: z.enum(['reject', 'skip']).default('reject').describe('What it is to a sink that cannot delete.'),
      }),
    ])
    .default('delete')
    .describe(
      "What a message with no value does: it deletes its key's document in a search sink, is a reject, or is passed over.",
    ),
});

type Settings = z.output<typeof schema>;

function policyOf({ tombstones }: Settings, { compiler }: Context): TombstonePolicy {
  if (typeof tombstones === 'string')
    return { deletes: tombstones === 'delete', others: tombstones === 'skip' ? 'skip' : 'reject' };
  const { id, others } = tombstones;
  return { deletes: true, id: id === undefined ? undefined : compiler.value(id, 'tombstones.id'), others };
}

function create(settings: Settings, context: Context): StreamSource {
  const written = context.written as { brokers?: string | string[]; topic: string };
  const subscription: Subscription = {
    topic: settings.topic,
    title: written.topic,
    group: settings.consumerGroup ?? `penstock-${context.pipeline}`,
    start: settings.start,
    skipTombstones: settings.tombstones === 'skip',
    patienceMs: 10_000,
  };
  // Someone waits for `check` and `preview`, and can ask again.
  const glance = { ...subscription, patienceMs: 0 };
  const endless = settings.until === undefined;
  const open = (): Promise<Cluster> => openCluster(settings, context, written.brokers?.toString());

  const memoryOf = ({ cache }: RunScope): string =>
    `${cache}/offsets-${hash('sha256', settings.consumerGroup ?? '').slice(0, 12)}`;

  function ask<T>(question: (offsets: typeof import('./offsets.ts'), cluster: Cluster) => Promise<T>): Promise<T> {
    return using(open(), async (cluster) => {
      const offsets = await import('./offsets.ts');
      return cluster.run(() => question(offsets, cluster));
    });
  }

  async function* read(from: Position, reading: Reading, signal: AbortSignal): AsyncGenerator<Batch> {
    const { TopicReader } = await import('./reader.ts');
    const cluster = await open();
    const close = (): void => cluster.close();
    signal.addEventListener('abort', close);
    try {
      if (!signal.aborted) yield* new TopicReader(cluster, subscription, reading, from).read();
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
  }

  return {
    kind: 'stream',
    endless,
    tombstones: policyOf(settings, context),
    check: () =>
      ask(async ({ unread }, cluster) => {
        const { offsets, ends } = await unread(cluster, glance);
        const lag = ends.reduce((sum, end, partition) => sum + Math.max(0, end - (offsets[partition] ?? 0)), 0);
        return [`${cluster.name} has the topic ${written.topic}. Partitions: ${ends.length}. Offsets to read: ${lag}.`];
      }),
    async *peek(reading, signal) {
      yield* read(await ask(({ wholeTopic }, cluster) => wholeTopic(cluster, glance)), reading, signal);
    },
    async begin(scope) {
      const { run, reader, store } = scope;
      const own = { ...subscription, remembered: await findDocument<Position>(store, memoryOf(scope)) };
      const position = await ask(async ({ unread, boundary }, cluster) => {
        const group = `penstock-${run.folder ?? context.pipeline}`;
        const found = await (settings.consumerGroup === undefined
          ? (await import('./group.ts')).claimGroup(cluster, { ...own, group }, reader)
          : unread(cluster, own));
        return run.fresh ? { ...found, offsets: await boundary(cluster, settings.topic, settings.start) } : found;
      });
      return endless ? { ...position, ends: undefined } : position;
    },
    read: (position, { reading, signal }) => read(position as Position, reading, signal),
    async release(position, scope) {
      await ask(({ commit }, cluster) => commit(cluster, subscription, position as Position));
      await saveDocument(scope.store, memoryOf(scope), position);
    },
  };
}

export const kafka: Connector<StreamSource, Settings> = {
  summary: 'Reads the committed messages of a Kafka topic.',
  schema,
  service: serviceFor,
  create,
};
