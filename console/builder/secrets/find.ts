// Finds what may be a secret typed into a pipeline file.

import { RANDOM, SHORTEST_BY_NAME } from '../../../engine/pipeline/environment.ts';
import type { JsonSchema } from '../../../engine/pipeline/json-schema.ts';
import { namesIn } from '../../../engine/pipeline/placeholders.ts';
import type { Path, Tree } from '../../tree.ts';

/**
 * - `certain`: its name or its look says so.
 * - `possible`: it stands where secrets go, in a header or a URL's query.
 * - `unknown`: nothing tells what it is for, as under a misspelt key.
 */
export type Likelihood = 'certain' | 'possible' | 'unknown';

export interface Secret {
  value: string;
  /** Where it starts in its text. */
  start: number;
  likelihood: Likelihood;
}

interface Setting {
  path: Path;
  text: string;
  /** Those that allow a text here. */
  schemas: JsonSchema[];
  /** Its key is the user's choice, as a parameter's or a header's is. */
  isNamedFreely: boolean;
}

const SECRET_SETTING =
  /pass(?:word|wd|phrase|code|\b)|secret|token(?!s|url|iz)|credential|authorization|webhook|(?:api|private|access).?key/i;
/** These are also the names of harmless things, as in `sortKey`. */
const SECRET_NAME = new RegExp(`${SECRET_SETTING.source}|key\\b|auth(?!or)|cookie|pwd|\\bsig(?:nature)?\\b`, 'i');
const PASSWORD_IN_URL = String.raw`(?<=://[^/@\s:]*:)(?:[^/\s]+|(?!\d+/)[^\s?]+)(?=@)`;
const IN_URL = new RegExp(String.raw`${PASSWORD_IN_URL}|(?<=://)[^/@\s:]+(?=@)|(?<=[?&][^=&\s]+=)[^&\s]+`, 'g');
const IN_XML = new RegExp(`(?<=<[\\w:]{0,30}(?:${SECRET_NAME.source})\\w{0,30}(?: [^<>]{0,200})?>)[^<]+`, 'gi');
const AFTER_NAME = `(?<=(?:${SECRET_NAME.source})[\\w-]{0,30}["']?[ \\t]{0,9}[:=][ \\t]{0,9}`;
const IN_COMMENT = new RegExp(`${AFTER_NAME})\\S.*`, 'gi');
const IN_DOCUMENT = new RegExp(`${AFTER_NAME}")(?:[^"\\\\]|\\\\.)+|${AFTER_NAME})[^\\s"&;,]+`, 'gi');

const isPlaceholder = (text: string): boolean => /^((Bearer|Basic) )?\$\{[^}]+\}$/.test(text);
const whole = (value: string, likelihood: Likelihood): Secret[] => [{ value, start: 0, likelihood }];
const isTyped = ({ value }: Secret): boolean => value !== '' && !isPlaceholder(value);

export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

function likelihoodOf(name: string, value: string): Likelihood {
  const isNamedSo = SECRET_SETTING.test(name) || (SECRET_NAME.test(name) && value.length >= SHORTEST_BY_NAME);
  return isNamedSo || RANDOM.test(value) ? 'certain' : 'possible';
}

/** `names` are the keys that hold secrets in this file, of which a comment may keep an earlier value. */
export function secretsInComment(text: string, names: string[]): Secret[] {
  const ofNames = names.flatMap((name) =>
    matches(text, new RegExp(`(?<=^[\\s#]*${RegExp.escape(name)}: *)\\S.*`, 'gm')),
  );
  return apart([...matches(text, IN_COMMENT), ...ofNames, ...inUrls(text)]).filter(isTyped);
}

/**
 * The secrets of each setting that has some. `withIncluded` is the pipeline with its included steps, which may use its
 * parameters. `known` holds the values that were secrets before, and stay so under a new name.
 */
export function secretsIn(
  tree: Tree,
  schema: JsonSchema,
  { withIncluded = tree, known = new Map() }: { withIncluded?: Tree; known?: ReadonlyMap<string, Likelihood> } = {},
): { path: Path; secrets: Secret[] }[] {
  const uses = usesOfParams([...settingsOf(withIncluded, [schema])]);
  return [...settingsOf(tree, [schema])].flatMap((setting) => {
    const { path, text, isNamedFreely } = setting;
    const own = secretsOf(setting);
    const isParam = /^(schedule,)?params$/.test(String(path.slice(0, -1)));
    const use = isParam ? (uses.get(String(path.at(-1))) ?? 'unknown') : undefined;
    const before = isNamedFreely && path[0] !== 'tests' && !isExpression(setting) ? known.get(text) : undefined;
    const reasons = [use, before, own[0]?.value === text && own[0].likelihood];
    const likelihood = (['certain', 'possible', 'unknown'] as const).find((one) => reasons.includes(one));
    const secrets = (likelihood ? whole(text, likelihood) : own).filter(isTyped);
    return secrets.length > 0 ? { path, secrets } : [];
  });
}

