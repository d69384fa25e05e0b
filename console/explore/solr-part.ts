import type { Registry } from '../../core/connector.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { type Fields, isFields } from '../../core/records.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { type Definition, define } from '../../engine/pipeline/definition.ts';
import { YamlFile } from '../../engine/pipeline/yaml-file.ts';
import { edited } from '../builder/draft.ts';

/**
 * A pipeline cut down to its Solr sinks and its charts, so that it can be explored where the feed's key is not at
 * hand. Undefined if it has no such sink.
 */
export async function solrPartOf(file: PipelineFile, registry: Registry): Promise<Definition | undefined> {
  try {
    const { name, properties, params, charts, sinks } = new YamlFile(file.name, file.text).value as Fields;
    const solr = Object.entries(isFields(sinks) ? sinks : {}).flatMap(([sink, settings]) =>
      isFields(settings) && 'solr' in settings ? [[sink, { solr: settings.solr }]] : [],
    );
    if (solr.length === 0) return undefined;
    const part = { name, properties, params, charts, source: { file: { path: '.' } }, sinks: Object.fromEntries(solr) };
    return await define({ ...file, text: JSON.stringify(part) }, {}, registry);
  } catch (error) {
    // The whole file's message has the right line numbers.
    throw new Fault('pipeline', (await edited(file, registry)).draft.problem ?? messageOf(error));
  }
}
