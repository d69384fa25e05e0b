import { globSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { sinks } from '../../connectors/sinks/index.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { localBroker, rabbitQueue } from '../support/amqp.ts';
import { javaClient } from '../support/kafka.ts';
import { readParquet } from '../support/read-parquet.ts';
import { linesOf, sinkCases } from '../support/sink-cases.ts';
import { dropCollection, solrUrl, uniqueName } from '../support/solr.ts';

const [broker, kafka] = await Promise.all([localBroker(), javaClient()]);
afterAll(() => kafka.close());

const makers = {
  solr() {
    const collection = uniqueName('contract');
    onTestFinished(() => dropCollection(collection));
    async function read() {
      const reply = await fetch(`${await solrUrl()}/${collection}/select?q=*:*&rows=100000&fl=id,text,n`);
      return fromJson(await reply.text()).response.docs.map(toJson);
    }
    return { settings: { collection }, read };
  },
  file() {
    const read = ({ dir }) =>
      readdirSync(dir, { recursive: true })
        .filter((name) => /^out\/[^._][^/]*$/.test(name))
        .flatMap((name) => linesOf(readFileSync(join(dir, name), 'utf8')));
    return { settings: { path: 'out' }, read };
  },
  parquet() {
    async function read({ dir }) {
      const folder = join(dir, 'parquet');
      return globSync('*.parquet', { cwd: folder }).length > 0 ? (await readParquet(folder)).records.map(toJson) : [];
    }
    return { settings: { path: 'parquet', format: 'parquet' }, read };
  },
  kafka(grouping) {
    const topic = kafka.name();
    const read = async () => (await kafka.ask('read', { topic })).map(({ value }) => value);
    return { settings: { topic, ...grouping }, read };
  },
  amqp(grouping) {
    const queue = rabbitQueue(broker);
    const read = async () => (await queue.take()).map(({ body }) => body);
    return { settings: { queue: queue.name, ...grouping }, read };
  },
};

const destinations = {
  solr: { make: makers.solr, unordered: true },
  file: { make: makers.file },
  parquet: { make: makers.parquet, sink: 'file' },
  kafka: { make: makers.kafka },
  amqp: { make: makers.amqp, repeats: true },
};

test('the suite covers every kind of sink, with OpenSearch among the interop tests and the log among the unit tests', () => {
  expect([...Object.keys(destinations), 'log', 'opensearch'].sort()).toEqual([...Object.keys(sinks), 'parquet'].sort());
});

sinkCases(destinations);
