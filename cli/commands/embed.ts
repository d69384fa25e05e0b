import { registry } from '../../connectors/registry.ts';
import { toJson } from '../../core/json.ts';
import { readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { openFile } from '../../engine/pipeline/open.ts';
import { embedQuery } from '../../engine/query-vector.ts';
import { print } from '../output.ts';

export default async function embed(
  path: string,
  text: string,
  { param = {}, into }: { param?: Record<string, string>; into?: string },
): Promise<void> {
  const pipeline = await openFile(await readPipelineFile(path), param, registry);
  await print(`${toJson(await embedQuery(pipeline, text, into))}\n`);
}
