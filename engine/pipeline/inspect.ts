// What a worker and the console ask about each of their pipelines. One pipeline's plug-in must not hang or end them.
import type { Registry, ServiceName } from '../../core/connector.ts';
import { messageOf } from '../../core/faults.ts';
import { LIMITS } from '../../core/limits.ts';
import { inPackage } from '../installation.ts';
import type { PipelineFile } from './catalog.ts';
import { type Definition, define, readHead } from './definition.ts';
import { environmentSecrets } from './environment.ts';
import { type JsonSchema, pipelineJsonSchema } from './json-schema.ts';
import { loadPlugins } from './plugins.ts';
import { redactor } from './redact.ts';
import { localServicesOf } from './services.ts';
import { YamlFile } from './yaml-file.ts';

export interface Inspection {
  /** Why a run would fail at its start. */
  problem?: string;
  /** What would be wrong even where its variables and its properties file are at hand. */
  mistake?: string | undefined;
  services: ServiceName[];
  /** Set if its plug-ins have loaded. */
  schema?: JsonSchema;
}

// The console asks every few seconds.
const FRESH_MS = 3000;
const KEPT = 200;
/** Time for the thread to start, and for a plug-in that only waits to be named. */
const GRACE_MS = 10_000;

const known = new Map<string, { answer: Promise<Inspection>; due: number }>();

/** For a file with plug-ins, the answer may be from before their last edit. The next is then not. */
export function inspect(file: PipelineFile, registry: Registry): Promise<Inspection> {
  if (!hasPlugins(file)) return inspectHere(file, registry);
  const key = JSON.stringify(file);
  const last = known.get(key);
  if (last && Date.now() < last.due) return last.answer;
  const answer = inspectApart(file);
  if (known.size >= KEPT) known.clear();
  known.set(key, { answer: last?.answer ?? answer, due: Number.POSITIVE_INFINITY });
  void answer.then(() => known.set(key, { answer, due: Date.now() + FRESH_MS }));
  return last?.answer ?? answer;
}

function hasPlugins({ name, text }: PipelineFile): boolean {
  try {
    return text.includes('plugins') && Boolean(readHead(new YamlFile(name, text)).plugins?.length);
  } catch {
    return false;
  }
}

export async function inspectHere(source: PipelineFile, builtIn: Registry): Promise<Inspection> {
  let schema: JsonSchema | undefined;
  try {
    const { registry, plugins } = await pluginsOf(source, builtIn);
    if (plugins.length > 0) schema = pipelineJsonSchema(registry);
    const pinnedPlugins = plugins.map(({ code }) => code);
    const defined = (offline: boolean): Promise<Definition> =>
      define({ ...source, pinnedPlugins }, {}, builtIn, { offline });
    try {
      return { services: localServicesOf(await defined(false)), schema };
    } catch (error) {
      return {
        problem: messageOf(error),
        mistake: await defined(true).then(() => undefined, messageOf),
        services: [],
        schema,
      };
    }
  } catch (error) {
    return { problem: messageOf(error), mistake: messageOf(error), services: [], schema };
  }
}

/** They load even if the rest of the file has mistakes, or lacks its secrets. */
export function pluginsOf({ name, text, directory }: PipelineFile, builtIn: Registry): ReturnType<typeof loadPlugins> {
  const file = new YamlFile(name, text);
  return loadPlugins({ file, directory, names: readHead(file).plugins ?? [] }, builtIn);
}

async function inspectApart(file: PipelineFile): Promise<Inspection> {
  const { Piscina } = await import('piscina');
  const filename = inPackage('dist/workers/launch.cjs');
  const pool = new Piscina({
    filename,
    name: 'inspect',
    minThreads: 0,
    maxThreads: 1,
    atomics: 'disabled',
    workerData: { quietStdout: true },
  });
  const signal = AbortSignal.timeout(LIMITS.pluginLoadMs + GRACE_MS);
  try {
    return await pool.run(file, { signal });
  } catch (error) {
    const why = signal.aborted
      ? `did not load within ${LIMITS.pluginLoadMs / 1000}s`
      : `ended its thread: ${redactor(environmentSecrets())(messageOf(error))}`;
    const problem = `${file.name}: one of its plugins ${why}.`;
    return { problem, mistake: problem, services: [] };
  } finally {
    void pool.destroy().catch(() => undefined);
  }
}
