// biome-ignore lint/style/noRestrictedImports: a thread begins here
import { registry } from '../../connectors/registry.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { openFile } from '../../engine/pipeline/open.ts';
import { embedQuery } from '../../engine/query-vector.ts';
import type { Params } from '../runs/api.ts';

/** The vector that a pipeline's one embed step gives for a text. */
export default async function embed({
  file,
  given,
  text,
}: {
  file: PipelineFile;
  given: Params;
  text: string;
}): Promise<number[]> {
  return embedQuery(await openFile(file, given, registry), text, undefined);
}
