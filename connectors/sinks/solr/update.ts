import type { Client, Request } from '../search/client.ts';
import type { Channel } from '../search/fence/channel.ts';
import { NEST_PATH, PARENTS } from './cluster/documents.ts';
import type { SolrSchema } from './schema/schema.ts';

/** `core` is where the update goes if the run has no fence. */
export function update<T>(
  client: Client,
  channel: Channel,
  core: string,
  request: Pick<Request, 'query' | 'body' | 'node'>,
  parse?: (text: string) => unknown,
): Promise<T> {
  return channel.send(({ alias, ...more }) =>
    client.json<T>({ ...request, ...more, path: `${alias ?? core}/update` }, parse),
  );
}

/** The body of an update. A delete by id takes a document's children with it, and one by query does not. */
export function deleteWithChildren(parents: string, schema: SolrSchema): string {
  const quoted = (query: string): string => `'${query.replace(/['\\]/g, '\\$&')}'`;
  const children = `{!child of=${quoted(PARENTS)}}+(${parents}) -${NEST_PATH}:*`;
  const query = schema.has(NEST_PATH) ? `{!bool should=${quoted(parents)} should=${quoted(children)}}` : parents;
  return JSON.stringify({ delete: { query } });
}
