import { hash } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import zookeeperClient from 'node-zookeeper-client';
import { afterAll } from 'vitest';
import { solr } from '../../services/solr.ts';
import { start, stop } from '../../services/supervisor.ts';

/** Files that run side by side must not pick one port, nor take that of a node which the other has killed. */
const OFFSET = 100 * Number(process.env.VITEST_POOL_ID);

/** From Solr's own jars, so that no Solr node takes it down when it is killed. */
const zookeeper = {
  ...solr,
  name: 'zookeeper',
  title: 'ZooKeeper',
  ports: { client: 12181 + OFFSET },
  async launch({ programs, data, ports }) {
    const settings = [`clientPort=${ports.client}`, 'clientPortAddress=127.0.0.1', 'admin.enableServer=false'];
    await writeFile(join(data, 'zoo.cfg'), [...settings, 'tickTime=1000', `dataDir=${data}`].join('\n'));
    const server = join(programs, 'libexec', 'apache-solr', 'server');
    const jars = `${server}/solr-webapp/webapp/WEB-INF/lib/*:${server}/lib/ext/*:${server}/lib/*`;
    return {
      command: join(programs, 'lib', 'jvm', 'bin', 'java'),
      args: ['-Xmx128m', '-cp', jars, 'org.apache.zookeeper.server.ZooKeeperServerMain', join(data, 'zoo.cfg')],
    };
  },
  addresses: ({ client }) => ({ zookeeper: `127.0.0.1:${client}` }),
  answers: ({ client }) =>
    new Promise((resolve, reject) => {
      const socket = connect(client, '127.0.0.1', () => resolve(Boolean(socket.end()))).on('error', reject);
    }),
};

const isHealthy = async ({ http }) => (await fetch(`http://127.0.0.1:${http}/solr/admin/info/health`)).ok;

/** Starts servers of a test file's own, each with a small heap, and stops them when the file ends. */
export function solrNodes() {
  const started = [];
  afterAll(async () => {
    for (const { service, root } of started.toReversed()) {
      await stop(service, { root });
      await rm(root, { recursive: true, force: true });
    }
  });
  async function startInOwnHome(service) {
    const root = await mkdtemp(join(tmpdir(), 'penstock-solr-'));
    started.push({ service, root });
    const restart = () => {
      return start(service, { root });
    };
    return { ...(await start(service, { root })), root, restart };
  }

  let nodes = 0;
  return {
    startZooKeeper: async () => (await startInOwnHome(zookeeper)).addresses.zookeeper,
    async startNode({ version = '10.0.0', args = [], env = {}, answers = isHealthy } = {}) {
      const node = await startInOwnHome({
        ...solr,
        packages: [`apache-solr=${version}`, ...solr.packages.slice(1)],
        ports: { http: 18983 + OFFSET + nodes, zookeeper: 19983 + OFFSET + nodes++ },
        async launch(place) {
          const launch = await solr.launch(place);
          const small = { SOLR_HEAP: '400m', SOLR_HOST: '127.0.0.1' };
          return { ...launch, args: [...launch.args, ...args], env: { ...launch.env, ...small, ...env } };
        },
        answers,
      });
      return { ...node, url: node.addresses.solr, home: join(node.root, 'services', 'solr', 'home') };
    },
  };
}

/** Soon after this the node lets in only `admin`, and `writer`, who may read and write documents and read the schema. */
export async function requireLogin(node, password: string): Promise<void> {
  const stored = `${hash('sha256', hash('sha256', `salt${password}`, 'buffer'), 'base64')} ${btoa('salt')}`;
  const writer = ['read', 'update', 'schema-read'].map((name) => ({ name, role: ['admin', 'writer'] }));
  const security = {
    authentication: {
      class: 'solr.BasicAuthPlugin',
      blockUnknown: true,
      credentials: { admin: stored, writer: stored },
    },
    authorization: {
      class: 'solr.RuleBasedAuthorizationPlugin',
      'user-role': { admin: 'admin', writer: 'writer' },
      permissions: [...writer, { name: 'all', role: 'admin' }],
    },
  };
  const client = zookeeperClient.createClient(`127.0.0.1:${node.ports.zookeeper}`);
  client.connect();
  await promisify(client.setData.bind(client))('/security.json', Buffer.from(JSON.stringify(security)));
  client.close();
}
