import { opensearch } from '../../services/opensearch.ts';
import { start } from '../../services/supervisor.ts';

let started: Promise<string> | undefined;

/** The OpenSearch of the tests' home, which the first to ask for it starts. */
export function opensearchUrl(): Promise<string> {
  started ??= start(opensearch).then(({ addresses }) => addresses.opensearch);
  return started;
}

/** A request such as `PUT shop/_mapping`, as JSON. Throws with OpenSearch's message on an error reply. */
export async function askOpenSearch(request: string, body?: unknown) {
  const [method, path] = request.split(' ');
  const reply = await fetch(`${await opensearchUrl()}/${path}`, {
    method,
    headers: { 'content-type': 'application/json' },
    body: body === undefined ? undefined : JSON.stringify(body),
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`OpenSearch answered ${reply.status} to ${request}: ${text.slice(0, 500)}`);
  return JSON.parse(text);
}

/** The source of each document by its `_id`, after a refresh, and without Penstock's own fields. */
export async function documentsIn(index: string): Promise<Map<string, Record<string, unknown>>> {
  await askOpenSearch(`POST ${index}/_refresh`);
  const documents = new Map();
  let page = await askOpenSearch(`POST ${index}/_search?scroll=1m&size=10000&_source_excludes=_penstock_*`);
  while (page.hits.hits.length > 0) {
    for (const { _id, _source } of page.hits.hits) documents.set(_id, _source);
    page = await askOpenSearch('POST _search/scroll', { scroll: '1m', scroll_id: page._scroll_id });
  }
  await askOpenSearch('DELETE _search/scroll', { scroll_id: page._scroll_id });
  return documents;
}

/** Deletes an index, and those that rebuilds made for that name. */
export async function dropIndex(name: string): Promise<void> {
  for (const index of Object.keys(await askOpenSearch(`GET ${name},${name}_*/_alias?ignore_unavailable=true`)))
    await askOpenSearch(`DELETE ${index}?ignore_unavailable=true`);
}
