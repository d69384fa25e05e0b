import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import type { Service } from './service.ts';
import { solr } from './solr.ts';

// Solr's package holds a whole Kafka 3.9, for its replication between data centres.
const JAR_FOLDERS = [
  'cross-dc-manager/lib',
  'modules/cross-dc/lib',
  'server/solr-webapp/webapp/WEB-INF/lib',
  'server/lib/ext',
];

const CLUSTER_ID = 'cGVuc3RvY2stLWxvY2FsAA';

// Metadata, version 4, for no topic. Every run asks this first, and loading the client library would hold it up.
const LIST_BROKERS = Buffer.from('0000000f 0003 0004 00000001 0000 00000000 00'.replaceAll(' ', ''), 'hex');
const BROKER_COUNT_AT = 12;

const LOGGING = {
  'appender.out.type': 'Console',
  'appender.out.name': 'out',
  'appender.out.layout.type': 'PatternLayout',
  'appender.out.layout.pattern': '%d %p %c{1} %m%n',
  'rootLogger.level': 'warn',
  'rootLogger.appenderRef.out.ref': 'out',
};

type Properties = Record<string, string | number>;

function saveProperties(file: string, properties: Properties): Promise<void> {
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${value}\n`);
  // Java reads these files as Latin-1 with escapes.
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return writeFile(file, lines.join('').replace(/[\\\u0080-\uffff]/g, escaped));
}

/** A Java command with Kafka's classes, from the installed packages. The main class or source file comes next. */
export function kafkaJava(programs: string): { command: string; args: string[] } {
  const jars = JAR_FOLDERS.map((folder) => join(programs, 'libexec', 'apache-solr', folder, '*'));
  return { command: join(programs, 'lib', 'jvm', 'bin', 'java'), args: ['-cp', jars.join(delimiter)] };
}

export const kafka: Service<'broker' | 'controller'> = {
  name: 'kafka',
  title: 'Kafka',
  packages: solr.packages,
  ports: { broker: 9092, controller: 9093 },
  compose: ['kafka'],
  async launch({ programs, data, ports }) {
    const settings = join(data, 'server.properties');
    const logging = join(data, 'log4j2.properties');
    await saveProperties(logging, LOGGING);
    await saveProperties(settings, {
      'process.roles': 'broker,controller',
      'node.id': 1,
      'controller.quorum.voters': `1@127.0.0.1:${ports.controller}`,
      'controller.listener.names': 'CONTROLLER',
      listeners: `PLAINTEXT://127.0.0.1:${ports.broker},CONTROLLER://127.0.0.1:${ports.controller}`,
      'log.dirs': join(data, 'log'),
      'offsets.topic.replication.factor': 1,
      'offsets.topic.num.partitions': 1,
      'transaction.state.log.replication.factor': 1,
      'transaction.state.log.min.isr': 1,
      'transaction.state.log.num.partitions': 1,
      'group.initial.rebalance.delay.ms': 0,
      // After a crash the broker cannot join again until its last session has run out.
      'broker.heartbeat.interval.ms': 500,
      'broker.session.timeout.ms': 4000,
    });
    const { command, args } = kafkaJava(programs);
    args.push(`-Dlog4j2.configurationFile=${logging}`);
    const format = ['format', '--ignore-formatted', '--cluster-id', CLUSTER_ID, '--config', settings];
    await promisify(execFile)(command, [...args, '-XX:TieredStopAtLevel=1', 'kafka.tools.StorageTool', ...format]);
    return { command, args: [...args, '-Xmx512m', '-XX:+UseSerialGC', 'kafka.Kafka', settings] };
  },
  addresses: (ports) => ({ kafka: `127.0.0.1:${ports.broker}` }),
  async answers(ports) {
    const socket = connect({ host: '127.0.0.1', port: ports.broker, signal: AbortSignal.timeout(5000) });
    socket.write(LIST_BROKERS);
    for await (const reply of socket) return (reply as Buffer).readInt32BE(BROKER_COUNT_AT) > 0;
    return false;
  },
};
