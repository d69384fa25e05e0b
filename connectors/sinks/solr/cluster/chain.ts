import type { Client } from '../../search/client.ts';
import { ReplyError } from '../../search/reply-error.ts';

type Chain = { default?: unknown };

/** A part of the collection's configuration. Undefined if this user may not read it. */
async function configOf<T>(client: Client, collection: string, part: string, empty: T): Promise<T | undefined> {
  try {
    return (
      (await client.json<{ config: Record<string, T> }>({ path: `${collection}/config/${part}` })).config[part] ?? empty
    );
  } catch (error) {
    if (error instanceof ReplyError && error.status === 403) return undefined;
    throw error;
  }
}

export interface ChainTraits {
  /** Solr's field guessing puts `_` for each character of a field's name that is not ASCII, declared or not. */
  ascii: boolean;
  /** An update processor may answer 200 to a document and keep the one that Solr has. */
  ignores: boolean;
}

/** A user who may not read the configuration has to expect both. */
export async function chainTraits(client: Client, collection: string): Promise<ChainTraits> {
  const parts = await Promise.all([
    configOf<Chain[]>(client, collection, 'updateRequestProcessorChain', []),
    configOf(client, collection, 'updateProcessor', {}),
  ]);
  const guesses = (chain: Chain): boolean =>
    String(chain.default) === 'true' && /field-?name-?mutating/i.test(JSON.stringify(chain));
  const ignores = /ignoreOldUpdates\W+(true|on|yes)|SkipExistingDocuments/i.test(JSON.stringify(parts));
  return { ascii: parts[0]?.some(guesses) ?? true, ignores: ignores || parts.includes(undefined) };
}
