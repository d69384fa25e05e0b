import type { Registry } from '../../core/connector.ts';
import { assetsOnDisk } from './assets.ts';
import type { PipelineFile } from './catalog.ts';
import { define } from './definition.ts';
import { Pipeline } from './pipeline.ts';

/** The pipeline as its file stands now, outside any run. It has no store. */
export async function openFile(
  file: PipelineFile,
  params: Record<string, string>,
  registry: Registry,
): Promise<Pipeline> {
  const definition = await define(file, params, registry);
  const disk = await registry.storage('/');
  const startedAt = new Date().toISOString();
  return Pipeline.open(definition, {
    places: { disk, store: disk },
    assets: assetsOnDisk(definition),
    startedAt,
  });
}
