import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Service } from './service.ts';

export const solr: Service<'http' | 'zookeeper'> = {
  name: 'solr',
  title: 'SolrCloud',
  packages: ['apache-solr=10.0.0', 'openjdk=21'],
  ports: { http: 8983, zookeeper: 9983 },
  compose: ['solr', 'zookeeper'],
  async launch({ programs, data, ports }) {
    await mkdir(join(data, 'home'), { recursive: true });
    const zookeeper = [`clientPort=${ports.zookeeper}`, 'clientPortAddress=127.0.0.1', 'admin.enableServer=false'];
    await writeFile(join(data, 'home', 'zoo.cfg'), ['tickTime=2000', ...zookeeper, ''].join('\n'));
    return {
      command: join(programs, 'bin', 'solr'),
      args: ['start', '--foreground', '--force', '--port', `${ports.http}`, '--solr-home', join(data, 'home')],
      env: {
        SOLR_JAVA_HOME: join(programs, 'lib', 'jvm'),
        SOLR_HEAP: process.env.SOLR_HEAP ?? '2g',
        // The default touches the whole heap at the start, which takes seconds and holds memory that a small index never needs.
        GC_TUNE: '-XX:+UseG1GC -XX:+ParallelRefProcEnabled -XX:+PerfDisableSharedMem',
        SOLR_HOST_ADVERTISE: '127.0.0.1',
        SOLR_HOST_BIND: '127.0.0.1',
        SOLR_LOGS_DIR: join(data, 'logs'),
        SOLR_PID_DIR: data,
        SOLR_ULIMIT_CHECKS: 'false',
        // Solr is stopped by a signal, so its stop port may be any.
        STOP_PORT: '0',
      },
    };
  },
  addresses: (ports) => ({ solr: `http://127.0.0.1:${ports.http}/solr` }),
  async answers(ports) {
    const url = `http://127.0.0.1:${ports.http}/solr/admin/collections?action=CLUSTERSTATUS&includeAll=false&liveNodes=true`;
    const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
    const status = (await response.json()) as { cluster?: { live_nodes?: string[] } };
    return Boolean(status.cluster?.live_nodes?.length);
  },
};
