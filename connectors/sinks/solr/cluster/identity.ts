// Solr has no cluster id, and unrelated servers call themselves localhost:8983. A moment of creation tells them apart.
import { type Client, unlessRefused } from '../../search/client.ts';
import { locate } from './collections.ts';

/** Names for a collection that are the same by whichever address it is reached, as far as this user may ask. */
export async function identify(client: Client, collection: string): Promise<string[]> {
  const located = await locate(client, collection);
  const server = await (located.kind === 'core' ? processOf(client) : clusterOf(client)).catch(unlessRefused);
  const names = [`${server ?? client.host}/${collection}`];
  // This one takes fewer rights, and is the same through an alias.
  const created = located.kind === 'collection' && located.state.creationTimeMillis;
  return created ? [...names, `solr collection ${created}/${located.name}`] : names;
}

async function clusterOf(client: Client): Promise<string | undefined> {
  const { znode } = await client.json<{ znode?: { prop?: { ctime?: string } } }>({
    path: 'admin/zookeeper',
    query: { path: '/live_nodes', detail: true },
  });
  // The date before these milliseconds is in the zone of the node that answers.
  const created = /\((\d+)\)/.exec(znode?.prop?.ctime ?? '')?.[1];
  return created && `solr cluster ${created}`;
}

async function processOf(client: Client): Promise<string | undefined> {
  const { jvm } = await client.json<{ jvm?: { jmx?: { startTime?: string } } }>({ path: 'admin/info/system' });
  return jvm?.jmx?.startTime && `solr process ${jvm.jmx.startTime}`;
}
