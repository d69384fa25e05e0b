import type { Context } from '../../../core/connector.ts';
import { Fault } from '../../../core/faults.ts';
import { Client, type Dialect, type Request } from '../search/client.ts';
import type { OpenSearchSettings } from './settings.ts';

/** An error, as a reply or one of its items gives it. */
export interface Cause {
  type?: string;
  reason?: string;
  caused_by?: Cause;
  root_cause?: Cause[];
}

/** `type: reason`, and the deepest reason behind it. */
export function describeCause(cause: Cause): string {
  let deepest = cause.root_cause?.[0] ?? cause;
  while (deepest.caused_by) deepest = deepest.caused_by;
  const reasons = [...new Set([cause.reason, deepest.reason])].filter(Boolean);
  return [cause.type, ...reasons.map((reason) => reason?.slice(0, 500))].join(': ');
}

const OPENSEARCH: Dialect = {
  title: 'OpenSearch',
  example: 'http://localhost:9200',
  query: {},
  complaint(reply) {
    const { error, failures } = reply as { error?: Cause | string; failures?: { cause?: Cause; reason?: Cause }[] };
    const cause = error ?? failures?.[0]?.cause ?? failures?.[0]?.reason;
    // A gateway's JSON may have an `error` too, but not with a type.
    return typeof cause === 'object' && cause.type ? describeCause(cause) : '';
  },
};

export async function connect(
  settings: OpenSearchSettings,
  context: Pick<Context, 'service' | 'directory'>,
): Promise<Client> {
  const urls = settings.url ?? [await context.service('opensearch')];
  return Client.connect(OPENSEARCH, urls, settings, context.directory);
}

/** Changes the cluster's state, and resolves once every node knows. */
export async function administer(
  client: Client,
  method: Request['method'],
  path: string,
  body?: object,
): Promise<void> {
  const request = { method, path, ...(body && { body: JSON.stringify(body) }) };
  if ((await client.json<{ acknowledged?: boolean }>(request)).acknowledged) return;
  throw new Fault('transient', `Not all nodes of OpenSearch have confirmed ${method} ${path}.`);
}
