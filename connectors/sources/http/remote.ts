import { setTimeout as sleep } from 'node:timers/promises';
import prettyBytes from 'pretty-bytes';
import { backoffMs } from '../../../core/backoff.ts';
import type { Context } from '../../../core/connector.ts';
import { Fault } from '../../../core/faults.ts';
import { retryAfterMs } from '../../../core/http-status.ts';
import { toJson } from '../../../core/json.ts';
import { LIMITS } from '../../../core/limits.ts';
import { Address } from './address.ts';
import { Client, type Conditions } from './client.ts';
import { AccessToken } from './oauth.ts';
import type { Reply } from './reply.ts';
import { type Request, resolved } from './request.ts';
import type { HttpSettings } from './settings.ts';

/** A 202 that says neither when nor where to ask again may be a firewall's challenge, which never ends. */
const BARE_202_MS = 60_000;

/** The feed on its server, or one page of it. */
export class Remote {
  readonly address: Address;
  readonly request: Request;
  /** Differs between any two sources that might be given different feeds. It holds their secrets. */
  readonly identity: string;
  /** False if the pipeline wants one reply, whatever that says of others. */
  readonly mayPage: boolean;
  private readonly client: Client;

  private constructor(client: Client, request: Request, { identity, mayPage }: Pick<Remote, 'identity' | 'mayPage'>) {
    this.address = client.address;
    this.client = client;
    this.request = request;
    this.identity = identity;
    this.mayPage = mayPage;
  }

  static of(settings: HttpSettings, { written, directory }: Pick<Context, 'written' | 'directory'>): Remote {
    const { body, auth, tls, method = body === undefined ? 'GET' : 'POST' } = settings;
    const asWritten = written as HttpSettings;
    const address = new Address(settings.url, asWritten.url, settings.headers ?? {});
    let token: AccessToken | undefined;
    if (auth) {
      const issuer = new Address(auth.oauth2.tokenUrl, asWritten.auth?.oauth2.tokenUrl ?? '', {}, 'tokenUrl');
      const client = new Client(issuer, tls, directory);
      token = new AccessToken(auth.oauth2, issuer.shown, (form, headers, signal) =>
        client.send({ url: issuer.url.href, method: 'POST', headers, body: form }, {}, signal),
      );
    }
    const more = auth || body !== undefined || method !== 'GET' ? [method, body, auth] : [];
    const identity = toJson([address.url.href, address.headers, ...more]);
    return new Remote(
      new Client(address, tls, directory, token),
      { url: address.url.href, method, body },
      { identity, mayPage: settings.pages !== false },
    );
  }

  /** Another page, with the same connections, cookies and token. */
  at(request: Request): Remote {
    return new Remote(this.client, request, this);
  }

  /**
   * The last reply, whatever its status, after any redirects and any wait for an export. The wait is made here and not
   * by a new attempt, whose request could start another export.
   */
  async get(conditions: Conditions, signal?: AbortSignal, waiting?: (why: string) => void): Promise<Reply> {
    const { shown } = this.address;
    const began = Date.now();
    let { request } = this;
    for (let asked = 1; ; asked++) {
      const reply = await this.client.send(request, conditions, signal);
      const { location, 'retry-after': when } = reply.headers;
      reply.polled = request !== this.request;
      if (reply.status !== 202 && !(reply.polled && reply.status === 200 && when)) return reply;
      reply.close();
      const url = reply.status === 202 && location && resolved(location, reply.url.href);
      if (url) request = { url, method: 'GET' };
      const wait = backoffMs(asked, { retryAfterMs: retryAfterMs(reply.headers) });
      if (Date.now() + wait - began > (when || request !== this.request ? LIMITS.exportMs : BARE_202_MS)) {
        throw new Fault('permanent', `${shown} keeps answering 202 Accepted, and has not sent the feed. Run it later.`);
      }
      waiting?.(`${shown} is preparing the feed.`);
      await sleep(wait, undefined, { signal });
    }
  }

  /** Tries the address, and says what is there. */
  async check(): Promise<string[]> {
    const { address, request } = this;
    const reply = await this.client.send(request, request.method === 'GET' ? { range: 'bytes=0-0' } : {});
    reply.expect(200, 202, 204, 206, 416).close();
    if (reply.status === 202) return [`${address.shown} answers that it is preparing the feed.`];
    const { name, contentType } = reply.label;
    const facts = [name, contentType, reply.total !== undefined && prettyBytes(reply.total)].filter(Boolean);
    const ranges = reply.status === 206 ? ', and serves ranges' : '';
    return [`${address.shown} answers with ${facts.join(', ')}${ranges}.`];
  }
}