/** Each parameter that is used, with the likelihood of the most secret place that it fills. */
function usesOfParams(settings: Setting[]): Map<string, Likelihood | 'plain'> {
  const uses = new Map<string, Likelihood | 'plain'>();
  const ranks = [undefined, 'plain', 'unknown', 'possible', 'certain'];
  function note(name: string, use: Likelihood | 'plain'): void {
    if (ranks.indexOf(use) <= ranks.indexOf(uses.get(name))) return;
    uses.set(name, use);
    const own = settings.find(({ path }) => String(path) === `params,${name}`);
    for (const inner of namesIn(own?.text ?? '')) note(inner, use);
  }
  for (const setting of settings) {
    const inCode = setting.text.match(/(?<=\bparams\W{1,3})[\p{L}\p{N}_]+/gu) ?? [];
    for (const name of [...namesIn(setting.text), ...inCode]) note(name, 'plain');
    for (const { value, likelihood } of secretsOf(setting)) for (const name of namesIn(value)) note(name, likelihood);
  }
  return uses;
}

const isExpression = ({ schemas }: Setting): boolean => schemas.some((one) => one['x-kind'] === 'expression');

function secretsOf(setting: Setting): Secret[] {
  const { path, text, schemas, isNamedFreely } = setting;
  if (path[0] === 'tests' || isExpression(setting) || schemas.some((one) => one.enum?.includes(text))) return [];
  const key = String(path.findLast((part) => typeof part === 'string'));
  const isFieldName = path.at(-2) === 'rename';
  const isNamedSo = !isFieldName && (isNamedFreely ? SECRET_NAME : SECRET_SETTING).test(key);
  if (isNamedSo || path.at(-2) === 'headers') return whole(text, likelihoodOf(key, text));
  if (text.includes('PRIVATE KEY')) return whole(text, 'certain');
  if (schemas.length === 0) return whole(text, 'unknown');
  const isDocument = schemas.some((one) => one['x-kind'] === 'document') || /;\w+=/.test(text);
  return apart([
    ...inUrls(text),
    ...(isDocument ? [IN_DOCUMENT, IN_XML].flatMap((pattern) => matches(text, pattern)) : []),
  ]);
}

function inUrls(text: string): Secret[] {
  if (!text.includes('://') && !/^\$\{.*\?/.test(text)) return [];
  return matches(text, IN_URL).map((secret) => {
    const name = /[?&]([^=&\s]+)=$/.exec(text.slice(0, secret.start))?.[1];
    return name === undefined ? secret : { ...secret, likelihood: likelihoodOf(name, secret.value) };
  });
}

function matches(text: string, pattern: RegExp): Secret[] {
  return [...text.matchAll(pattern)].map((found) => ({ value: found[0], start: found.index, likelihood: 'certain' }));
}

/** In order, with those that overlap made one. */
function apart(secrets: Secret[]): Secret[] {
  const result: Secret[] = [];
  for (const secret of secrets.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    const shared = last ? last.start + last.value.length - secret.start : 0;
    if (last && shared > 0) last.value += secret.value.slice(shared);
    else result.push(secret);
  }
  return result;
}

function* settingsOf(tree: Tree, options: JsonSchema[], path: Path = [], isNamedFreely = false): Iterable<Setting> {
  const opened = (one: JsonSchema): JsonSchema[] => one.anyOf?.flatMap(opened) ?? [one];
  const schemas = options.flatMap(opened);
  const isAny = ({ type, enum: words }: JsonSchema): boolean => !type && !words;
  if (typeof tree !== 'object' || tree === null) {
    const takesText = ({ type }: JsonSchema): boolean => !/object|array/.test(String(type));
    return yield { path, text: String(tree ?? ''), schemas: schemas.filter(takesText), isNamedFreely };
  }
  for (const [key, inner] of Array.isArray(tree) ? tree.entries() : Object.entries(tree)) {
    const isSchema = (one: unknown): one is JsonSchema => typeof one === 'object';
    const named = schemas
      .map(({ properties = {} }) => Object.hasOwn(properties, key) && properties[key])
      .filter(isSchema);
    const others = schemas
      .map((one) => (isAny(one) ? one : typeof key === 'number' ? one.items : one.additionalProperties))
      .filter(isSchema);
    const isFree = typeof key === 'number' ? isNamedFreely : named.length === 0;
    yield* settingsOf(inner, named.length > 0 ? named : others, [...path, key], isFree);
  }
}
