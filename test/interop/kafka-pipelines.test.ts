import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { launch, parseLines, penstock, project, published, run, until, writeFiles } from '../support/cli.ts';
import { javaClient, numbered } from '../support/kafka.ts';
import { allDocuments, dropCollection, uniqueName } from '../support/solr.ts';

const java = await javaClient();
afterAll(() => java.close());

test('CSV goes to the local Kafka as JSON, and a record that is too large is a reject', async () => {
  const topic = await java.topic({ configs: { 'max.message.bytes': 1000 } });
  const { file } = project(
    { source: { file: { path: 'in.csv' } }, sinks: { out: { kafka: { topic, key: 'r.zip' } } } },
    { 'in.csv': `zip,town\n02134,Allston\n99999,${'x'.repeat(1000)}\n60601,Chicago\n` },
  );
  expect(await run(file)).toMatchObject({ read: 3, delivered: 2, rejected: 1, sinks: { out: { written: 2 } } });
  expect(await java.ask('read', { topic })).toEqual([
    { partition: 0, key: '02134', value: '{"zip":"02134","town":"Allston"}' },
    { partition: 0, key: '60601', value: '{"zip":"60601","town":"Chicago"}' },
  ]);
});

test("a failed run's rejects outlast the mended run, and those of a round that is read again are kept once", async () => {
  const topic = await java.topic();
  const send = (...values) =>
    java.ask('send', { topic, messages: values.map((n) => ({ value: JSON.stringify({ n }) })) });
  const pipeline = (n, max) => ({
    source: { kafka: { topic, until: 'end' } },
    steps: [{ map: { n } }],
    rejects: { max },
    sinks: { out: { file: { path: 'out', partition: { n: 'r.n' } } } },
  });
  const { file, dir, name } = project(pipeline('num(r.n)', 0), { 'out/n=3': 'in the way' });
  const attempt = async () => JSON.parse((await penstock(['run', file, '--json'])).stdout);
  await send('1', '2?');
  expect(await attempt()).toMatchObject({ status: 'failed', delivered: 1, rejected: 1 });
  writeFiles(dir, { [`${name}.yaml`]: pipeline('num(r.n)', 9) });
  expect(await attempt()).toMatchObject({
    read: 0,
    notices: expect.arrayContaining([expect.stringContaining('1 rejects outstanding')]),
  });

  await send('3', '4?');
  expect(await attempt()).toMatchObject({ status: 'failed', read: 2, delivered: 0, rejected: 0, discarded: 2 });
  rmSync(join(dir, 'out/n=3'));
  await run(file);
  writeFiles(dir, { [`${name}.yaml`]: pipeline('parseInt(r.n)', 9) });
  await penstock(['rejects', file, '--replay']);
  expect(published(join(dir, 'out')).map(({ n }) => n)).toEqual([1, 2, 3, 4]);
});

test('messages that cannot be parsed are rejects and block nothing, and the next run takes only what is new', async () => {
  const topic = await java.topic();
  const values = ['{"n":0}', '{"n":', '', undefined, 'plain words', '[{"n":1},{"n":2}]'];
  const messages = [...values.map((value) => ({ key: 'k', value })), { value: 'n\n3\n', contentType: 'text/csv' }];
  await java.ask('send', { topic, messages });
  const { file, dir, name } = project({
    source: { kafka: { topic, until: 'end' } },
    steps: [{ map: { n: 'num(r.n)' } }],
    sinks: { out: { file: { path: 'out' } } },
  });
  expect(parseLines((await penstock(['preview', file, '--json'])).stdout)).toHaveLength(8);
  expect(await run(file)).toMatchObject({ read: 8, delivered: 4, rejected: 4 });
  const { stdout } = await penstock(['rejects', file, '--json']);
  for (const offset of [1, 2, 3, 4]) expect(stdout).toContain(`${topic}/0@${offset}`);
  expect(stdout).toContain('tombstone for the key');
  expect(await java.ask('offsets', { group: `penstock-${name}` })).toEqual({ 0: 7 });

  // Kafka forgets a group that has been idle for a week.
  await java.ask('deleteGroup', { group: `penstock-${name}` });
  await java.send(topic, numbered(4, 6));
  expect(await run(file)).toMatchObject({ read: 2, delivered: 2 });
  expect(published(join(dir, 'out'))).toEqual(numbered(0, 6));
});

