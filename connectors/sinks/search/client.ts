import { unescape as percentDecoded } from 'node:querystring';
import { Agent, type Dispatcher } from 'undici';
import { asFault, codeOf, Fault } from '../../../core/faults.ts';
import { statusFault } from '../../../core/http-status.ts';
import { readAll } from '../../../core/storage.ts';
import { readTls } from '../../tls.ts';
import { ReplyError } from './reply-error.ts';
import type { SearchSettings } from './settings.ts';

type Query = Record<string, string | number | boolean | string[] | undefined>;

export interface Request {
  /** Below the base URL: `films/select`. */
  path: string;
  query?: Query;
  /** The default is POST if there is a body, and else GET. */
  method?: 'POST' | 'PUT' | 'DELETE';
  /** JSON text, or a form. */
  body?: string | Buffer | URLSearchParams;
  /** The body's media type, if it is neither. */
  type?: string;
  /** The base URL to ask, with no failover. The default is any node that answers. */
  node?: string | undefined;
  signal?: AbortSignal | undefined;
  /** How long the engine may stay silent. */
  timeoutMs?: number;
  /** Called for each try that the engine did not answer, and that may therefore still reach it. */
  onDoubt?: () => void;
}

/** How an engine's HTTP differs from another's. */
export interface Dialect {
  title: string;
  /** A base URL. One that has no path gets this one's. */
  example: string;
  /** Sent with every request. */
  query: Query;
  /** The engine's own words in an error reply. Empty, or throws, if it is not the engine's. */
  complaint(reply: unknown): string;
}

/** Finds the nodes, where the settings do not list them. */
export interface Discovery {
  /** For messages. */
  name: string;
  nodes(): Promise<string[]>;
}

const TIMEOUT_MS = 180_000;
/** The request never left. */
const UNSENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|SIGNATURE/;
const ADVICE: Record<number, string> = {
  401: " Check the sink's auth.",
  403: ' Check that this user has the permission, and that the index is not read-only.',
};

export function originOf(address: string): string {
  return URL.canParse(address) ? new URL(address).host : 'unknown';
}

/** Speaks to one server or cluster. It holds no state but idle connections, which keep no process alive. */
export class Client {
  /** Base URLs with no credentials. The first is asked first. */
  private nodes: string[] = [];
  private readonly dialect: Dialect;
  private readonly agent: Agent;
  private readonly headers: Record<string, string> = {};
  private readonly secrets: string[] = [];
  private readonly discovery: Discovery | undefined;
  private readonly usualPath: string;

  static async connect(
    dialect: Dialect,
    nodes: string[] | Discovery,
    { auth, tls }: Pick<SearchSettings, 'auth' | 'tls'>,
    directory: string,
  ): Promise<Client> {
    return new Client(dialect, nodes, auth, await readTls(tls ?? {}, directory));
  }

  private constructor(
    dialect: Dialect,
    nodes: string[] | Discovery,
    auth: SearchSettings['auth'],
    tls: Record<string, Buffer>,
  ) {
    const { title, example } = dialect;
    this.dialect = dialect;
    this.usualPath = pathOf(new URL(example));
    this.discovery = Array.isArray(nodes) ? undefined : nodes;
    this.agent = new Agent({ connect: { ...tls, timeout: 3000 } });
    for (const text of Array.isArray(nodes) ? nodes.flatMap((list) => list.split(/\s*,\s*(?=https?:\/\/)/)) : []) {
      const url = URL.canParse(text) ? new URL(text) : undefined;
      if (!url || !/^https?:$/.test(url.protocol))
        throw new Fault('pipeline', `${title}'s address is not a URL. Write it like ${example}.`);
      if (url.username) this.useBasic(percentDecoded(url.username), percentDecoded(url.password));
      this.nodes.push(url.origin + (pathOf(url) || this.usualPath));
    }
    if (auth?.token) this.authorize('Bearer', auth.token.trim());
    else if (auth) this.useBasic(auth.username ?? '', auth.password ?? '');
  }

