import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { newScope } from '../support/http-scope.ts';
import { drain, item, javaClient, kafkaSink, kafkaSource, numbered, readFrom, sinkRun } from '../support/kafka.ts';
import { ownBroker } from '../support/kafka-brokers.ts';
import { freePort } from '../support/ports.ts';

const folder = mkdtempSync(join(tmpdir(), 'penstock-tls-'));

function certificate(name) {
  const [cert, key, both] = ['crt', 'key', 'pem'].map((extension) => join(folder, `${name}.${extension}`));
  const subject = ['-subj', `/CN=${name}`, '-addext', 'subjectAltName=IP:127.0.0.1'];
  const request = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '2', '-keyout', key, '-out', cert];
  execFileSync('openssl', [...request, ...subject], { stdio: 'ignore' });
  writeFileSync(both, readFileSync(key, 'utf8') + readFileSync(cert, 'utf8'));
  return { cert, key, both };
}

const server = certificate('broker');
const client = certificate('client');
const mutual = `127.0.0.1:${await freePort()}`;
const signed = `127.0.0.1:${await freePort()}`;
const SESSION_MS = 2000;
const scram = 'org.apache.kafka.common.security.scram.ScramLoginModule required;';
const broker = await ownBroker((ports) => ({
  listeners: `PLAINTEXT://127.0.0.1:${ports.broker},CONTROLLER://127.0.0.1:${ports.controller},SSL://${mutual},SASL_SSL://${signed}`,
  'listener.security.protocol.map': 'PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL',
  'ssl.keystore.type': 'PEM',
  'ssl.keystore.location': server.both,
  'ssl.truststore.type': 'PEM',
  'ssl.truststore.location': client.cert,
  'ssl.client.auth': 'required',
  'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512',
  'listener.name.sasl_ssl.plain.sasl.jaas.config':
    'org.apache.kafka.common.security.plain.PlainLoginModule required user_ada="s3cret" user_bob="s3cret";',
  'listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config': scram,
  'listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config': scram,
  'connections.max.reauth.ms': SESSION_MS,
  'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
  'super.users': 'User:ANONYMOUS;User:ada;User:CN=client',
}));
const java = await javaClient(broker.address);
afterAll(async () => {
  await java.close();
  await broker.remove();
  rmSync(folder, { recursive: true });
});

const tls = { ca: server.cert };
const ada = { username: 'ada', password: 's3cret' };
const soon = (read) => expect.poll(read, { timeout: 30_000 });

async function roundTrip(settings) {
  const run = await sinkRun(settings);
  const writer = await run.open();
  await writer.write(numbered(0, 100).map((record) => item(record)));
  await writer.seal(true);
  await run.publish(true);
  await soon(() => java.records(settings.topic)).toEqual(numbered(0, 100));
  const source = await kafkaSource({ ...settings, until: 'end' });
  const { records, batches } = await drain(readFrom(source, await source.begin(newScope())));
  await source.release(batches.at(-1).position, newScope());
  expect(records).toEqual(numbered(0, 100));
  expect((await java.ask('groups')).filter((group) => group.includes(run.scope.run.id))).toEqual([]);
}

async function faultOf(settings) {
  const sink = await kafkaSink({ topic: 'topic-none', ...settings });
  return sink.check([]).then(String, ({ kind, message }) => `${kind}: ${message}`);
}

test('writes and reads with a client certificate', () =>
  roundTrip({ brokers: mutual, topic: java.name(), tls: { ...tls, cert: client.cert, key: client.key } }));

test.each(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'])('writes and reads with %s over TLS', async (mechanism) => {
  if (mechanism !== 'PLAIN') await java.ask('password', { user: 'ada', password: ada.password, mechanism });
  const settings = { brokers: signed, tls, sasl: { ...ada, mechanism } };
  await soon(() => faultOf(settings)).toContain('A run will create it');
  await roundTrip({ ...settings, topic: java.name() });
  const fault = await faultOf({ ...settings, sasl: { mechanism, username: 'ada', password: 'mistaken' } });
  expect(fault).toMatch(/^permanent: .*Check sasl.username and sasl.password/);
  expect(fault).not.toContain('mistaken');
});

test('goes on writing while its sessions run out and are renewed', async () => {
  const topic = java.name();
  const writer = await (await sinkRun({ brokers: signed, topic, tls, sasl: ada })).open();
  let n = 0;
  for (const until = Date.now() + 2.5 * SESSION_MS; Date.now() < until; n++) {
    await writer.write([item({ n })]);
    await writer.seal(true);
  }
  await soon(() => java.records(topic)).toEqual(numbered(0, n));
});

test('names the setting that is wrong', async () => {
  expect(await faultOf({ brokers: signed, tls: true, sasl: ada })).toMatch(/^permanent: .*SELF_SIGNED.*tls.ca/);
  expect(await faultOf({ brokers: mutual, tls })).toMatch(/tls.cert|tls and sasl/);
  expect(await faultOf({ brokers: signed, tls })).toContain('tls and sasl');
  expect(await faultOf({ brokers: signed, sasl: ada })).toContain('tls and sasl');
  expect(await faultOf({ brokers: broker.address, tls })).toContain('tls and sasl');
  expect(await faultOf({ brokers: broker.address, sasl: ada })).toMatch(/^permanent: .*takes no SASL/);
});

test('needs no rights but those that the manual lists', async () => {
  const settings = { brokers: signed, topic: await java.topic(), tls, sasl: { ...ada, username: 'bob' } };
  expect(await faultOf(settings)).toMatch(/^permanent: .*TOPIC_AUTHORIZATION_FAILED/);
  for (const [type, prefix, operation] of [
    ['TRANSACTIONAL_ID', 'penstock-', 'WRITE'],
    ['GROUP', 'penstock-', 'READ'],
    ['GROUP', 'penstock-', 'DELETE'],
    ['TOPIC', 'topic-', 'READ'],
    ['TOPIC', 'topic-', 'WRITE'],
  ]) {
    await java.ask('allow', { user: 'bob', type, prefix, operation });
  }
  await soon(() => faultOf(settings)).toContain('has the topic');
  await roundTrip(settings);
  // Such a user cannot see whether the topic is compacted.
  expect(await (await kafkaSink(settings)).needsOrder()).toBe(true);
});
