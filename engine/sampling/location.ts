import { hash } from 'node:crypto';
import { basename, isAbsolute, parse, relative, resolve } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import { schemeOf } from '../../core/url.ts';
import { words } from './columns.ts';

const SECRET_NAME =
  /(key|token|secret|password|passwd|signature|credential)s?$|(^| )(auth|pass|pwd|sig|code|appid|jwt)( |$)/;
const LOOKS_RANDOM = /^(?=.*\d)(?=.*[a-z])[\w%+/=-]{24,}$/i;

/** They say what is wanted, and not who asks. */
const PLAIN_HEADER = /^(accept(-\w+)?|content-type|user-agent|prefer|.*-version)$/i;

/** What was kept out of a pipeline file. */
interface Hidden {
  /** The environment variables that stand for it, each with its meaning. */
  variables: Record<string, string>;
  /** From each secret, as it was given, to its placeholder. */
  secrets: Map<string, string>;
}

export interface Given {
  entries?: string | undefined;
  headers?: Record<string, string> | undefined;
  password?: string | undefined;
  /** Whether a variable stands for something else already. */
  isTaken?: ((variable: string, value: string) => boolean) | undefined;
  /** Is told what each variable must be set to. */
  keep?: ((variable: string, value: string) => void) | undefined;
}

/** Where a feed is. */
export interface Location extends Hidden {
  /** The pipeline's `source`, with the secrets as they were given. */
  given: Record<string, unknown>;
  /** The same with placeholders for them. */
  written: Record<string, unknown>;
}

function withoutAccents(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/(?<=[a-z])\p{M}+/giu, '')
    .normalize();
}

function trimmed(name: string): string {
  return (
    [...name]
      .slice(0, 60)
      .join('')
      .replace(/^[-_.]+|-+$/g, '') || 'feed'
  );
}

/** `short` where it keeps all of `whole`; else with a hash of that, so that two names never become one. */
function distinct(short: string, whole: string): string {
  return short === whole ? short : `${short}-${hash('sha256', whole).slice(0, 8)}`;
}

