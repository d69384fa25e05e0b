import type { Registry } from '../../core/connector.ts';
import { assetsOnDisk } from './assets.ts';
import type { PipelineFile } from './catalog.ts';
import { type Definition, define } from './definition.ts';
import { refuseEndlessTimeout, refuseEndlessTotals } from './endless.ts';
import { Pipeline } from './pipeline.ts';

/** The pipeline as its file stands now, outside any run. It has no store. */
export async function openFile(
  file: PipelineFile,
  params: Record<string, string>,
  registry: Registry,
): Promise<Pipeline> {
  return openDefinition(await define(file, params, registry));
}

/**
 * Throws the mistakes in the file that would fail each run with these parameters. It needs none of the workers'
 * secrets, and says nothing of a source that only they can make.
 */
export async function assertRunnable(
  file: PipelineFile,
  params: Record<string, string>,
  registry: Registry,
): Promise<void> {
  const definition = await define(file, params, registry, { offline: true });
  const settings = { ...definition.settings, timeout: undefined, sinks: {} };
  const bare = await openDefinition({ ...definition, settings }).catch(() => undefined);
  if (bare === undefined) return;
  refuseEndlessTimeout(definition, bare.source);
  refuseEndlessTotals(definition, bare.source);
}

async function openDefinition(definition: Definition): Promise<Pipeline> {
  const disk = await definition.registry.storage('/');
  const startedAt = new Date().toISOString();
  return Pipeline.open(definition, {
    places: { disk, store: disk },
    assets: assetsOnDisk(definition),
    startedAt,
  });
}
