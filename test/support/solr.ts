import { randomUUID } from 'node:crypto';
import { rmSync, statSync, truncateSync } from 'node:fs';
import solrClient from 'solr-client';
import { globSync } from 'tinyglobby';
import { localService } from '../../engine/home.ts';

/** For the environment of a Solr that will be killed. It returns once its last session has run out: by default in 30 s. */
export const QUICK_RETURN = { ZK_CLIENT_TIMEOUT: '10000' };

/** The Solr that tests use: SOLR_URL, which may hold credentials, else the local one. */
export async function solrUrl(): Promise<string> {
  const url = process.env.SOLR_URL ?? (await localService('solr'))?.addresses.solr;
  if (!url) throw new Error('Solr is not running');
  return url;
}

export function uniqueName(prefix: string): string {
  return `${prefix}_${randomUUID().slice(0, 8)}`;
}

/** Any request, as JSON. Throws with Solr's message on an error reply. */
export async function askSolr(path: string, body?: unknown, base?: string) {
  const { origin, pathname, username, password } = new URL(base ?? (await solrUrl()));
  const reply = await fetch(`${origin}${pathname}/${path}`, {
    headers: {
      'content-type': 'application/json',
      ...(username && { authorization: `Basic ${btoa(`${username}:${password}`)}` }),
    },
    ...(body !== undefined && { method: 'POST', body: JSON.stringify(body) }),
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`Solr answered ${reply.status} to ${path}: ${text.slice(0, 500)}`);
  return JSON.parse(text);
}

/** Solr's whole reply to a query, through solr-client. */
export async function select(collection: string, params: Record<string, string>) {
  const query = new URLSearchParams(params);
  // On Node 24 an error reply makes solr-client end the process, so the query is tried without it first.
  await askSolr(`${collection}/select?${new URLSearchParams({ ...params, rows: '1' })}`);
  const { hostname: host, port, pathname: path, username, password } = new URL(await solrUrl());
  const client = solrClient.createClient({ host, port, path, core: collection });
  if (username) client.basicAuth(username, password);
  return new Promise<Record<string, never>>((resolve, reject) => {
    client.get('select', query.toString(), (error, reply) => (error ? reject(error) : resolve(reply)));
  });
}

/** The matching documents in the order of their unique key, without Solr's `_version_` and `_root_`. */
export async function search(collection: string, q: string): Promise<Record<string, unknown>[]> {
  const { uniqueKey } = await askSolr(`${collection}/schema/uniquekey`);
  const documents = [];
  for (let cursorMark = '*'; ;) {
    const { response, nextCursorMark } = await select(collection, {
      q,
      cursorMark,
      rows: '10000',
      sort: `${uniqueKey} asc`,
    });
    for (const { _version_, _root_, ...document } of response.docs) documents.push(document);
    if (documents.length >= response.numFound || nextCursorMark === cursorMark) return documents;
    cursorMark = nextCursorMark;
  }
}

export function allDocuments(collection: string): Promise<Record<string, unknown>[]> {
  return search(collection, '*:*');
}

/** The aliases through which runs write to this collection, or to those that rebuilds made for it. */
export async function fencesOf(name: string): Promise<string[]> {
  const { aliases = {} } = await askSolr('admin/collections?action=LISTALIASES');
  return Object.keys(aliases).filter((alias) => alias.startsWith('penstock_') && aliases[alias].startsWith(name));
}

/** Deletes a collection or alias, and the collections that rebuilds made for it. */
export async function dropCollection(name: string): Promise<void> {
  for (const alias of [name, ...(await fencesOf(name))])
    await askSolr(`admin/collections?action=DELETEALIAS&name=${alias}`);
  const { collections } = await askSolr('admin/collections?action=LIST');
  for (const collection of collections) {
    const generation = collection.startsWith(name) && /^_\d{8}T/.test(collection.slice(name.length));
    if (collection === name || generation) await askSolr(`admin/collections?action=DELETE&name=${collection}`);
  }
}

/** Removes the update logs of these collections, or with `keep` cuts them to that many bytes. Solr must be down. */
export function loseLogs(home: string, collections: string[], keep = 0): void {
  const logs = globSync(
    collections.map((name) => `${name}*/data/tlog/*`),
    { cwd: home, absolute: true },
  );
  for (const log of logs) {
    if (keep === 0) rmSync(log);
    else truncateSync(log, Math.min(keep, statSync(log).size));
  }
}