/** The last part of a URL or path that says anything, with no extension. */
export function nameFor(place: string): string {
  const path = schemeOf(place)
    ? percentDecoded(place.replace(/(?<=\/\/)[^/]*@|\$\{.*?\}/gs, '').replace(/[?#*{].*/s, ''))
    : resolve(place.replace(/[*{].*/s, ''));
  const stem = basename(path).replace(/(\.[a-z]\w{0,5})?(\.(gz|zip))?$|:\d+$/i, '');
  const plain = withoutAccents(stem)
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_]+/gu, '-')
    .replace(/^[-_]+|-+$/g, '');
  return distinct(trimmed(plain.replace(/\p{M}/gu, '')), plain || 'feed');
}

/** The name of the pipeline in a file that the user has named. */
export function nameOfFile(file: string): string {
  const stem = parse(file).name.normalize().replaceAll(' ', '-');
  return distinct(trimmed(stem.replace(/[^\p{L}\p{N}_.-]+/gu, '-')), stem);
}

/** A pipeline's name for Solr and the environment, which take ASCII alone. */
export function asciiName(name: string): string {
  return /^\w[\w.-]*$/.test(name) ? name : distinct(trimmed(withoutAccents(name).replace(/[^\w.-]+/g, '-')), name);
}

/** Gives what stands in the pipeline file in place of a secret. */
type Hide = (secret: string, label: string, meaning: string, value?: string) => string;

function hider(name: string, { isTaken, keep }: Given): { hide: Hide; hidden: Hidden } {
  const hidden: Hidden = { variables: {}, secrets: new Map() };
  const { variables, secrets } = hidden;
  const hide: Hide = (secret, label, meaning, value = secret) => {
    // The feed's name goes first, or a TOKEN that is set for some other service would be sent to this one.
    let variable = `${asciiName(name)} ${label}`
      .toUpperCase()
      .replace(/[^A-Z\d]+/g, '_')
      .replace(/^\d/, 'FEED_$&');
    while (variable in variables || isTaken?.(variable, value)) variable += '_2';
    variables[variable] = meaning;
    keep?.(variable, value);
    for (const spelling of [secret, value]) secrets.set(spelling, `\${env.${variable}}`);
    return secrets.get(secret) as string;
  };
  return { hide, hidden };
}

function passwordSetting(inUrl: string, hide: Hide): string {
  return inUrl.includes('${') ? inUrl : hide(inUrl, 'password', "the user's password, decoded", percentDecoded(inUrl));
}

const fromQuery = (value: string): string => percentDecoded(value.replaceAll('+', ' '));

function hiddenHeaders(headers: Record<string, string>, hide: Hide): Record<string, string> {
  const written = Object.entries(headers).map(([name, value]) => {
    if (value === '' || value.includes('${') || PLAIN_HEADER.test(name)) return [name, value];
    const [scheme = ''] = /^(Bearer|Basic|Token) +(?=\S)/i.exec(value) ?? [];
    const [label, meaning] = scheme
      ? ['token', `what follows "${scheme.trim()}" in the header ${name}`]
      : [name.replace(/^x-/i, ''), `the value of the header ${name}`];
    return [name, scheme + hide(value.slice(scheme.length), label, meaning)];
  });
  return Object.fromEntries(written);
}

/** The settings of a `file` source. A user's name is no secret there, and a password goes where it needs no escapes. */
function onServer(url: string, hide: Hide): Record<string, unknown> {
  const [, before, password, after] = /^(sftp:\/\/[^/:]*):([^/]+)(@.*)$/is.exec(url) ?? [];
  if (password) return { path: `${before}${after}`, ssh: { password: passwordSetting(password, hide) } };
  return { path: url.replace(/(?<=\?delegation=)[^$]+$/, (token) => hide(token, 'token', 'the delegation token')) };
}

function withPlaceholders(url: string, placeholder: Hide): string {
  return url
    .replace(/#.*/s, '')
    .replace(/^(\w+:\/\/(?:[^/?:]*:)?)([^/?]+)@/, (all, before: string, secret: string) =>
      secret.includes('${') ? all : `${before}${placeholder(secret, 'password', "the URL's password")}@`,
    )
    .replace(/(?<=\?(?:.*&)?)([^=&]+)=([^&]+)/g, (all, key: string, value: string) => {
      const isSecret = SECRET_NAME.test(words(key)) || LOOKS_RANDOM.test(value);
      return isSecret && !value.includes('${')
        ? `${key}=${placeholder(value, words(key), `the value of ${key}, decoded`, fromQuery(value))}`
        : all;
    });
}

/** `place` is a URL, or a path from the working folder. The pipeline will lie in `directory`. */
export function locate(place: string, name: string, directory: string, given: Given = {}): Location {
  const { entries, headers } = given;
  const { hide, hidden } = hider(name, given);
  const scheme = schemeOf(place);
  if (scheme && !/^https?$/.test(scheme))
    return {
      given: { file: { path: place, entries } },
      written: { file: { ...onServer(place, hide), entries } },
      ...hidden,
    };
  if (scheme) {
    const url = withPlaceholders(place, hide);
    const written = { http: { url, headers: headers && hiddenHeaders(headers, hide), entries } };
    return { given: { http: { url: place, headers, entries } }, written, ...hidden };
  }
  const near = relative(directory, resolve(place)) || '.';
  const path = isAbsolute(place) && near.startsWith('..') ? resolve(place) : near;
  const source = { file: { path: path.replaceAll('${', () => '$${'), entries } };
  return { given: source, written: source, ...hidden };
}

/** The `sql` source's `url`, and apart from it a `password`, which then needs no escapes. Beside them is its value, if that was hidden. */
export function locateDatabase(
  place: string,
  name: string,
  given: Given,
): Pick<Hidden, 'variables'> & {
  address: { url: string; password: string | undefined };
  password: string | undefined;
} {
  const { hide, hidden } = hider(name, given);
  const [, before, inLogin, after] = /^([^/]*\/\/[^/?#:]*):([^/?#]*)(@.*)$/s.exec(place) ?? [];
  const bare = before === undefined ? place : `${before}${after}`;
  const inQuery = /(?<=[?&])password=([^&]*)&?/gi;
  const inUrl = inLogin || [...bare.matchAll(inQuery)].at(-1)?.[1]?.replaceAll('+', '%20');
  // JDBC's other passwords open key stores, which are not read.
  const url = bare.replace(/(?<=[?&])\w*password=[^&]*&?/gi, '').replace(/[?&]$/, '');
  const apart = given.password?.replace(/^(?!\$\{[^}]+\}$).*/s, (plain) =>
    hide(plain, 'password', "the user's password"),
  );
  return {
    address: { url, password: apart ?? (inUrl ? passwordSetting(inUrl, hide) : undefined) },
    variables: hidden.variables,
    password: [...hidden.secrets.keys()].at(-1),
  };
}
