// The records of every run of the campaign, each way of bringing them, and what must become of them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { localBroker, rabbitQueue } from '../support/amqp.ts';
import { jsonLines, writeFiles } from '../support/cli.ts';
import { ownServer } from '../support/databases.ts';
import { feedServer } from '../support/http-scope.ts';
import { keepWriting } from '../support/writers.ts';
import { zipOf } from '../support/zip.ts';

export const COUNT = 3000;
const PARTS = 6;

/** In a finite feed some ids come twice. One record in 301 has a size that the index's field cannot hold. */
export function feed(finite: boolean) {
  return Array.from({ length: COUNT }, (_, n) => ({
    n: String(n),
    id: `r${finite && n % 50 === 49 ? n % 1400 : n}`,
    size: n % 301 === 7 ? 'huge' : String(n % 100),
    text: `é${(n * 7919).toString(36)}`,
    padding: 'x'.repeat(500),
  }));
}

export const isDelete = (n) => n % 41 === 8;

/** A record's children. Two records of one id have different ones. */
export const partsOf = (n) => Array.from({ length: Math.abs(n) % 4 }, (_, at) => ({ key: `p${(n + at) % 5}`, of: n }));

/** Updates and deletes need documents to work on. Unless an earlier load brings those, another pipeline does. */
export function catalogueFor({ mode, deletes = false }) {
  if (mode !== 'update' && !(mode === 'upsert' && deletes)) return [];
  const numbers = Array.from({ length: COUNT }, (_, n) => n).filter((n) => n % 89 !== 2);
  return numbers.map((n) => ({ id: `r${n}`, n: -n, label: `l${n}`, parts: partsOf(-n) }));
}

/** A line for each document, in order. */
export function linesOf(documents) {
  const children = (parts) => [parts ?? []].flat().map(({ key, of }) => `${key}=${of}`);
  return documents.map(({ id, n, label, parts }) => [id, n, label, ...children(parts).sort()].join()).sort();
}

/** What a run's search sink leaves in the index, and the records that it refuses. */
function indexed(records, plan) {
  const documents = new Map(catalogueFor(plan).map((document) => [document.id, document]));
  const refused = [];
  for (const { id, size, n: text } of records) {
    const [n, held] = [Number(text), documents.get(id)];
    if (plan.deletes && isDelete(n)) documents.delete(id);
    else if (size === 'huge' || (plan.mode === 'update' && !held)) refused.push({ n });
    else if (plan.mode === 'update') documents.set(id, { ...held, n });
    else documents.set(id, { id, n, parts: plan.children ? partsOf(n) : [] });
  }
  return { documents: [...documents.values()], refused };
}

/** Worked out without Penstock, from the pipeline in run.ts. */
export function expected(plan) {
  const kept = feed(SOURCES[plan.source].finite).filter(({ n }) => n % 10 !== 3);
  const { true: valid, false: invalid } = Object.groupBy(kept, ({ n }) => n % 97 !== 5);
  const { documents, refused } = indexed(valid, plan);
  const numbers = (records) => records.map(({ n }) => Number(n)).sort((a, b) => a - b);
  const [all, rejects] = [numbers(valid), numbers([...invalid, ...refused])];
  const [filtered, rejected] = [COUNT - kept.length, rejects.length];
  return {
    ledger: { read: COUNT, delivered: kept.length - rejected, filtered, rejected },
    search: linesOf(documents),
    children: [documents.flatMap(({ parts }) => parts).length],
    ...{ files: all, kafka: all, queue: all, rejects },
    total: [{ records: all.length, sum: all.reduce((sum, n) => sum + n) }],
  };
}

const csv = (records) => `n,id,size,text,padding\n${records.map((record) => `${Object.values(record)}\n`).join('')}`;
const element = (record) => Object.entries(record).map(([name, value]) => `<${name}>${value}</${name}>`);
const xml = (records) => `<all>${records.map((record) => `<one>${element(record).join('')}</one>\n`).join('')}</all>`;
const part = (records, at) => records.slice((at * records.length) / PARTS, ((at + 1) * records.length) / PARTS);

