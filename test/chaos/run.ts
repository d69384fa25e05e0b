// One run of the campaign: a source, every kind of sink at once, and a worker and a store of its own.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { endingOf } from '../../control/runs.ts';
import { History } from '../../engine/history.ts';
import { localBroker, rabbitQueue } from '../support/amqp.ts';
import { folder, jsonLines, published, startWorker, until, writeFiles } from '../support/cli.ts';
import { OPENSEARCH, SOLR } from '../support/engines.ts';
import { kafkaRelay } from '../support/kafka-relay.ts';
import { STALLED_MOVES } from '../support/mishaps.ts';
import { searchRelay } from '../support/search-relay.ts';
import { uniqueName } from '../support/solr.ts';
import { startIngest } from '../support/temporal.ts';
import { temporalRelay } from '../support/temporal-relay.ts';
import { catalogueFor, expected, feed, isDelete, linesOf, partsOf, SOURCES } from './feed.ts';

// Holds a run until its neighbours are ready, and draws it out to several seconds and several checkpoints, so that faults fall inside it.
const SLOW = `import { existsSync } from 'node:fs';
export default async (r, { params }) => {
  if (r.n % 20 > 0) return r;
  do await new Promise((resolve) => setTimeout(resolve, params.ms));
  while (!existsSync(params.gate));
  return r;
};`;

const numbers = (records) => records.map(({ n }) => Number(n)).sort((a, b) => a - b);

export async function prepareRun(plan, { java, relays, bin = undefined }) {
  const { source, mode, children, deletes } = plan;
  const [kind, engine, catalogue] = [SOURCES[source], plan.opensearch ? OPENSEARCH : SOLR, catalogueFor(plan)];
  const [dir, name, collection] = [folder(), uniqueName(source), uniqueName('chaos')];
  onTestFinished(() => engine.drop(collection));
  const temporal = relays.includes('temporal') ? await temporalRelay() : undefined;
  const kafka = relays.includes('kafka') ? await kafkaRelay(java.brokers) : undefined;
  const opened = await kind.open({ dir, java, quorum: kafka !== undefined, records: feed(kind.finite) });
  const [queue, topic] = [rabbitQueue(await localBroker()), java.name()];
  /** Each befalls one of the next writes to the index. */
  const mishaps = [];
  // Only a batch of documents is held back, since a commit that comes late does no harm.
  const befall = (documents) => (documents?.length || !mishaps[0]?.needsDocuments) && mishaps.shift()?.();
  const isWrite = (path) => /\/(update|_bulk)\b/.test(path);
  const relay = await searchRelay(await engine.url(), ({ path, documents }) => isWrite(path) && befall(documents));
  // The XML feed leaves its other fields to the survey.
  const fields = { size: 'long', ...(source !== 'xml' && { n: 'long', text: 'text' }) };
  const index = { url: relay.url, ...engine.at(collection), mode, fields };
  const nested = { children: { parts: 'key' } };
  const searchSink = (more = {}) => ({
    [engine.kind]: { ...index, ...(children && nested), ...more },
    steps: children ? [{ set: { parts: `(${partsOf})(r.n)` } }] : [],
  });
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
      search: searchSink(deletes && { delete: `(${isDelete})(r.n)` }),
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
  const indexedIds = async () => (await engine.parents(collection)).map(({ id }) => id);
  const inKafka = async () => numbers(await java.records(topic));

  const run = {
    ...{ ...kind, ...opened, store, fullDisk, stallMoves, temporal, kafka, mishaps, relay, engine, collection },
    replaces: mode === 'sync' || mode === 'rebuild',
    workers: [],
    async addWorker({ direct = false } = {}) {
      const own = { ...env, ...(!direct && temporal?.env) };
      run.workers.unshift(await startWorker(dir, { taskQueue, env: own, bin, args: ['--threads', '1'] }));
    },

    async loadCatalogue() {
      if (catalogue.length === 0) return;
      const sinks = { search: { [engine.kind]: { ...index, ...nested, mode: 'sync' } } };
      const own = { source: { file: { path: 'catalogue.jsonl' } }, sinks };
      writeFiles(dir, { [`${name}_catalogue.yaml`]: own, 'catalogue.jsonl': jsonLines(catalogue) });
      await (await startIngest(taskQueue, { pipeline: `${name}_catalogue` })).result();
    },

    /** Leaves an earlier load in the index and the files. For `sync` and `rebuild`, it differs from the next. */
    async loadEarlier() {
      const changes = !run.replaces ? [] : [{ set: { id: "r.n % 30 ? r.id : 'gone' + r.n", n: 'r.n % 7 ? r.n : -1' } }];
      const [search, files] = [searchSink(), pipeline.sinks.files];
      const steps = [...pipeline.steps.filter((step) => !step.script), ...changes];
      writeFiles(dir, { [`${name}.yaml`]: { ...pipeline, steps, sinks: { search, files } } });
      await (await startIngest(taskQueue, { pipeline: name })).result();
      writeFiles(dir, { [`${name}.yaml`]: pipeline });
      const doomed = new Set(deletes ? feed(true).flatMap(({ n, id }) => (isDelete(n) ? id : [])) : []);
      const [ids, filed] = [(await indexedIds()).filter((id) => !doomed.has(id)), inFiles()];
      run.hasEarlier = async () => {
        const now = new Set(await indexedIds());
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

    /** Until the index has answered a batch, which shows in the next being sent; or until the run is over. */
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
      const hasAll = () => kind.endless && new Set(inFiles()).size >= expected(plan).files.length;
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
        search: linesOf(await engine.parents(collection)),
        children: [children || catalogue.length > 0 ? await engine.countChildren(collection, 'parts', {}) : 0],
        ...{ files: inFiles(), kafka: await inKafka(), queue: numbers([...messages.values()]) },
        rejects: numbers(rejects.map(({ record }) => record)),
        total: aggregates.total,
      };
    },
  };
  await run.addWorker();
  return run;
}
