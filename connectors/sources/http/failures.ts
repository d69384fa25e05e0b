// What went wrong with a request, in our own words: the system's messages name hosts, and a server's may echo a key.
import { STATUS_CODES } from 'node:http';
import { codeOf, Fault } from '../../../core/faults.ts';
import { statusFault } from '../../../core/http-status.ts';

const CREDENTIALS = "Check the key or the credentials in the source's url and headers.";
const ADVICE: Record<number, string> = {
  400: "Check the source's url and headers.",
  401: CREDENTIALS,
  403: CREDENTIALS,
  404: "Check the source's url.",
  407: 'Check the credentials in HTTP_PROXY or HTTPS_PROXY.',
  410: "Check the source's url.",
};

const CAUSES: [code: RegExp, kind: 'transient' | 'permanent', cause: string][] = [
  [/^ENOTFOUND$/, 'permanent', "its host is unknown. Check the source's url"],
  [/^EAI_AGAIN$/, 'transient', 'no name server answers for its host'],
  [/^ECONNREFUSED$/, 'transient', 'the connection was refused'],
  [/TIMEOUT$|^ETIMEDOUT$/, 'transient', 'the server did not answer in time'],
  [/ALTNAME|PRX_TLS/, 'permanent', "its certificate is for another host. Check the source's url"],
  [/^ERR_SSL_.*ALERT/, 'permanent', 'the server refused the TLS handshake. It may want tls.cert and tls.key'],
  [/CERT|^UNABLE_TO_/, 'permanent', 'its certificate is not trusted. For a private authority, set tls.ca'],
  [/^ERR_(SSL|TLS|OSSL)_/, 'permanent', 'TLS failed. Check the tls settings, and that the port speaks https'],
  [
    /^UND_ERR_(INVALID_ARG|NOT_SUPPORTED)$/,
    'permanent',
    'the request cannot be sent. Check headers and proxy variables',
  ],
  [/^Z_DATA_ERROR$|^ERR__ERROR_FORMAT/, 'permanent', 'its body is not compressed as its Content-Encoding says'],
  [/^HPE_INVALID_(CONSTANT|VERSION)$/, 'permanent', "the server does not speak HTTP. Check the source's url"],
];

/** The server does not accept the key. */
export class Denied extends Fault {}

export function refusal(shown: string, status: number, headers: Record<string, string | undefined>): Fault {
  const answer = `${shown} answered ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  const message = `${answer}. ${ADVICE[status] ?? ''}`.trim();
  // Some APIs give their rate limit a 403.
  const isLimit = status === 403 && (headers['retry-after'] !== undefined || headers['x-ratelimit-remaining'] === '0');
  if (isLimit) return statusFault(429, headers, `${answer}, for too many requests.`);
  return ADVICE[status] === CREDENTIALS ? new Denied('permanent', message) : statusFault(status, headers, message);
}

export function networkFault(shown: string, error: unknown): Fault {
  if (error instanceof Fault) return error;
  const tunnel = /^Proxy response \((\d+)\)/.exec(String((error as Error | null)?.message));
  if (tunnel) return refusal(`The proxy for ${shown}`, Number(tunnel[1]), {});
  const code = codeOf(error);
  const [, kind = 'transient', cause = 'the connection broke'] = CAUSES.find(([known]) => known.test(code)) ?? [];
  return new Fault(kind, `Cannot read ${shown}: ${cause}${code && ` (${code})`}.`);
}
