import { unescape as percentDecoded } from 'node:querystring';
import { Agent, type Dispatcher } from 'undici';
import type { Context } from '../../../../core/connector.ts';
import { asFault, codeOf, Fault } from '../../../../core/faults.ts';
import { readAll } from '../../../../core/storage.ts';
import { statusFault } from '../../../http-status.ts';
import { readTls } from '../../../tls.ts';
import { ReplyError } from '../../search/reply-error.ts';
import type { SolrSettings } from '../settings.ts';

export type Connection = Pick<SolrSettings, 'url' | 'zkHost' | 'auth' | 'tls'>;

export interface Request {
  /** Below the base URL: `films/select`. */
  path: string;
  query?: Record<string, string | number | boolean | string[] | undefined>;
  /** JSON text, or a form. Makes the request a POST. */
  body?: string | Buffer | URLSearchParams;
  /** The body's media type, if it is neither. */
  type?: string;
  /** The base URL to ask, with no failover. The default is any node that answers. */
  node?: string | undefined;
  signal?: AbortSignal | undefined;
  /** How long Solr may stay silent. */
  timeoutMs?: number;
  /** Called for each try that Solr did not answer, and that may therefore still reach it. */
  onDoubt?: () => void;
}

const TIMEOUT_MS = 180_000;
/** The request never left. */
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|SIGNATURE/;
const ADVICE: Record<number, string> = {
  401: " Check the sink's auth.",
  403: ' Check that this user has the permission, and that the collection is not read-only.',
};

export function originOf(address: string): string {
  return URL.canParse(address) ? new URL(address).host : 'unknown';
}

/** Speaks to one Solr or cluster. It holds no state but idle connections, which keep no process alive. */
export class SolrClient {
  /** Base URLs with no credentials. The first is asked first. */
  private nodes: string[] = [];
  private readonly agent: Agent;
  private readonly headers: Record<string, string> = {};
  private readonly secrets: string[] = [];
  private readonly zkHost: string | undefined;

  static async connect(settings: Connection, context: Pick<Context, 'service' | 'directory'>): Promise<SolrClient> {
    const tls = await readTls(settings.tls ?? {}, context.directory);
    const urls = settings.zkHost ? [] : (settings.url ?? [await context.service('solr')]);
    return new SolrClient(settings, urls, tls);
  }

  private constructor({ auth, zkHost }: Connection, urls: string[], tls: Record<string, Buffer>) {
    this.zkHost = zkHost;
    this.agent = new Agent({ connect: { ...tls, timeout: 3000 } });
    for (const text of urls.flatMap((list) => list.split(/\s*,\s*(?=https?:\/\/)/))) {
      const url = URL.canParse(text) ? new URL(text) : undefined;
      if (!url || !/^https?:$/.test(url.protocol)) {
        throw new Fault('pipeline', "Solr's address is not a URL. Write it like http://localhost:8983/solr.");
      }
      if (url.username) this.useBasic(percentDecoded(url.username), percentDecoded(url.password));
      this.nodes.push(url.origin + (url.pathname.replace(/\/+$/, '') || '/solr'));
    }
    if (auth?.token) this.authorize('Bearer', auth.token.trim());
    else if (auth) this.useBasic(auth.username ?? '', auth.password ?? '');
  }

  /** The node in use, with no credentials. */
  get url(): string {
    return this.nodes[0] ?? `ZooKeeper ${this.zkHost}`;
  }

  /** Adds a node of the same cluster to fail over to. */
  learn(node: string): void {
    if (!this.nodes.includes(node)) this.nodes.push(node);
  }

  async json<T>(request: Request, parse: (text: string) => unknown = JSON.parse): Promise<T> {
    let text = '';
    for await (const piece of this.text(request)) text += piece;
    try {
      return parse(text) as T;
    } catch {
      throw new Fault('permanent', `${request.node ?? this.url} did not answer as Solr does. Check the sink's url.`);
    }
  }

  async bytes(request: Request): Promise<Buffer> {
    const body = await this.open(request);
    return readAll(body).catch((error: unknown) => {
      throw this.unreachable(error, request.node ?? this.url, request);
    });
  }

  /** A reply that may be too large to hold. */
  async *text(request: Request): AsyncIterable<string> {
    const body = await this.open(request);
    try {
      yield* body.setEncoding('utf8');
    } catch (error) {
      throw this.unreachable(error, request.node ?? this.url, request);
    }
  }