/** The pauses are the input: a continuous source gets its records while the faults strike. */
async function trickle(give) {
  for (let at = 0; at < PARTS; at++) await Promise.all([give(at), sleep(1000)]);
}

/** A table on a server of its own. A writer keeps changing a column that the pipeline drops. */
const table = (kind) => ({
  finite: true,
  async open({ records }) {
    const database = await ownServer(kind);
    await database.query('create table feed (n int primary key, id text, size text, text text, padding text)');
    await database.query(
      `insert into feed values ${records.map(() => '(?, ?, ?, ?, ?)')}`,
      records.flatMap(Object.values),
    );
    keepWriting(
      (turn) => database.query(`update feed set padding = repeat('${turn % 10}', 500) where n % 50 = ${turn % 50}`),
      500,
    );
    const sql = { url: database.url, query: 'select * from feed', key: 'n' };
    return { settings: { source: { sql }, id: 'r.id' }, database };
  },
});

/** `open` gives the pipeline's settings; `fill` brings the records once the run has begun. */
export const SOURCES = {
  csv: {
    finite: true,
    async open({ dir, records }) {
      writeFiles(dir, { 'in.csv': csv(records) });
      return { settings: { source: { file: { path: 'in.csv' } } } };
    },
  },
  xml: {
    finite: true,
    async open({ dir, records }) {
      writeFiles(dir, { 'in.xml.gz': gzipSync(xml(records)) });
      return { settings: { source: { file: { path: 'in.xml.gz' } }, format: { xml: { records: 'all/one' } } } };
    },
  },
  zip: {
    finite: true,
    async open({ records }) {
      const pack = (all) =>
        zipOf(
          Object.fromEntries(Array.from({ length: PARTS }, (_, at) => [`${at}.json`, JSON.stringify(part(all, at))])),
        );
      const [server, content] = [await feedServer(), await pack(records)];
      const url = server.put('/feed.zip', content);
      const other = () => pack(records.map((record) => ({ ...record, n: `1${record.n}` })));
      return { settings: { source: { http: { url } } }, server, download: { path: '/feed.zip', content, other } };
    },
  },
  postgres: table('postgres'),
  mysql: table('mysql'),
  kafka: {
    async open({ java, records }) {
      const topic = await java.topic({ partitions: 2 });
      for (let at = 0; at < PARTS; at++) await java.send(topic, part(records, at), { partition: at % 2 });
      return { settings: { source: { kafka: { topic, until: 'end' } } } };
    },
  },
  amqp: {
    endless: true,
    atLeastOnce: true,
    async open({ records, quorum }) {
      const queue = rabbitQueue(await localBroker());
      if (quorum) await queue.declare({ arguments: { 'x-queue-type': 'quorum', 'x-delivery-limit': 3 } });
      // In several messages, since a session holds only so many.
      const bodies = Array.from({ length: records.length / 5 }, (_, at) =>
        jsonLines(records.slice(at * 5, at * 5 + 5)),
      );
      await queue.send(bodies);
      return { settings: { source: { amqp: { queue: queue.name } } } };
    },
  },
  follow: {
    endless: true,
    async open({ records }) {
      const server = await feedServer();
      const url = server.put('/feed.csv', csv([]));
      const grow = (at) => server.put('/feed.csv', csv(records.slice(0, ((at + 1) * COUNT) / PARTS)));
      return { settings: { source: { http: { url, follow: { every: '200ms' } } } }, server, fill: () => trickle(grow) };
    },
  },
  watch: {
    endless: true,
    async open({ dir, records }) {
      writeFiles(dir, { 'in/.keep': '' });
      const add = (at) => writeFileSync(join(dir, `in/${at}.jsonl`), jsonLines(part(records, at)));
      const source = { file: { path: 'in', watch: { every: '200ms', quiet: '200ms' } } };
      return { settings: { source }, fill: () => trickle(add) };
    },
  },
};
