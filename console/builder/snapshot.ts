import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Registry } from '../../core/connector.ts';
import { Fault } from '../../core/faults.ts';
import { digest } from '../../engine/digest.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { inspect } from '../../engine/pipeline/inspect.ts';
import { type JsonSchema, pipelineJsonSchema } from '../../engine/pipeline/json-schema.ts';
import { PipelineText } from '../../engine/pipeline/pipeline-text.ts';
import { YamlFile } from '../../engine/pipeline/yaml-file.ts';
import type { Tree } from '../tree.ts';
import type { Mistake, Version } from './api.ts';
import { mistakesOf } from './mistakes.ts';
import { maskDocument, type SecretsByPlace } from './secrets/document.ts';
import { type Likelihood, type Secret, secretsIn } from './secrets/find.ts';
import { redactorOf } from './secrets/masks.ts';
import { load, print } from './yaml/document.ts';
import { treeOf } from './yaml/items.ts';

/** One text of a pipeline file, and what the page may see of it. */
export interface Snapshot {
  file: PipelineFile;
  version: Version;
  tree: Tree;
  /** Why a run would fail at its start. */
  problem: string | undefined;
  /** The problem is in the file, and not a variable that only the worker may have. */
  isMiswritten: boolean;
  mistakes: Mistake[];
  /** Set if it has plug-ins. */
  schema: JsonSchema | undefined;
  secrets: SecretsByPlace;
}

const KEPT_VERSIONS = 500;
// A plain hash would let the page test guesses at a secret.
const SALT = randomUUID();

const versions = new Map<string, string>();
const knownSecrets = new Map<string, Map<string, Likelihood>>();
const generalSchemas = new WeakMap<Registry, JsonSchema>();

export const generalSchema = (registry: Registry): JsonSchema =>
  generalSchemas.getOrInsertComputed(registry, pipelineJsonSchema);

export const secretsOf = (...all: Pick<Snapshot, 'secrets'>[]): Secret[] =>
  all.flatMap(({ secrets }) => [...secrets.values()].flat());

/** The file as it stood at a version that the page was sent. */
export function recall(file: PipelineFile, id: string): PipelineFile {
  const text = versions.get(id);
  if (text !== undefined) return { ...file, text };
  throw new Fault(
    'pipeline',
    `${file.name} has changed too often since these edits began. Discard them to load it again.`,
  );
}

/** `isDraft` is for a text that was never saved, of which nothing is remembered. */
export async function snapshot(file: PipelineFile, registry: Registry, { isDraft = false } = {}): Promise<Snapshot> {
  const id = digest(SALT + join(file.directory, file.name) + file.text);
  const { problem, mistake, schema } = await inspect(file, registry);
  const yaml = editable(file);
  if (!yaml) {
    // The parser, and the advice on quotes, repeat the line, in which no secret can be found.
    const text =
      problem?.replace(/ Quote it:\n.*/g, ' Put it in quotes.').replace(/^(.*?:\d+:\d+: .*?): .*/s, '$1.') ??
      `${file.name} is no map of settings.`;
    const version = { id, text: undefined };
    return {
      file,
      version,
      tree: {},
      problem: text,
      isMiswritten: true,
      mistakes: [{ path: [], text }],
      schema,
      secrets: new Map(),
    };
  }

  const document = load(file.text);
  const known = knownSecrets.getOrInsert(join(file.directory, file.name), new Map());
  const context = { withIncluded: withIncluded(yaml, file), known };
  const secrets = maskDocument(
    document,
    secretsIn(treeOf(document.contents), schema ?? generalSchema(registry), context),
  );
  if (!isDraft) {
    for (const { value, likelihood } of secretsOf({ secrets }))
      if (likelihood !== 'unknown') known.set(value, likelihood);
    versions.delete(id);
    versions.set(id, file.text);
    if (versions.size > KEPT_VERSIONS) versions.delete(versions.keys().next().value as string);
  }
  const tree = treeOf(document.contents);
  const redact = redactorOf(secretsOf({ secrets }));
  // In a form's field, quotes would make text of an expression.
  const told = (mistake ?? problem)?.replace(/ Quote it:\n.*/g, '');
  return {
    ...{ file, tree, schema, secrets },
    version: { id, text: print(document, file) },
    problem: told && redact(told),
    isMiswritten: mistake !== undefined,
    mistakes: mistakesOf(told, file.name, tree).map(({ path, text }) => ({ path, text: redact(text) })),
  };
}

function editable({ name, text }: PipelineFile): YamlFile | undefined {
  try {
    const yaml = new YamlFile(name, text);
    // An alias inside what it stands for has no end.
    return JSON.stringify(yaml.value).startsWith('{') ? yaml : undefined;
  } catch {
    return undefined;
  }
}

function withIncluded(yaml: YamlFile, { directory }: PipelineFile): Tree {
  try {
    return new PipelineText(yaml, { directory, fill: (text) => text, pinned: undefined }).value as Tree;
  } catch {
    return yaml.value as Tree;
  }
}
