import { registry } from '../../connectors/registry.ts';
import { readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { pluginsOf } from '../../engine/pipeline/inspect.ts';
import { pipelineJsonSchema } from '../../engine/pipeline/json-schema.ts';
import { print, reserveOutput } from '../output.ts';

export default async function schema(path: string): Promise<void> {
  reserveOutput();
  const loaded = await pluginsOf(await readPipelineFile(path), registry);
  await print(`${JSON.stringify(pipelineJsonSchema(loaded.registry), null, 2)}\n`);
}
