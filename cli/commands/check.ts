import { registry } from '../../connectors/registry.ts';
import { check as checkPipeline } from '../../engine/check.ts';
import { readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { chainOf } from '../../engine/pipeline/chain.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { openFile } from '../../engine/pipeline/open.ts';
import { localServicesOf } from '../../engine/pipeline/services.ts';
import { startLocal } from '../local.ts';
import { answer, type Options } from '../output.ts';

export default async function check(
  path: string,
  options: Options & { param?: Record<string, string> },
): Promise<number> {
  const file = await readPipelineFile(path);
  await chainOf({ root: file.directory }, file);
  const params = options.param ?? {};
  await startLocal(localServicesOf(await define(file, params, registry)));
  const pipeline = await openFile(file, params, registry);
  const findings = await checkPipeline(pipeline);
  const ok = findings.every((finding) => finding.ok);
  await answer(options, { pipeline: pipeline.definition.name, ok, findings }, () => [
    `ok      ${path}`,
    ...findings.flatMap(({ part, ok, lines }) => [
      `${ok ? 'ok     ' : 'FAILED '} ${part}`,
      ...lines.map((line) => `          ${line}`),
    ]),
  ]);
  return ok ? 0 : 1;
}
