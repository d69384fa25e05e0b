// ActiveMQ from Maven Central, with its JMS client as the witness. See jms-broker.java.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { mavenClasspath } from './maven.ts';
import { freePort } from './ports.ts';

const ARTIFACTS = [
  'activemq-amqp:6.1.7',
  'activemq-kahadb-store:6.1.7',
  'artemis-server:2.42.0',
  'artemis-amqp-protocol:2.42.0',
  'artemis-jakarta-client:2.42.0',
];

export async function jmsBroker(kind: 'Classic' | 'Artemis') {
  const classpath = await mavenClasspath(ARTIFACTS.map((artifact) => `org.apache.activemq:${artifact}`));
  const [amqp, jms] = [await freePort(), await freePort()];
  const data = await mkdtemp(join(tmpdir(), 'penstock-jms-'));
  const options = ['-Xmx384m', '-XX:+UseSerialGC', '-Dslf4j.internal.verbosity=ERROR'];
  const program = [join(import.meta.dirname, 'jms-broker.java'), kind, `${amqp}`, `${jms}`, data];
  const java = spawn('java', [...options, '-cp', classpath, ...program], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(java, 'exit');
  const lines = createInterface(java.stdout)[Symbol.asyncIterator]();

  async function reply() {
    const { value, done } = await lines.next();
    if (done) throw new Error(`ActiveMQ ${kind} ended.`);
    return value[0] === '=' ? JSON.parse(value.slice(1)) : reply();
  }
  function ask(command) {
    java.stdin.write(`${JSON.stringify(command)}\n`);
    return reply();
  }

  await reply();
  return {
    url: `amqp://127.0.0.1:${amqp}`,
    send: (queue, bodies) => ask({ queue, send: bodies }),
    receive: (queue) => ask({ queue }),
    async close() {
      java.stdin.end();
      await exited;
      await rm(data, { recursive: true, force: true });
    },
  };
}
