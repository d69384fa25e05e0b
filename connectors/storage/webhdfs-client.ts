// On node:http, since a DataNode sends "100 Continue" unasked, and undici takes that for a broken reply.
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { asFault, codeOf, Fault } from '../../core/faults.ts';
import { statusFault } from '../../core/http-status.ts';
import { joinKey, type Location } from './location.ts';

const IDLE_MS = 120_000;
const STANDBY = /^(Standby|ObserverRetryOnActive)Exception$/;
/** These come as 403, as a refusal does. A bare IOException is what a cluster that lacks DataNodes throws. */
const TRANSIENT =
  /^(Standby|ObserverRetryOnActive|SafeMode|Retriable|NotReplicatedYet|RecoveryInProgress|BlockMissing|[DN]SQuotaExceeded|Connect|ConnectTimeout|Socket|SocketTimeout|EOF|IO)Exception$/;
/** A NameNode that cannot check a token yet answers with a SecurityException, and names the true one in its message. */
const UNCHECKED_TOKEN = /^Failed to obtain user group information:.*\b((?:Standby|Retriable)Exception)\b/;
const WHO = 'Name a user who may, as in webhdfs://user@host/path, or add ?delegation=TOKEN where Kerberos is on.';

type Method = 'GET' | 'PUT' | 'DELETE';
type Query = { op: string } & Record<string, string | number | boolean>;

/** An error that HDFS itself reported. */
export class RemoteFault extends Fault {
  /** The Java class, without its package. */
  readonly exception: string;

  constructor({ kind, message, retryAfterMs }: Fault, exception: string) {
    super(kind, message, retryAfterMs);
    this.exception = exception;
  }
}

/** Speaks WebHDFS to whichever NameNode is active, and to the DataNodes that it names. */
export class WebHdfsClient {
  private readonly location: Location;
  private readonly nameNodes: string[];
  private active = 0;

  constructor(location: Location) {
    this.location = location;
    const [protocol, port] = location.scheme === 'swebhdfs' ? ['https', 9871] : ['http', 9870];
    this.nameNodes = location.host
      .split(',')
      .map((host) => `${protocol}://${host}${/:\d+$/.test(host) ? '' : `:${port}`}`);
  }

  /** The NameNode's JSON; undefined for an empty reply. */
  async call<T>(method: Method, key: string, query: Query): Promise<T> {
    const reply = await this.askNameNode(method, key, query);
    try {
      const body = await text(reply);
      return (body ? JSON.parse(body) : undefined) as T;
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw asFault(error, this.doing(key, query));
      throw new Fault(
        'permanent',
        `${this.doing(key, query)}: the reply is not WebHDFS. Use the NameNode's HTTP port.`,
      );
    }
  }

  /** Asks the NameNode with no body, and then the DataNode to which it points. */
  async transfer(
    method: Method,
    key: string,
    query: Query,
    body?: AsyncIterable<Uint8Array>,
  ): Promise<IncomingMessage> {
    const first = await this.askNameNode(method, key, query);
    const { location } = first.headers;
    // A gateway such as HttpFS serves reads itself.
    if (!location && !body) return first;
    first.resume();
    if (!location) throw new Fault('permanent', `${this.doing(key, query)}: the server named no DataNode.`);
    const target = new URL(location);
    return this.exchange(method, target, `${this.doing(key, query)} through the DataNode ${target.host}`, body);
  }

  pathOf(key: string): string {
    return `/${joinKey(this.location.path, key)}`;
  }

  private async askNameNode(method: Method, key: string, query: Query): Promise<IncomingMessage> {
    const { user = process.env.HADOOP_USER_NAME, delegation } = this.location;
    const identity = delegation ? { delegation } : user ? { 'user.name': user } : {};
    const search = Object.entries({ ...query, ...identity }).map(
      ([name, value]) => `${name}=${encodeURIComponent(value)}`,
    );
    const resource = `/webhdfs/v1${this.pathOf(key).split('/').map(encodeURIComponent).join('/')}?${search.join('&')}`;
    const first = this.active;
    for (let tried = 0; ; tried++) {
      const node = (first + tried) % this.nameNodes.length;
      try {
        const reply = await this.exchange(method, new URL(resource, this.nameNodes[node]), this.doing(key, query));
        this.active = node;
        return reply;
      } catch (error) {
        const answered = error instanceof RemoteFault && !STANDBY.test(error.exception);
        if (answered || tried + 1 === this.nameNodes.length) throw error;
      }
    }
  }

  private async exchange(
    method: Method,
    url: URL,
    doing: string,
    body?: AsyncIterable<Uint8Array>,
  ): Promise<IncomingMessage> {
    try {
      const reply = await send(method, url, body);
      if ((reply.statusCode as number) < 400) return reply;
      throw this.refusal(reply, await text(reply), doing);
    } catch (error) {
      if (!codeOf(error).startsWith('HPE_')) throw asFault(error, doing);
      throw new Fault('permanent', `${doing}: the reply is not HTTP. Use the NameNode's HTTP port, usually 9870.`);
    }
  }

  private refusal({ statusCode = 0, headers }: IncomingMessage, body: string, doing: string): Fault {
    const { exception, message = '' } = remoteException(body);
    const { delegation } = this.location;
    const [said] = (delegation ? message.replaceAll(delegation, '…') : message).split('\n');
    const denied = statusCode === 401 || /^(AccessControl|Security)Exception$/.test(exception ?? '');
    const whole = `${doing}: ${said || exception || `the server answered ${statusCode}`}${denied ? `. ${WHO}` : ''}`;
    if (!exception) return statusFault(statusCode, headers, whole);
    const fault = TRANSIENT.test(exception) ? new Fault('transient', whole) : statusFault(statusCode, headers, whole);
    return new RemoteFault(fault, exception);
  }

  private doing(key: string, { op }: Query): string {
    return `Cannot ${op} ${joinKey(this.location.url, key)}`;
  }
}

function remoteException(body: string): { exception?: string; message?: string } {
  try {
    const { exception, message } = JSON.parse(body).RemoteException;
    return { exception: UNCHECKED_TOKEN.exec(message ?? '')?.[1] ?? exception, message: message ?? '' };
  } catch {
    return {};
  }
}

function send(method: Method, url: URL, body: AsyncIterable<Uint8Array> | undefined): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const headers = { 'content-type': 'application/octet-stream', 'x-xsrf-header': 'penstock' };
    const request = (url.protocol === 'https:' ? https : http).request(
      url,
      { method, headers, timeout: IDLE_MS },
      resolve,
    );
    request.on('error', reject);
    request.on('timeout', () => request.destroy(Object.assign(new Error('no answer in time'), { code: 'ETIMEDOUT' })));
    if (body) pipeline(body, request).catch(reject);
    else request.end();
  });
}