  private async open(request: Request): Promise<Dispatcher.ResponseData['body']> {
    if (request.node) return this.ask(request.node, request);
    if (this.zkHost && this.nodes.length === 0) {
      this.nodes = await (await import('./zookeeper.ts')).liveNodes(this.zkHost);
    }
    const faults: Fault[] = [];
    for (const node of [...this.nodes]) {
      try {
        const body = await this.ask(node, request);
        if (faults.length > 0) this.nodes = [node, ...this.nodes.filter((other) => other !== node)];
        return body;
      } catch (error) {
        if (!(error instanceof Fault) || (error instanceof ReplyError && !isNodeTrouble(error))) throw error;
        faults.push(error);
      }
    }
    if (this.zkHost) this.nodes = [];
    throw faults.find(({ kind }) => kind === 'transient') ?? faults[0];
  }

  private async ask(node: string, request: Request): Promise<Dispatcher.ResponseData['body']> {
    const { path, query = {}, body, signal, timeoutMs = TIMEOUT_MS } = request;
    const url = new URL(`${node}/${path}`);
    for (const [name, values] of Object.entries({ wt: 'json', indent: false, ...query })) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
    }
    const isForm = body instanceof URLSearchParams;
    const type = request.type ?? `application/${isForm ? 'x-www-form-urlencoded' : 'json'}; charset=utf-8`;
    try {
      const reply = await this.agent.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: body === undefined ? 'GET' : 'POST',
        headers: body === undefined ? this.headers : { ...this.headers, 'content-type': type },
        body: isForm ? body.toString() : (body ?? null),
        signal,
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
      });
      const { statusCode: status, headers } = reply;
      if (status < 300) return reply.body;
      const said = this.redact(complaint(await reply.body.text()));
      const advice =
        ADVICE[status] ?? (said || status >= 429 ? '' : " Check the sink's url, which usually ends in /solr.");
      const message = `Solr at ${node} answered ${status} to ${path}${said && `: ${said}`}.${advice}`;
      throw new ReplyError(statusFault(status, headers, message), status, said);
    } catch (error) {
      if (leavesDoubt(error)) request.onDoubt?.();
      throw this.unreachable(error, node, request);
    }
  }

  private unreachable(error: unknown, node: string, { signal }: Request): unknown {
    if (signal?.aborted) return signal.reason;
    if (error instanceof Fault) return error;
    const fault = asFault(error, `Cannot reach Solr at ${node}`);
    // A container's name stops resolving while it restarts.
    if (codeOf(error) === 'ENOTFOUND') return new Fault('transient', fault.message);
    if (!/CERT|SIGNATURE/.test(codeOf(error))) return fault;
    return new Fault('permanent', `${fault.message}. For a private authority, set the sink's tls.ca.`);
  }

  private useBasic(username: string, password: string): void {
    this.authorize('Basic', Buffer.from(`${username}:${password}`).toString('base64'));
  }

  private authorize(scheme: string, credentials: string): void {
    this.headers.authorization = `${scheme} ${credentials}`;
    this.secrets.push(credentials);
  }

  private redact(text: string): string {
    return this.secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  }
}

/** For what a run can do without: a Solr or a proxy that does not serve it is no reason to fail or to wait. */
export function unlessRefused(error: unknown): undefined {
  const isBroken = error instanceof ReplyError && error.status === 500;
  if (!isBroken && !(error instanceof Fault && error.kind === 'permanent')) throw error;
}

/** Whether another node might do better. One that is starting or stopping answers with its container's page. */
function isNodeTrouble({ status, said, isAbsence }: ReplyError): boolean {
  return status > 500 || (isAbsence && !said);
}

/** An error that is not in Solr's words may be a gateway's, which can still pass the request on. */
function leavesDoubt(error: unknown): boolean {
  if (error instanceof ReplyError) return !error.said && (error.status >= 500 || error.status === 408);
  return !UNSENT.test(codeOf(error));
}

function complaint(body: string): string {
  try {
    const { error } = JSON.parse(body);
    const details = Array.isArray(error.details) ? error.details : [];
    const messages = details.flatMap((detail: { errorMessages?: string[] }) => detail.errorMessages ?? []);
    const said = messages.join(' ') || error.msg || String(error.trace ?? '').split('\n')[0];
    return said.trim().replace(/\.$/, '').slice(0, 1000);
  } catch {
    return '';
  }
}
