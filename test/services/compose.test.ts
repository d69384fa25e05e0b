// Compose itself reads the file here, but no container is started.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { install } from '../../services/conda.ts';
import { services } from '../../services/index.ts';

const program = join(await install(['docker-compose=5.5.1']), 'bin', 'docker-compose');

function containers({ profiles = ['amqp', 'kafka', 'opensearch', 'postgres'], env = {} } = {}) {
  const args = [...profiles.flatMap((profile) => ['--profile', profile]), 'config', '--format', 'json'];
  const cwd = join(import.meta.dirname, '..', '..');
  return JSON.parse(execFileSync(program, args, { cwd, env, encoding: 'utf8' })).services;
}

test('Temporal, SolrCloud and a worker start by default, and each other server with its profile', () => {
  const usual = [
    'postgres',
    'solr',
    'temporal',
    'temporal-namespace',
    'temporal-schema',
    'temporal-ui',
    'worker',
    'zookeeper',
  ];
  expect(Object.keys(containers({ profiles: [] }))).toEqual(usual);
  for (const [profile, name] of Object.entries({
    amqp: 'amqp',
    kafka: 'kafka',
    opensearch: 'opensearch',
    postgres: 'database',
  })) {
    expect(Object.keys(containers({ profiles: [profile] }))).toEqual([...usual, name].sort());
  }
});

test('every port is on loopback, and every image has a full version, and a health check or an end', () => {
  const { worker, ...servers } = containers();
  expect(worker.ports).toBeUndefined();
  const awaited = Object.values(servers).flatMap(({ depends_on = {} }) => Object.entries(depends_on));
  const jobs = awaited
    .filter(([, { condition }]) => condition === 'service_completed_successfully')
    .map(([job]) => job);
  for (const [name, { image, healthcheck, ports = [] }] of Object.entries(servers)) {
    expect(image).toMatch(/:\d+\.\d+/);
    expect(healthcheck?.test[0]).toBe(jobs.includes(name) ? undefined : 'CMD');
    expect(ports.filter((port) => port.host_ip !== '127.0.0.1')).toEqual([]);
  }
});

test("the worker has 30 seconds to stop, and Temporal's tools have the server's version", () => {
  const all = containers();
  expect(all.worker.stop_grace_period).toBe('30s');
  const [, version] = /^temporalio\/server:(.*)/.exec(all.temporal.image);
  expect(all['temporal-schema'].image).toBe(`temporalio/admin-tools:${version}`);
});

test.each(Object.values(services))('$title is published at the addresses that Penstock expects', (service) => {
  const moved = Object.fromEntries(Object.keys(service.ports).map((name, index) => [name, 40_000 + index]));
  const variable = (name) => `PENSTOCK_${service.name}_${name}_PORT`.toUpperCase();
  const variables = Object.fromEntries(Object.entries(moved).map(([name, port]) => [variable(name), `${port}`]));
  for (const [ports, env] of [
    [service.ports, {}],
    [moved, variables],
  ]) {
    const all = containers({ env });
    const published = service.compose.flatMap((name) => all[name].ports ?? []).map((port) => port.published);
    const expected = Object.values(service.addresses(ports)).map((address) => /:(\d+)/.exec(address)[1]);
    expect(published).toEqual(expect.arrayContaining(expected));
  }
});

test('Kafka advertises the port on which it is published, and the worker uses the listener for containers', () => {
  const { kafka, worker } = containers({ env: { PENSTOCK_KAFKA_BROKER_PORT: '40000' } });
  expect(kafka.environment.KAFKA_ADVERTISED_LISTENERS.split(',')).toEqual([
    'HOST://127.0.0.1:40000',
    `CONTAINERS://${worker.environment.KAFKA_BROKERS}`,
  ]);
});

test.each(Object.values(services))(
  '$title lists all of its containers, so that stopping it leaves none',
  ({ compose }) => {
    const all = containers();
    expect(compose).toEqual(expect.arrayContaining(compose.flatMap((name) => Object.keys(all[name].depends_on ?? {}))));
  },
);
