// One run of the campaign: a source, every kind of sink at once, and a worker and a store of its own.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { endingOf } from '../../control/runs.ts';
import { History } from '../../engine/history.ts';
import { localBroker, rabbitQueue } from '../support/amqp.ts';
import { folder, published, startWorker, until, writeFiles } from '../support/cli.ts';
import { kafkaRelay } from '../support/kafka-relay.ts';
import { STALLED_MOVES } from '../support/mishaps.ts';
import { searchRelay } from '../support/search-relay.ts';
import { allDocuments, dropCollection, solrUrl, uniqueName } from '../support/solr.ts';
import { startIngest } from '../support/temporal.ts';
import { temporalRelay } from '../support/temporal-relay.ts';
import { expected, feed, SOURCES } from './feed.ts';

// Holds a run until its neighbours are ready, and draws it out to several seconds and several checkpoints, so that faults fall inside it.
const SLOW = `import { existsSync } from 'node:fs';
export default async (r, { params }) => {
  if (r.n % 20 > 0) return r;
  do await new Promise((resolve) => setTimeout(resolve, params.ms));
  while (!existsSync(params.gate));
  return r;
};`;

const numbers = (records) => records.map(({ n }) => Number(n)).sort((a, b) => a - b);

export async function prepareRun({ source, mode, java, relays, bin = undefined }) {
  const kind = SOURCES[source];
  const [dir, name, collection] = [folder(), uniqueName(source), uniqueName('chaos')];
  onTestFinished(() => dropCollection(collection));
  const temporal = relays.includes('temporal') ? await temporalRelay() : undefined;
  const kafka = relays.includes('kafka') ? await kafkaRelay(java.brokers) : undefined;
  const opened = await kind.open({ dir, java, quorum: kafka !== undefined, records: feed(kind.finite) });
  const [queue, topic] = [rabbitQueue(await localBroker()), java.name()];
  /** Each befalls one of the next writes to Solr. */
  const mishaps = [];
  // Only a batch of documents is held back, since a commit that comes late does no harm.
  const befall = (documents) => (documents?.length || !mishaps[0]?.needsDocuments) && mishaps.shift()?.();
  const relay = await searchRelay(
    await solrUrl(),
    ({ path, documents }) => /\/update\b/.test(path) && befall(documents),
  );
  // The XML feed leaves its other fields to the survey.
  const fields = { size: 'long', ...(source !== 'xml' && { n: 'long', text: 'text' }) };
  const pipeline = {
    ...opened.settings,
    params: { ms: kind.finite ? 80 : 40, gate: join(dir, 'gate') },
    steps: [
      { set: { n: 'num(r.n)' } },
      { drop: ['padding'] },
      { script: './slow.js' },
      { filter: 'r.n % 10 !== 3' },
      { validate: { unlucky: 'r.n % 97 !== 5' } },
    ],
    aggregates: { total: { values: { records: 'count', sum: { sum: 'r.n' } } } },
    sinks: {
      search: { solr: { url: relay.url, collection, mode, fields } },
      files: { file: { path: 'out', partition: { third: 'r.n % 3' }, roll: '2s' } },
      topic: { kafka: { topic, partitions: 2, brokers: kafka?.brokers } },
      queue: { amqp: { queue: queue.name }, steps: [{ drop: ['text'] }] },
    },
    units: { size: '550kB' },
  };
  writeFiles(dir, { [`${name}.yaml`]: pipeline, 'slow.js': SLOW });

  const [store, fullDisk, taskQueue] = [folder(), join(dir, 'disk-is-full'), `chaos-${randomUUID()}`];
  const preload = `--import=${new URL('./full-disk.js', import.meta.url)} ${STALLED_MOVES}`;
  const stallMoves = join(dir, 'moves-stall');
  const env = { PENSTOCK_STORE: store, FULL_DISK: fullDisk, STALL_MOVES: stallMoves, NODE_OPTIONS: preload };
  const inFiles = () => (existsSync(join(dir, 'out')) ? numbers(published(join(dir, 'out'))) : []);
  const inSolr = async () => numbers(await allDocuments(collection));
  const solrIds = async () => (await allDocuments(collection)).map(({ id }) => id);
  const inKafka = async () => numbers(await java.records(topic));

  const run = {
    ...{ ...kind, ...opened, store, fullDisk, stallMoves, temporal, kafka, mishaps, relay, collection },
    workers: [],
    async addWorker({ direct = false } = {}) {
      const own = { ...env, ...(!direct && temporal?.env) };
      run.workers.unshift(await startWorker(dir, { taskQueue, env: own, bin, args: ['--threads', '1'] }));
    },

    /** Leaves an earlier load in Solr and the files. For `sync` and `rebuild`, it differs from the next. */
    async loadEarlier() {
      const changes =
        mode === 'upsert' ? [] : [{ set: { id: "r.n % 30 ? r.id : 'gone' + r.n", n: 'r.n % 7 ? r.n : -1' } }];
      const { search, files } = pipeline.sinks;
      const steps = [...pipeline.steps.filter((step) => !step.script), ...changes];
      writeFiles(dir, { [`${name}.yaml`]: { ...pipeline, steps, sinks: { search, files } } });
      await (await startIngest(taskQueue, { pipeline: name })).result();
      writeFiles(dir, { [`${name}.yaml`]: pipeline });
      const [ids, filed] = [await solrIds(), inFiles()];
      run.hasEarlier = async () => {
        const now = new Set(await solrIds());
        return ids.every((id) => now.has(id)) && String(inFiles()) === String(filed);
      };
    },

    async begin() {
      relay.seen.length = 0;
      run.handle = await startIngest(taskQueue, { pipeline: name });
      const { handle } = run;
      onTestFinished(() => handle.terminate().catch(() => {}));
      // A destination that is down at the very start is reported at once, by design.
      await until(async () => (await handle.describe()).memo?.pipeline);
    },

    async loading() {
      const isLoad = ({ activityType }) => ['load', 'follow'].includes(activityType.name);
      await until(async () => (await run.handle.describe()).raw.pendingActivities.some(isLoad), 180_000);
    },

    /** Until Solr has answered a batch, which shows in the next being sent; or until the run is over. */
    async writing() {
      const batches = () => relay.seen.filter(({ documents }) => documents?.length).length;
      await until(async () => batches() > 2 || (await run.handle.describe()).status.name !== 'RUNNING', 180_000);
    },

    letGo() {
      writeFiles(dir, { gate: '' });
      void opened.fill?.();
    },

    /** The report. An endless run is cancelled once it has published all. */
    async end(last = async (_run) => {}) {
      const { handle } = run;
      if (kind.finite) await last(run);
      const isOver = async () => (await handle.describe()).status.name !== 'RUNNING';
      const hasAll = () => kind.endless && new Set(inFiles()).size >= expected(false).files.length;
      await until(async () => (await isOver()) || hasAll(), 180_000);
      if (kind.endless && !(await isOver())) await last(run);
      await until(async () => (await isOver()) || handle.cancel());
      await until(isOver);
      const { report, ...ending } = await endingOf(handle);
      return { ...report, ...ending };
    },

    /** What the destinations hold, in the form of `expected`. Repeats count, but for a queue's that keep their message id. */
    async outcome({ read, delivered, filtered, rejected, aggregates, run: id }) {
      const messages = new Map(
        (await queue.take()).map(({ message_id, body }) => [message_id + body, JSON.parse(body)]),
      );
      const rejects = [];
      for await (const some of new History(new DiskStorage(store), name).rejects(id)) rejects.push(...some);
      return {
        ledger: { read, delivered, filtered, rejected },
        ...{ solr: await inSolr(), files: inFiles(), kafka: await inKafka(), queue: numbers([...messages.values()]) },
        rejects: numbers(rejects.map(({ record }) => record)),
        total: aggregates.total,
      };
    },
  };
  await run.addWorker();
  return run;
}
