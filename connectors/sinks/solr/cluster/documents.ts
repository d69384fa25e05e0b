import { fromJson } from '../../../../core/json.ts';
import type { Fields } from '../../../../core/records.ts';
import { type Client, unlessRefused } from '../../search/client.ts';
import type { Filter } from '../../search/driver.ts';
import { MARK } from '../../search/ids/marks.ts';
import { ReplyError } from '../../search/reply-error.ts';
import { OF_LEADERS } from './collections.ts';

/** Solr gives each write a number from its clock, so a document that was written later has a higher one. */
export const VERSION = '_version_';

/** Only child documents have it. */
export const NEST_PATH = '_nest_path_';
/** In `fl`, gives each document its children. */
export const CHILDREN = '[child limit=-1]';
export const PARENTS = `*:* -${NEST_PATH}:*`;

interface Found {
  response: { numFound: number; docs: Fields[] };
  nextCursorMark?: string;
  'shards.info'?: object;
}

type Params = Record<string, string | number | boolean>;

/** In a form, since ids make long queries, and with no macros, since an id may look like one. */
function ask<T>(client: Client, path: string, params: [string, unknown][]): Promise<T> {
  const body = new URLSearchParams(params.map(([name, value]): [string, string] => [name, String(value)]));
  return client.json<T>({ path, query: { expandMacros: false }, body }, fromJson);
}

/** Sees what has been committed, whatever filter or grouping the handler has by default. */
export function search(client: Client, collection: string, params: Params): Promise<Found> {
  return ask(client, `${collection}/select`, Object.entries({ ...OF_LEADERS, fq: '*:*', group: false, ...params }));
}

/** The same, of parents alone. */
export function searchParents(client: Client, collection: string, params: Params): Promise<Found> {
  return search(client, collection, { ...params, fq: PARENTS }).catch((error: unknown) => {
    if (!lacksField(error, NEST_PATH)) throw error;
    return search(client, collection, params);
  });
}

/** A user's query, with the handler's own parser and defaults. */
export function searchAsUser(client: Client, collection: string, params: Params): Promise<Found> {
  const { defType: _, ...routing } = OF_LEADERS;
  return ask(client, `${collection}/select`, Object.entries({ ...routing, group: false, ...params }));
}

export function lacksField(error: unknown, name: string): boolean {
  return error instanceof ReplyError && error.status === 400 && /field/i.test(error.said) && error.said.includes(name);
}

/** `key` is asked for only if the filter is of ids. */
export async function queryOf(
  { ids, idHolds, has, tags, marks, after }: Filter,
  key: () => Promise<string>,
): Promise<string> {
  const clauses = [
    ids && idsQuery(await key(), ids),
    idHolds && `${escaped(await key())}:/.*${idHolds}.*/`,
    has && `${escaped(has)}:*`,
    tags && `${MARK}:(${tags.map((tag) => `${tag}*`).join(' OR ')})`,
    marks && `{!terms f=${MARK} v=${marks}}`,
    after && `${VERSION}:{${after} TO *]`,
  ].filter(Boolean);
  return clauses.map((clause) => `+${clause}`).join(' ') || '*:*';
}

export async function countMatches(client: Client, collection: string, q: string): Promise<number> {
  return (await search(client, collection, { q, rows: 0 })).response.numFound;
}

/** For a user who may search, and not read the cluster's state. */
export async function hasOneShard(client: Client, collection: string): Promise<boolean> {
  const found = await search(client, collection, { q: '*:*', rows: 0, 'shards.info': true }).catch(unlessRefused);
  return Object.keys(found?.['shards.info'] ?? {}).length === 1;
}

export const escaped = (field: string): string => field.replace(/\W/gu, '\\$&');

export function idsQuery(key: string, ids: string[]): string {
  return `${escaped(key)}:(${ids.map((id) => `"${id.replace(/["\\]/g, '\\$&')}"`).join(' OR ')})`;
}

export function versionOf(document: Fields | undefined): bigint | undefined {
  return document?.[VERSION] === undefined ? undefined : BigInt(String(document[VERSION]));
}

/** The highest version that is committed. Undefined if no search shows versions, as without an update log. */
export async function latestVersion(client: Client, collection: string, key: string): Promise<string | undefined> {
  try {
    const params = { q: '*:*', sort: `${VERSION} desc`, fl: `${key},${VERSION}`, rows: 1 };
    const [latest] = (await search(client, collection, params)).response.docs;
    if (latest === undefined) return (await hasUpdateLog(client, collection)) ? '0' : undefined;
    return latest[key] === undefined ? undefined : versionOf(latest)?.toString();
  } catch (error) {
    if (error instanceof ReplyError && [400, 403, 404].includes(error.status)) return undefined;
    throw error;
  }
}

async function hasUpdateLog(client: Client, collection: string): Promise<boolean> {
  const query = { getVersions: 1, distrib: false };
  return 'versions' in (await client.json<object>({ path: `${collection}/get`, query }));
}

/** The ids of the committed documents that match, a page at a time. */
export async function* listIds(
  client: Client,
  collection: string,
  key: string,
  q: string,
  find = search,
): AsyncIterable<string[]> {
  const params = { q, sort: `${key} asc`, fl: key, rows: 20_000 };
  for (let cursorMark = '*'; ;) {
    const { response, nextCursorMark = cursorMark } = await find(client, collection, { ...params, cursorMark });
    yield response.docs.map((document) => String(document[key]));
    if (nextCursorMark === cursorMark || response.docs.length >= response.numFound) return;
    cursorMark = nextCursorMark;
  }
}

/** A real-time get, which sees what is not yet committed. `shards` are asked in place of the one that each id hashes to. */
export async function getDocuments(
  client: Client,
  collection: string,
  ids: string[],
  params: { fl: string; shards?: string },
): Promise<Fields[]> {
  if (ids.length === 0) return [];
  const all = [...Object.entries(params), ...[...new Set(ids)].map((id): [string, string] => ['id', id])];
  for (let tries = 0; ; tries++) {
    try {
      const { response, doc } = await ask<Partial<Found> & { doc?: Fields | null }>(client, `${collection}/get`, all);
      return response?.docs ?? (doc ? [doc] : []);
    } catch (error) {
      // Where it opens a new searcher half way, Solr goes on with the old one's doc values. The next get finds it open.
      const isStale = error instanceof ReplyError && error.status === 500 && /out of bounds/i.test(error.said);
      if (!isStale || tries === 3) throw error;
    }
  }
}
