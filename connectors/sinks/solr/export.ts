import { Fault } from '../../../core/faults.ts';
import type { Client, Request } from '../search/client.ts';
import type { Plan } from '../search/plan.ts';
import { clusterState } from './cluster/collections.ts';

/** Enough of a reply for a value that is cut in two, or for the error that ends it. */
const REPLY_TAIL = 64 * 1024;

/** See `Driver.values`. */
export async function* exportValues(
  client: Client,
  { collection, cloud }: Plan,
  field: string,
  tags: string[],
  signal: AbortSignal,
): AsyncIterable<string[]> {
  const state = cloud ? (await clusterState(client, collection))?.collections[collection] : undefined;
  const cores = Object.values(state?.shards ?? {}).flatMap(({ replicas }) => Object.keys(replicas));
  const values = new RegExp(`"((?:${tags.join('|')})[0-9a-f]{40})"`, 'g');
  const request = exportRequest(
    collection,
    field,
    `${field}:${tags.length > 1 ? '[0 TO g]' : `${tags[0]}*`}`,
    cores.length > 1,
  );
  let rest = '';
  for await (const piece of client.text({ ...request, signal })) {
    const text = rest + piece;
    const found = [...text.matchAll(values)];
    const last = found.at(-1);
    rest = text.slice(Math.max(last ? last.index + last[0].length : 0, text.length - REPLY_TAIL));
    yield found.map((match) => match[1] as string);
  }
  // Both handlers answer 200, and put an error among the documents.
  if (rest.includes('"EXCEPTION"') || !/\]\s*\}\s*\}\s*$/.test(rest)) {
    const said = /"EXCEPTION":\s*"([^"]{0,300})/.exec(rest)?.[1] ?? 'the reply was cut short';
    throw new Fault('transient', `Cannot list the documents in ${collection}: ${said}.`);
  }
}

/** `/export` reads one core. A streaming expression has Solr gather it from the leader of every shard. */
function exportRequest(collection: string, field: string, q: string, gathered: boolean): Request {
  const sort = `${field} asc`;
  if (!gathered) return { path: `${collection}/export`, query: { q, fl: field, sort } };
  const expr = `search("${collection}", q="${q}", fl="${field}", sort="${sort}", qt="/export")`;
  return { path: `${collection}/stream`, query: { expr, 'shards.preference': 'replica.leader:true' } };
}
