import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import type { Connectors, Registry } from '../../core/connector.ts';
import { asFault, Fault } from '../../core/faults.ts';
import { LIMITS } from '../../core/limits.ts';
import { bundle, placed } from './bundle.ts';
import { environmentSecrets } from './environment.ts';
import { importModule } from './modules.ts';
import { connectorsOf, ROLES } from './plugin-shape.ts';
import { redactor } from './redact.ts';
import type { Choice } from './schema.ts';
import { tryLoading } from './trial-load.ts';
import type { YamlFile } from './yaml-file.ts';

export interface LoadedPlugin {
  /** As the pipeline file names it. */
  name: string;
  /** One module, which is pinned with a run. */
  code: string;
  adds: Connectors;
}

interface Request {
  file: YamlFile;
  directory: string;
  names: string[];
  /** The code of each, if it is pinned. */
  pinned?: string[] | undefined;
}

/** Runs the plug-ins' modules, and gives a registry that has their connectors too. */
export async function loadPlugins(
  { file, directory, names, pinned }: Request,
  builtIn: Registry,
): Promise<{ registry: Registry; plugins: LoadedPlugin[] }> {
  const plugins: LoadedPlugin[] = [];
  let registry = builtIn;
  for (const [at, name] of names.entries()) {
    let code = '';
    try {
      if (names.indexOf(name) < at) throw new Error(`${name} is listed twice.`);
      code = pinned?.[at] ?? (await bundlePlugin(name, resolve(directory)));
      const [module, limitMs] = [placed(code, directory), LIMITS.pluginLoadMs];
      if (isMainThread) await tryLoading(name, module, limitMs);
      const adds = connectorsOf(name, await importModule(name, module, limitMs));
      refuseClashes(name, adds, registry, plugins);
      plugins.push({ name, code, adds });
      registry = withConnectors(registry, builtIn.adopt?.(adds) ?? adds);
    } catch (error) {
      const problem = redactor(environmentSecrets(code))(asFault(error).message);
      throw new Fault('pipeline', file.fault(['plugins', at], problem).message);
    }
  }
  return { registry, plugins };
}

/** Whether a step of the file is one that a plug-in adds, which may drop or split any record. */
export function isPluginStep(plugins: LoadedPlugin[], step: Choice): boolean {
  return plugins.some(({ adds }) => Object.keys(step).some((kind) => Object.hasOwn(adds.steps, kind)));
}

async function bundlePlugin(name: string, directory: string): Promise<string> {
  const path = resolve(directory, name);
  const isPath = name.startsWith('.') || isAbsolute(name);
  if (existsSync(path) && (isPath || /\.[cm]?[jt]s$/.test(name))) return bundle(path, directory);
  if (isPath) throw new Error(`there is no file ${path}.`);
  return bundle(name, directory).catch((error: { errors?: { text: string }[] }) => {
    if (error.errors?.[0]?.text !== `Could not resolve ${JSON.stringify(name)}`) throw error;
    throw new Error(`there is no package ${name} for ${directory}. Install it there, or begin a file's path with ./`);
  });
}

function refuseClashes(name: string, adds: Connectors, registry: Registry, earlier: LoadedPlugin[]): void {
  for (const role of ROLES) {
    const kind = Object.keys(adds[role]).find((one) => Object.hasOwn(registry[role], one));
    if (kind === undefined) continue;
    const other = earlier.find((plugin) => Object.hasOwn(plugin.adds[role], kind))?.name ?? 'Penstock';
    throw new Error(`${name} adds ${role}.${kind}, which ${other} has already. Export it under another name.`);
  }
}

function withConnectors(registry: Registry, adds: Connectors): Registry {
  return { ...registry, ...Object.fromEntries(ROLES.map((role) => [role, { ...registry[role], ...adds[role] }])) };
}
