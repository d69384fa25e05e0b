import { hash } from 'node:crypto';
import { basename, isAbsolute, parse, relative, resolve } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import { schemeOf } from '../../core/url.ts';
import { words } from './columns.ts';

const SECRET_NAME =
  /(key|token|secret|password|passwd|signature|credential)s?$|(^| )(auth|pass|pwd|sig|code|appid|jwt)( |$)/;
const LOOKS_RANDOM = /^(?=.*\d)(?=.*[a-z])[\w%+/=-]{24,}$/i;

/** Where a feed is. */
export interface Location {
  /** The pipeline's `source`, with the secrets as they were given. */
  given: Record<string, unknown>;
  /** The same with placeholders for them. */
  written: Record<string, unknown>;
  /** The environment variables that those need, each with what it stands for. */
  variables: Record<string, string>;
  /** From each secret to its placeholder. */
  secrets: Map<string, string>;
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
type Hide = (secret: string, label: string, meaning: string) => string;

function hider(name: string, { variables, secrets }: Pick<Location, 'variables' | 'secrets'>): Hide {
  return (secret, label, meaning) => {
    // The feed's name goes first, or a TOKEN that is set for some other service would be sent to this one.
    let variable = `${asciiName(name)} ${label}`
      .toUpperCase()
      .replace(/[^A-Z\d]+/g, '_')
      .replace(/^\d/, 'FEED_$&');
    while (variable in variables) variable += '_2';
    variables[variable] = meaning;
    secrets.set(secret, `\${env.${variable}}`);
    return secrets.get(secret) as string;
  };
}

/** The settings of a `file` source. A user's name is no secret there, and a password goes where it needs no escapes. */
function onServer(url: string, hide: Hide): Record<string, unknown> {
  const [, before, password, after] = /^(sftp:\/\/[^/:]*):([^/]+)(@.*)$/is.exec(url) ?? [];
  if (password) {
    const hidden = password.includes('${') ? password : hide(password, 'password', "the user's password, decoded");
    return { path: `${before}${after}`, ssh: { password: hidden } };
  }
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
        ? `${key}=${placeholder(value, words(key), `the value of ${key}, decoded`)}`
        : all;
    });
}

/** `place` is a URL, or a path from the working folder. The pipeline will lie in `directory`. */
export function locate(place: string, name: string, directory: string, entries?: string): Location {
  const hidden = { variables: {}, secrets: new Map<string, string>() };
  const [scheme, hide] = [schemeOf(place), hider(name, hidden)];
  if (scheme && !/^https?$/.test(scheme))
    return {
      given: { file: { path: place, entries } },
      written: { file: { ...onServer(place, hide), entries } },
      ...hidden,
    };
  if (scheme) {
    const url = withPlaceholders(place, hide);
    return { given: { http: { url: place, entries } }, written: { http: { url, entries } }, ...hidden };
  }
  const near = relative(directory, resolve(place)) || '.';
  const path = isAbsolute(place) && near.startsWith('..') ? resolve(place) : near;
  const source = { file: { path: path.replaceAll('${', () => '$${'), entries } };
  return { given: source, written: source, ...hidden };
}

/** The `sql` source's `url`, and apart from it a `password`, which then needs no escapes. */
export function locateDatabase(
  place: string,
  name: string,
): { address: { url: string; password?: string }; variables: Location['variables'] } {
  const hidden = { variables: {}, secrets: new Map<string, string>() };
  const [, before, inLogin, after] = /^([^/]*\/\/[^/?#:]*):([^/?#]*)(@.*)$/s.exec(place) ?? [];
  const bare = before === undefined ? place : `${before}${after}`;
  const inQuery = /(?<=[?&])password=([^&]*)&?/gi;
  const given = inLogin || [...bare.matchAll(inQuery)].at(-1)?.[1];
  const url = bare.replace(inQuery, '').replace(/[?&]$/, '');
  if (!given) return { address: { url }, variables: {} };
  const password = given.includes('${')
    ? given
    : hider(name, hidden)(given, 'password', "the user's password, decoded");
  return { address: { url, password }, variables: hidden.variables };
}