test('a tombstone deletes its document in Solr, in order; one whose id cannot be told waits for a replay', async () => {
  const [topic, collection] = [await java.topic(), uniqueName('tombstones')];
  onTestFinished(() => dropCollection(collection));
  const send = (...pairs) =>
    java.ask('send', { topic, messages: pairs.map(([key, record]) => ({ key, value: JSON.stringify(record) })) });
  const pipelineWith = (tombstones) => ({
    source: { kafka: { topic, until: 'end', tombstones } },
    id: "'p-' + r.sku",
    rejects: { max: '100%' },
    sinks: { search: { solr: { collection, fields: { sku: 'string' } } } },
  });
  const { file, dir, name } = project(pipelineWith());
  const ids = async () => (await allDocuments(collection)).map(({ id }) => id);
  await send(...[...'abcde'].map((sku) => [sku, { sku }]), ['a'], ['b'], ['b', { sku: 'b' }]);
  expect(await run(file)).toMatchObject({ read: 8, delivered: 8, rejected: 0 });
  expect(await ids()).toEqual(['p-b', 'p-c', 'p-d', 'p-e']);

  // This run sees no record, so it looks at the topic's oldest.
  await send(['c']);
  expect(await run(file)).toMatchObject({ read: 1, delivered: 1, sinks: { search: { written: 0, deleted: 1 } } });

  await send(['other', { sku: 'f' }], ['d'], ['e'], ['e', { sku: 'e' }]);
  expect(await run(file)).toMatchObject({ read: 4, delivered: 2, rejected: 2 });
  expect(await ids()).toEqual(['p-b', 'p-d', 'p-e', 'p-f']);
  writeFiles(dir, { [`${name}.yaml`]: pipelineWith({ id: "'p-' + r.key" }) });
  const { stdout, stderr } = await penstock(['rejects', file, '--replay', '--json']);
  expect(JSON.parse(stdout), stderr).toMatchObject({ delivered: 2, sinks: { search: { deleted: 1, duplicates: 1 } } });
  expect(await ids()).toEqual(['p-b', 'p-e', 'p-f']);
});

test('two pipelines of one name, or two markets, each read the whole topic, and a renamed one goes on', async () => {
  const topic = await java.topic();
  await java.send(topic, numbered(0, 3));
  const pipeline = {
    params: { market: 'eu', day: '1' },
    source: { kafka: { topic, until: 'end' } },
    sinks: { out: { log: {} } },
  };
  const { name, dir, file } = project(pipeline);
  writeFiles(dir, { [`other/${name}.yaml`]: pipeline });
  const read = async (path, ...args) => (await run(path, { args })).read;
  const all = async () => [
    await read(file),
    await read(file, '-p', 'market=us'),
    await read(join(dir, `other/${name}.yaml`)),
  ];
  expect(await all()).toEqual([3, 3, 3]);

  await java.send(topic, numbered(3, 4));
  expect(await penstock(['run', file, '-p', 'day=2'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('set owner'),
  });
  writeFiles(dir, { [`${name}.yaml`]: { ...pipeline, name: `${name}-renamed`, owner: `${name}-\${market}` } });
  expect(await all()).toEqual([1, 1, 1]);
  expect(await read(file, '-p', 'day=2')).toBe(0);
});

test('a stream from Kafka to Kafka gives each record once through a kill -9', async () => {
  const [from, topic] = [await java.topic({ partitions: 2 }), await java.topic()];
  const { file, name } = project({ source: { kafka: { topic: from } }, sinks: { out: { kafka: { topic } } } });
  const first = launch(['run', file]);
  await java.send(from, numbered(0, 50));
  await until(async () => (await java.records(topic)).length > 0);
  await first.kill();
  await java.send(from, numbered(50, 100), { partition: 1 });
  await java.send(from, numbered(100, 150));
  const second = launch(['run', file]);
  await until(async () => (await java.records(topic)).length >= 150);
  await penstock(['cancel', file]);
  await second.ended;
  expect((await java.records(topic)).sort((a, b) => a.n - b.n)).toEqual(numbered(0, 150));
  expect((await java.ask('groups')).filter((group) => group.startsWith(`penstock-${name}.`))).toEqual([]);
});
