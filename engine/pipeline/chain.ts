// The pipelines that `then` leads to.
import { messageOf } from '../../core/faults.ts';
import type { IngestInput } from '../../core/protocol.ts';
import { type Catalog, findPipeline, type PipelineFile } from './catalog.ts';
import { type Head, readHead } from './definition.ts';
import { YamlFile } from './yaml-file.ts';

export interface Link {
  file: PipelineFile;
  head: Head;
}

/** Every pipeline that follows from the file, directly or not. Throws at a name that is unknown, and at a loop. */
export async function chainOf(catalog: Catalog, first: PipelineFile): Promise<Map<string, Link>> {
  const links = new Map<string, Link>();
  async function follow(file: PipelineFile, before: string[]): Promise<Head> {
    const yaml = new YamlFile(file.name, file.text);
    const head = readHead(yaml);
    const way = [...before, head.name];
    for (const [at, name] of (head.then ?? []).entries()) {
      if (way.includes(name)) {
        const loop = [...way.slice(way.indexOf(name)), name].join(' → ');
        throw yaml.fault(['then', at], `the runs would start each other for ever: ${loop}.`);
      }
      if (links.has(name)) continue;
      const next = await findPipeline(catalog, name).catch((error: unknown) => {
        throw yaml.fault(['then', at], messageOf(error));
      });
      links.set(name, { file: next, head: await follow(next, way) });
    }
    return head;
  }
  await follow(first, []);
  return links;
}

/** What a run of the file starts. Each gets those of the run's given parameters that it declares too. */
export async function nextRuns(
  catalog: Catalog,
  file: PipelineFile,
  given: Record<string, string>,
): Promise<IngestInput[]> {
  const links = await chainOf(catalog, file);
  return [...new Set(readHead(new YamlFile(file.name, file.text)).then)].map((pipeline) => {
    const declared = links.get(pipeline)?.head.params ?? {};
    return {
      pipeline,
      params: Object.fromEntries(Object.entries(given).filter(([name]) => Object.hasOwn(declared, name))),
    };
  });
}
