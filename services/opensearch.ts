import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { notAsRoot } from './processes.ts';
import { httpAnswers, type Service } from './service.ts';

const LOG_TO_CONSOLE = `appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d{ISO8601}][%-5p][%c{1.}] %m%n
rootLogger.level = info
rootLogger.appenderRef.console.ref = console
`;

export const opensearch: Service<'http' | 'transport'> = {
  name: 'opensearch',
  title: 'OpenSearch',
  packages: ['opensearch=3.5.0', 'openjdk=25'],
  ports: { http: 9200, transport: 9300 },
  compose: ['opensearch'],
  async launch({ programs, data, ports }) {
    const config = join(data, 'config');
    const temporary = join(data, 'tmp');
    const heap = process.env.OPENSEARCH_HEAP ?? '1g';
    // The stock options write logs among the programs, which every home shares.
    const java = [
      ...[`-Xms${heap}`, `-Xmx${heap}`, '-XX:+UseG1GC', '-XX:-AlwaysPreTouch', '-XX:+PerfDisableSharedMem'],
      ...['-Djava.io.tmpdir=${OPENSEARCH_TMPDIR}', '-javaagent:agent/opensearch-agent.jar'],
    ];
    const settings = {
      'discovery.type': 'single-node',
      'network.host': '127.0.0.1',
      'http.port': ports.http,
      'transport.port': ports.transport,
      'path.data': join(data, 'data'),
      'path.logs': join(data, 'logs'),
      // Otherwise a disk that is 90% full takes no new index, and at 95% no document.
      'cluster.routing.allocation.disk.threshold_enabled': false,
    };
    await mkdir(config, { recursive: true });
    await mkdir(temporary, { recursive: true });
    await writeFile(join(config, 'jvm.options'), java.join('\n'));
    await writeFile(join(config, 'log4j2.properties'), LOG_TO_CONSOLE);
    await writeFile(join(config, 'opensearch.yml'), JSON.stringify(settings, undefined, 2));
    return {
      ...notAsRoot(join(programs, 'bin', 'opensearch'), []),
      env: {
        OPENSEARCH_JAVA_HOME: join(programs, 'lib', 'jvm'),
        OPENSEARCH_PATH_CONF: config,
        OPENSEARCH_TMPDIR: temporary,
      },
    };
  },
  addresses: (ports) => ({ opensearch: `http://127.0.0.1:${ports.http}` }),
  // Until the cluster's state is read from disk, this is an error.
  answers: (ports) => httpAnswers(`http://127.0.0.1:${ports.http}/_alias`),
};
