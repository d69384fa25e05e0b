import { readFile, stat } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import { isMap, isSeq, parseDocument } from 'yaml';
import { codeOf, Fault, messageOf } from '../../core/faults.ts';
import { LIMITS } from '../../core/limits.ts';
import { schemeOf } from '../../core/url.ts';
import { digest } from '../digest.ts';
import { suggest } from '../nearest.ts';
import { nameOf, readHead } from './definition.ts';
import { topLevelKeys } from './schema.ts';
import { YamlFile } from './yaml-file.ts';

/** The pipelines that a worker serves: those below `root`. With `only`, the others are just for its `then`. */
export interface Catalog {
  root: string;
  only?: string | undefined;
}

export interface PipelineFile {
  /** As messages show it. */
  name: string;
  text: string;
  directory: string;
}

export async function readPipelineFile(path: string, name = path): Promise<PipelineFile> {
  if (schemeOf(path))
    throw new Fault('pipeline', 'A pipeline is a file on this machine. To make one for a URL, use penstock init.');
  try {
    if ((await stat(path)).size > LIMITS.pipelineBytes) throw new Error('it is too large to be one. Is it the data?');
    return { name, text: await readFile(path, 'utf8'), directory: dirname(resolve(path)) };
  } catch (error) {
    const why = codeOf(error) === 'ENOENT' ? 'there is no such file.' : messageOf(error);
    throw new Fault('pipeline', `Cannot read the pipeline file ${name}: ${why}`);
  }
}

/** The pipeline files as they are now, by name. One that has mistakes is listed too, so that a run can tell of them. */
export async function listPipelines(
  { root, only }: Catalog,
  deep = 3,
): Promise<{ pipeline: string; file: PipelineFile }[]> {
  const paths = only ? [only] : await glob('**/*.{yaml,yml,json}', { cwd: root, deep, ignore: '**/node_modules' });
  const found: { pipeline: string; file: PipelineFile }[] = [];
  for (const path of paths.sort()) {
    const file = await readPipelineFile(join(root, path), relative(root, join(root, path))).catch(() => undefined);
    if (file && (only || isPipeline(file))) found.push({ pipeline: nameIn(file), file });
  }
  return found;
}

// Parsing a large file of data takes seconds, and the console lists its folder every second.
const verdicts = new Map<string, boolean>();
const KEPT_VERDICTS = 5000;

/** Data may lie beside it, and have a field called `source`. So a pipeline is known by its shape, mistakes and all. */
function isPipeline({ name, text }: PipelineFile): boolean {
  const looksSo = name.endsWith('.json') ? /^\s*\{.*"(source"\s*:\s*\{|sinks"\s*:)/s : /\b(source|sinks)["']?\s*:/;
  if (!looksSo.test(text)) return false;
  if (verdicts.size >= KEPT_VERDICTS) verdicts.clear();
  return verdicts.getOrInsertComputed(digest(text), () => hasShapeOfPipeline(text));
}

function hasShapeOfPipeline(text: string): boolean {
  const document = parseDocument(text, { schema: 'failsafe' });
  const { contents, errors } = document;
  if (isSeq(contents)) return false;
  // A mistake in the syntax may hide any part of the shape.
  const isGarbled = errors.some(({ code }) => code !== 'MULTIPLE_DOCS');
  if (isGarbled && /^(source:\s*([[{#]|$)|sinks:)|[{},]\s*"?sinks"?\s*:/m.test(text)) return true;
  if (!isMap(contents)) return false;
  const [source, sinks] = ['source', 'sinks'].map((key) => contents.get(key));
  const holdsMaps = (node: unknown): boolean => valuesOf(node).some(isMap);
  const [settings, second] = isMap(source) ? valuesOf(source) : [];
  const isLocated = isMap(settings) && !second && ['path', 'url', 'topic', 'queue'].some((key) => settings.has(key));
  const isBare = contents.has('source') && !source && contents.items.length <= 2;
  if (isBare || holdsMaps(sinks)) return true;
  const keys = contents.items.map(({ key }) => String(key));
  if (!isMap(source) || keys.some((key) => key !== 'sink' && !topLevelKeys().includes(key))) return false;
  return isLocated || ['sink', 'sinks', 'aggregates', 'steps', 'plugins'].some((key) => keys.includes(key));
}

function valuesOf(node: unknown): unknown[] {
  return isMap(node) ? node.items.map(({ value }) => value) : isSeq(node) ? node.items : [];
}

export function nameIn(file: PipelineFile): string {
  try {
    return readHead(new YamlFile(file.name, file.text)).name;
  } catch {
    return /^name: *["']?([^\s"']+)/m.exec(file.text)?.[1] ?? nameOf(file.name);
  }
}

export async function findPipeline(catalog: Catalog, name: string): Promise<PipelineFile> {
  const all = await listPipelines(catalog);
  const [first, second] = all.filter(({ pipeline }) => pipeline === name);
  if (second)
    throw new Fault('pipeline', `Both ${first?.file.name} and ${second.file.name} are named "${name}". Rename one.`);
  if (first) return first.file;
  if (catalog.only) return findPipeline({ root: catalog.root }, name);
  const names = all.map(({ pipeline }) => pipeline);
  throw new Fault('pipeline', `This worker has no pipeline "${name}".${suggest(name, names)}`);
}
