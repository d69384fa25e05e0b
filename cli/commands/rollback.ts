import { registry } from '../../connectors/registry.ts';
import { asFault, Fault } from '../../core/faults.ts';
import { suggest } from '../../engine/nearest.ts';
import { readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { openFile } from '../../engine/pipeline/open.ts';
import { localServicesOf } from '../../engine/pipeline/services.ts';
import { startLocal } from '../local.ts';
import { answer, type Options } from '../output.ts';

export default async function rollback(
  path: string,
  options: Options & { param?: Record<string, string>; sink?: string },
): Promise<void> {
  const { definition, sinks, redact } = await openFile(await readPipelineFile(path), options.param ?? {}, registry);
  const able = [...sinks.keys()].filter((name) => sinks.get(name)?.rollback);
  if (able.length === 0) {
    throw new Fault(
      'pipeline',
      `${path} has nothing to roll back. Only a solr or opensearch sink with mode: rebuild keeps what it replaced.`,
    );
  }
  if (options.sink !== undefined && !able.includes(options.sink)) {
    throw new Fault(
      'pipeline',
      `${path} has no sink "${options.sink}" with mode: rebuild.${suggest(options.sink, able)}`,
    );
  }
  await startLocal(localServicesOf(definition).filter((service) => service === 'solr' || service === 'opensearch'));
  const done: Record<string, string> = {};
  const lines = (): string[] => Object.entries(done).map(([name, did]) => `sinks.${name}: ${did}`);
  for (const name of options.sink === undefined ? able : [options.sink]) {
    try {
      done[name] = redact((await sinks.get(name)?.rollback?.()) ?? '');
    } catch (error) {
      const { kind, message } = asFault(error);
      throw new Fault(kind, [`sinks.${name}: ${redact(message)}`, ...lines()].join('\n'));
    }
  }
  await answer(options, { pipeline: definition.name, sinks: done }, lines);
}