  /** The node in use, with no credentials. */
  get url(): string {
    return this.nodes[0] ?? String(this.discovery?.name);
  }

  /** The same for every way to spell this machine. */
  get host(): string {
    return originOf(this.url).replace(/^(localhost|\[::1\])(?=:|$)/, '127.0.0.1');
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
      throw this.strangeReply(request.node);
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

  strangeReply(node = this.url): Fault {
    return new Fault('permanent', `${node} did not answer as ${this.dialect.title} does. Check the sink's url.`);
  }

  /** For an error that the engine gave in these words, to a request or to a part of one. */
  refusal(status: number, path: string, words: string, node = this.url, headers = {}): ReplyError {
    const said = this.secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), words);
    const usually = this.usualPath && `, which usually ends in ${this.usualPath}`;
    const advice = ADVICE[status] ?? (said || status >= 429 ? '' : ` Check the sink's url${usually}.`);
    const message = `${this.dialect.title} at ${node} answered ${status} to ${path}${said && `: ${said}`}.${advice}`;
    return new ReplyError(statusFault(status, headers, message), status, said);
  }

  private async open(request: Request): Promise<Dispatcher.ResponseData['body']> {
    if (request.node) return this.ask(request.node, request);
    if (this.discovery && this.nodes.length === 0) this.nodes = await this.discovery.nodes();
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
    if (this.discovery) this.nodes = [];
    throw faults.find(({ kind }) => kind === 'transient') ?? faults[0];
  }

  private async ask(node: string, request: Request): Promise<Dispatcher.ResponseData['body']> {
    const { path, query = {}, body, signal, timeoutMs = TIMEOUT_MS } = request;
    const url = new URL(`${node}/${path}`);
    for (const [name, values] of Object.entries({ ...this.dialect.query, ...query })) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
    }
    const isForm = body instanceof URLSearchParams;
    const type = request.type ?? `application/${isForm ? 'x-www-form-urlencoded' : 'json'}; charset=utf-8`;
    try {
      const reply = await this.agent.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method: request.method ?? (body === undefined ? 'GET' : 'POST'),
        headers: body === undefined ? this.headers : { ...this.headers, 'content-type': type },
        body: isForm ? body.toString() : (body ?? null),
        signal,
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
      });
      if (reply.statusCode < 300) return reply.body;
      throw this.refusal(reply.statusCode, path, this.complaint(await reply.body.text()), node, reply.headers);
    } catch (error) {
      if (leavesDoubt(error)) request.onDoubt?.();
      throw this.unreachable(error, node, request);
    }
  }

  private complaint(body: string): string {
    try {
      return this.dialect.complaint(JSON.parse(body)).trim().replace(/\.$/, '').slice(0, 1000);
    } catch {
      return '';
    }
  }

  private unreachable(error: unknown, node: string, { signal }: Request): unknown {
    if (signal?.aborted) return signal.reason;
    if (error instanceof Fault) return error;
    const fault = asFault(error, `Cannot reach ${this.dialect.title} at ${node}`);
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
}

/** For what a run can do without: a server or a proxy that does not serve it is no reason to fail or to wait. */
export function unlessRefused(error: unknown): undefined {
  const isBroken = error instanceof ReplyError && error.status === 500;
  if (!isBroken && !(error instanceof Fault && error.kind === 'permanent')) throw error;
}

const pathOf = ({ pathname }: URL): string => pathname.replace(/\/+$/, '');

/** Whether another node might do better. One that is starting or stopping may answer with its container's page. */
function isNodeTrouble({ status, said, isAbsence }: ReplyError): boolean {
  return status > 500 || (isAbsence && !said);
}

/** An error that is not in the engine's words may be a gateway's, which can still pass the request on. */
function leavesDoubt(error: unknown): boolean {
  if (error instanceof ReplyError) return !error.said && (error.status >= 500 || error.status === 408);
  return !UNSENT.test(codeOf(error));
}
