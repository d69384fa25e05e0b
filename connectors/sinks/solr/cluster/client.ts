import type { Context } from '../../../../core/connector.ts';
import { Client, type Dialect } from '../../search/client.ts';
import type { SolrSettings } from '../settings.ts';

interface Failure {
  error: { msg?: string; trace?: unknown; details?: unknown };
}

const SOLR: Dialect = {
  title: 'Solr',
  example: 'http://localhost:8983/solr',
  query: { wt: 'json', indent: false },
  complaint(reply) {
    const { error } = reply as Failure;
    const details: { errorMessages?: string[] }[] = Array.isArray(error.details) ? error.details : [];
    const messages = details.flatMap((detail) => detail.errorMessages ?? []);
    return messages.join(' ') || error.msg || (String(error.trace ?? '').split('\n')[0] as string);
  },
};

export async function connectToSolr(
  settings: Pick<SolrSettings, 'url' | 'zkHost' | 'auth' | 'tls'>,
  context: Pick<Context, 'service' | 'directory'>,
): Promise<Client> {
  const { url, zkHost } = settings;
  const nodes = zkHost
    ? { name: `ZooKeeper ${zkHost}`, nodes: async () => (await import('./zookeeper.ts')).liveNodes(zkHost) }
    : (url ?? [await context.service('solr')]);
  return Client.connect(SOLR, nodes, settings, context.directory);
}
