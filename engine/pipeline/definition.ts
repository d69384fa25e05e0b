import { existsSync, readFileSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import { getProperties } from 'properties-file';
import * as z from 'zod';
import type { Registry } from '../../core/connector.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { fromJson } from '../../core/json.ts';
import { isFields } from '../../core/records.ts';
import { PAGE_NAMES } from '../../core/settings.ts';
import { schemeOf } from '../../core/url.ts';
import { analyse } from '../expressions/analyse.ts';
import { suggest } from '../nearest.ts';
import { declaredOwner } from '../ownership/tags.ts';
import { fromFolder, PipelineText } from './pipeline-text.ts';
import { namesIn, Placeholders } from './placeholders.ts';
import { isPluginStep, type LoadedPlugin, loadPlugins } from './plugins.ts';
import { redactedFault, redactor } from './redact.ts';
import { type Choice, headShape, type PipelineSettings, pipelineSchema } from './schema.ts';
import { alternatives, below, emptyValue, kindOf, typed } from './schema-paths.ts';
import { withoutUnset } from './unset.ts';
import { validate } from './validate.ts';
import { JSON_LITERAL, type Path, YamlFile } from './yaml-file.ts';

const headSchema = z.looseObject(headShape);

export type Head = z.output<z.ZodObject<typeof headShape>> & { name: string };

export interface Asset {
  kind: 'module' | 'table';
  path: string;
  /** Where the file names it. */
  at: Path;
}

/** A pipeline file, checked, with its placeholders filled for one run on this machine. */
export interface Definition {
  name: string;
  file: PipelineText;
  directory: string;
  settings: PipelineSettings;
  /** The connectors that the settings may name, with those of the plug-ins. */
  registry: Registry;
  plugins: LoadedPlugin[];
  /** The value of every parameter. */
  params: Record<string, string>;
  /** The values that they would have had if the run had given none. */
  defaults: Record<string, string>;
  /** If the file declares one: its hash, and the parameters that it is made of. */
  owner: { key: string; params: string[] } | undefined;
  assets: Asset[];
  secrets: ReadonlyMap<string, string>;
  /** It is for a test, and does without secrets. */
  offline: boolean;
}

/** The name, parameters and schedule, which can be read where the pipeline's secrets are not at hand. */
export function readHead(file: YamlFile): Head {
  const head = validate(
    file,
    headSchema,
    prepare(file.value, alternatives(headSchema), [], (text) => text),
  );
  return { ...head, name: head.name ?? nameOf(file.name) };
}

export function nameOf(path: string): string {
  return basename(path, extname(path)).replace(/^[.-]|[^\p{L}\p{N}_.-]/gu, '_');
}

export async function define(
  source: { name: string; text: string; directory: string; pinnedPlugins?: string[]; includes?: string[] },
  given: Record<string, string>,
  builtIn: Registry,
  { offline = false } = {},
): Promise<Definition> {
  const own = new YamlFile(source.name, source.text);
  const head = readHead(own);
  const { registry, plugins } = await loadPlugins(
    { file: own, directory: source.directory, names: head.plugins ?? [], pinned: source.pinnedPlugins },
    builtIn,
  );
  const placeholders = placeholdersOf(own, head, source.directory, given, offline);
  try {
    return {
      name: head.name,
      registry,
      plugins,
      offline,
      ...filledIn(source, own, head, { registry, plugins }, placeholders),
    };
  } catch (error) {
    // A mistake may quote a value. Its place is left alone, since a file may be named as a variable's value is.
    const redact = redactor(placeholders.secrets);
    const hide = (text: string): string =>
      text.replace(/^(.*?:\d+:\d+: [^\s:]*)?(.*)/gm, (_, place = '', rest) => place + redact(rest));
    throw redactedFault(error, hide);
  }
}

function filledIn(
  source: { directory: string; includes?: string[] },
  own: YamlFile,
  head: Head,
  { registry, plugins }: Pick<Definition, 'registry' | 'plugins'>,
  placeholders: Placeholders,
): Omit<Definition, 'name' | 'registry' | 'plugins' | 'offline'> {
  const fill = (text: string): string => placeholders.fill(text);
  const file = new PipelineText(own, { directory: source.directory, fill, pinned: source.includes });
  const schema = pipelineSchema(registry);
  const assets: Asset[] = [];
  const written = { ...(file.value as object), tests: [] };
  const filled = prepare(written, alternatives(schema), [], (text, kind, path) =>
    located(file, path, () => {
      if (Object.hasOwn(headShape, path[0] as string)) return text;
      const { file: holder, at } = file.locate(path);
      if (kind === 'expression') return checkExpression(holder, at, text);
      if (kind === 'pageExpression') return checkExpression(holder, at, text, PAGE_NAMES);
      if (kind === 'json' && JSON_LITERAL.test(text) && holder.isPlain(at)) return fromJson(text);
      const value = placeholders.fill(text, kind === 'table' && /^(https?:|\$\{)/i.test(text) ? 'url' : kind);
      if (kind !== 'module' && kind !== 'table') return value;
      const whole = fromFolder(file.folderOf(path), value);
      assets.push({ kind, path: whole, at: path });
      return whole;
    }),
  );
  const settings = validate(file, schema, withoutUnset(filled, schema, placeholders.unset));
  checkRouting(file, settings);
  checkLoop(file, settings, plugins);
  const params = Object.fromEntries(Object.keys(head.params ?? {}).map((name) => [name, placeholders.valueOf(name)]));
  return {
    file,
    directory: source.directory,
    settings,
    params,
    defaults: Object.fromEntries(Object.keys(params).map((name) => [name, placeholders.defaultOf(name)])),
    owner: settings.owner === undefined ? undefined : ownerOf(file, settings.owner, params),
    assets,
    secrets: placeholders.secrets,
  };
}

function ownerOf(file: PipelineText, filled: string, params: Record<string, string>): Definition['owner'] {
  const names = namesIn((file.value as { owner: string }).owner);
  const other = names.find((name) => !Object.hasOwn(params, name));
  if (other !== undefined) throw file.fault(['owner'], `it can name only parameters. Put ${other} under params.`);
  return { key: declaredOwner(filled), params: names };
}

type Scalar = (text: string, kind: string | undefined, path: Path) => unknown;

/** Copies a value, with each scalar passed through `scalar`. */
function prepare(value: unknown, schemas: z.ZodType[], path: Path, scalar: Scalar): unknown {
  if (schemas.length === 0) return value;
  const inner = (item: unknown, key: PropertyKey): unknown =>
    prepare(item, below(schemas, key), [...path, key], scalar);
  if (Array.isArray(value)) return value.map(inner);
  if (isFields(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item, key)]));
  return value ? typed(scalar(String(value), kindOf(schemas), path), schemas) : emptyValue(schemas);
}

