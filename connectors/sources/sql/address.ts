import { unescape as percentDecoded } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import { Fault } from '../../../core/faults.ts';
import { readTls, type TlsSettings } from '../../tls.ts';

export interface Address {
  database: 'postgres' | 'mysql';
  host: string;
  port: number;
  /** The database's name. */
  name: string;
  username: string | undefined;
  password: string | undefined;
  /** For messages: it has no credentials. */
  shown: string;
  /** Unless TLS is `required`, a server that does not offer it is spoken to in the clear. */
  tls: { required: boolean; options: ConnectionOptions } | undefined;
}

export interface AddressSettings {
  url: string;
  username?: string | undefined;
  password?: string | undefined;
  tls?: TlsSettings | undefined;
}

const DATABASES: Record<string, Address['database']> = {
  'postgres:': 'postgres',
  'postgresql:': 'postgres',
  'mysql:': 'mysql',
  'mariadb:': 'mysql',
};
const PORTS = { postgres: 5432, mysql: 3306 };

/** PostgreSQL's names, by what MySQL's clients and JDBC call them. */
const MODES: Record<string, string> = {
  disabled: 'disable',
  false: 'disable',
  allow: 'prefer',
  preferred: 'prefer',
  required: 'require',
  true: 'verify-full',
  'verify-identity': 'verify-full',
};
const MODE_NAMES = ['sslmode', 'ssl-mode', 'ssl', 'usessl'];

/** The URL is in no message, since it may hold a password. */
export function parseUrl(text: string): URL {
  const url = URL.parse(text.replace(/^jdbc:/i, ''));
  if (url?.hostname && Object.hasOwn(DATABASES, url.protocol) && !`${url.pathname}${url.hash}`.includes('@'))
    return url;
  throw new Fault(
    'pipeline',
    'url must look like postgres://user:password@host:5432/database, or begin with mysql://. Percent-encode a password that has / ? # or % in it.',
  );
}

export const databaseOf = (url: URL): Address['database'] => DATABASES[url.protocol] as Address['database'];

/** Reads the certificates, so it is called on the worker that connects. */
export async function addressOf(settings: AddressSettings, directory: string): Promise<Address> {
  const url = parseUrl(settings.url);
  const database = databaseOf(url);
  const options = new Map([...url.searchParams].map(([name, value]) => [name.toLowerCase(), value]));
  const port = Number(url.port || PORTS[database]);
  const decoded = (text: string): string | undefined => percentDecoded(text) || undefined;
  return {
    database,
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port,
    name: percentDecoded(url.pathname.slice(1)),
    username: settings.username ?? decoded(url.username) ?? options.get('user'),
    password: settings.password ?? decoded(url.password) ?? options.get('password'),
    shown: `${url.protocol}//${url.hostname}:${port}${url.pathname}`,
    tls: await tlsOf(options, settings.tls, directory),
  };
}

async function tlsOf(
  url: Map<string, string>,
  given: TlsSettings | undefined,
  directory: string,
): Promise<Address['tls']> {
  const files = { ca: url.get('sslrootcert'), cert: url.get('sslcert'), key: url.get('sslkey'), ...given };
  const isVerified = given !== undefined || files.ca !== undefined;
  const written = MODE_NAMES.map((name) => url.get(name)).find(Boolean);
  const spelt = written?.toLowerCase().replace('_', '-') ?? (isVerified ? 'verify-full' : 'prefer');
  const mode = Object.hasOwn(MODES, spelt) ? MODES[spelt] : spelt;
  if (mode === 'disable') return undefined;
  const options = await readTls({ ...files, ca: files.ca === 'system' ? undefined : files.ca }, directory);
  if (mode === 'verify-ca') return { required: true, options: { ...options, checkServerIdentity: () => undefined } };
  if (mode === 'verify-full' || (isVerified && (mode === 'require' || mode === 'prefer')))
    return { required: true, options };
  if (mode === 'require' || mode === 'prefer')
    return { required: mode === 'require', options: { ...options, rejectUnauthorized: false } };
  throw new Fault('pipeline', 'The sslmode in url must be disable, prefer, require, verify-ca or verify-full.');
}

export function untrusted({ shown }: Pick<Address, 'shown'>, why: string): Fault {
  return new Fault('permanent', `Cannot agree on TLS with ${shown}: ${why}. Check tls.ca, and the host's name in url.`);
}
