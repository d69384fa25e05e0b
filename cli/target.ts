import { existsSync } from 'node:fs';
import type { Registry } from '../core/connector.ts';
import type { History } from '../engine/history.ts';
import { storeLocation } from '../engine/home.ts';
import { historyOfPipeline } from '../engine/ownership/identity.ts';
import { readPipelineFile } from '../engine/pipeline/catalog.ts';
import { type Head, readHead } from '../engine/pipeline/definition.ts';
import { YamlFile } from '../engine/pipeline/yaml-file.ts';

/** Whether a FILE-or-id argument is a file. One that only looks like it gets the error for a missing file. */
export function isFile(argument: string): boolean {
  return existsSync(argument) || /\.(ya?ml|json)$/.test(argument);
}

export async function headOf(path: string): Promise<Head> {
  return readHead(new YamlFile(path, (await readPipelineFile(path)).text));
}

export async function historyOfFile(path: string, registry: Registry): Promise<History> {
  return historyOfPipeline(await registry.storage(storeLocation()), await readPipelineFile(path));
}