function located<T>(file: Pick<YamlFile, 'fault'>, path: Path, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw file.fault(path, messageOf(error));
  }
}

function checkExpression(file: YamlFile, path: Path, source: string, names?: readonly string[]): string {
  const problemOf = (text: string): string | undefined => {
    try {
      return void analyse(text, names);
    } catch (error) {
      return messageOf(error);
    }
  };
  const problem = problemOf(source);
  if (problem === undefined) return source;
  // Quotes help only if the comment is the rest of the expression, as in `r.colour === 'is #1'`.
  throw new Error(problem + (problemOf(file.withComment(path) ?? source) ? '' : file.quotingAdvice(path)));
}

export function placeholdersOf(
  file: YamlFile,
  head: Head,
  directory: string,
  given: Record<string, string>,
  offline: boolean,
): Placeholders {
  const names = Object.keys(head.params ?? {});
  for (const name of Object.keys(given).filter((key) => !names.includes(key))) {
    throw new Fault('pipeline', `${file.name} has no parameter "${name}" under params.${suggest(name, names)}`);
  }
  const placeholders = new Placeholders({ given, defaults: { ...head.params }, properties: {} });
  const { values, optional } = placeholders;
  optional.environment = offline;
  if (head.properties !== undefined) {
    const path = head.properties;
    const read = (): string => {
      const filled = placeholders.fill(path);
      if (schemeOf(filled)) throw new Error('must be the path of a file on the worker, and is a URL');
      optional.properties = offline && !existsSync(resolve(directory, filled));
      return optional.properties ? '' : readFileSync(resolve(directory, filled), 'utf8');
    };
    values.properties = getProperties(located(file, ['properties'], read));
  }
  for (const name of names.filter((key) => !Object.hasOwn(given, key) && !Object.hasOwn(values.properties, key))) {
    values.defaults[name] = located(file, ['params', name], () => placeholders.fill(values.defaults[name] as string));
  }
  return placeholders;
}

function checkRouting(file: PipelineText, { sinks, aggregates }: PipelineSettings): void {
  const flows = [...Object.keys(aggregates), 'rejects'];
  if ('rejects' in aggregates) throw file.fault(['aggregates', 'rejects'], 'this name is taken by the rejects.');
  for (const [name, { from, when, otherwise }] of Object.entries(sinks)) {
    if (when && otherwise) throw file.fault(['sinks', name, 'otherwise'], 'a sink has when or otherwise, not both.');
    if (from !== undefined && !flows.includes(from)) {
      throw file.fault(['sinks', name, 'from'], `there is no aggregate "${from}".${suggest(from, flows)}`);
    }
  }
  for (const [name, { by = {}, values }] of Object.entries(aggregates)) {
    const twice = Object.keys(values).find((field) => Object.hasOwn(by, field));
    if (twice) throw file.fault(['aggregates', name, 'values', twice], 'this name stands under "by" too.');
  }
  if (flows.length === 1 && Object.values(sinks).every(({ from }) => from !== undefined)) {
    throw file.fault(['sinks'], 'the records go nowhere. Add a sink or an aggregate.');
  }
}

/** A condition or a step may be what ends a loop. With neither, every record would come round for ever. */
function checkLoop(file: PipelineText, { source, steps, sinks }: PipelineSettings, plugins: LoadedPlugin[]): void {
  const address = (settings: unknown): string => {
    const { topic, queue, brokers, url } = settings as Record<string, unknown>;
    return JSON.stringify([topic, queue, brokers, url]);
  };
  const mayStop = (some: Choice[] = []): boolean =>
    some.some((step) => ['filter', 'validate', 'script'].some((kind) => kind in step) || isPluginStep(plugins, step));
  for (const [name, sink] of Object.entries(sinks)) {
    const kind = ['kafka', 'amqp'].find(
      (one) => source[one] && sink[one] && address(source[one]) === address(sink[one]),
    );
    if (!kind || sink.when || sink.otherwise || sink.from || mayStop(steps) || mayStop(sink.steps)) continue;
    throw file.fault(['sinks', name, kind], 'the source reads from there, so its output would come back as input.');
  }
}
