import { Fault } from '../../../core/faults.ts';
import type { Client, Request } from '../search/client.ts';
import { ReplyError } from '../search/reply-error.ts';
import { administer } from './client.ts';
import type { Mappings } from './schema/mapping.ts';

export interface Alias {
  index_routing?: string;
}

/** A real index. */
export interface Index {
  name: string;
  aliases: Record<string, Alias>;
  mappings: Mappings;
  /** By their whole names. Those at their default are absent. */
  settings: Record<string, string | undefined>;
  data_stream?: string;
}

export async function findIndex(client: Client, name: string, more: Partial<Request> = {}): Promise<Index | undefined> {
  // Without `ignore_unavailable`, a cluster that is still reading its state from disk says that it has no such index.
  const request = { path: name, query: { flat_settings: true, ignore_unavailable: true }, ...more };
  const found = Object.entries(await client.json<Record<string, Index>>(request));
  const [real, index] = found[0] ?? [];
  if (real === undefined) return undefined;
  if (!index?.settings) throw client.strangeReply();
  if (index.data_stream !== undefined)
    throw new Fault('permanent', `${name} is a data stream, in which no document can be replaced. Name an index.`);
  if (found.length > 1) {
    throw new Fault(
      'permanent',
      `The alias ${name} stands for ${found.length} indexes, so one id could be in several. Name one of them, or an alias of one.`,
    );
  }
  return { ...index, name: real };
}

/** Throws a `ReplyError` that `isAbsence` if there is none. */
export async function loadIndex(client: Client, name: string): Promise<Index> {
  const index = await findIndex(client, name);
  if (!index) throw client.refusal(404, name, 'there is no such index');
  return index;
}

/** If another run or attempt is first, its index stands. */
export async function createIndex(
  client: Client,
  name: string,
  shape: Pick<Index, 'mappings' | 'settings'>,
): Promise<Index> {
  await administer(client, 'PUT', name, shape).catch((error: unknown) => {
    if (!(error instanceof ReplyError && error.said.startsWith('resource_already_exists_exception'))) throw error;
  });
  return loadIndex(client, name);
}

/** The most hits that one reply may have, up to the default. */
export const pageOf = ({ settings }: Index): number =>
  Math.min(10_000, Number(settings['index.max_result_window'] ?? 10_000));

export const shardsOf = ({ settings }: Index): number => Number(settings['index.number_of_shards'] ?? 1);
