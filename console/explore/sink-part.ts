// Cuts a pipeline down to what Explore needs, so that it works where the feed's key is not at hand.

import { resolve } from 'node:path';
import { type Fields, isFields } from '../../core/records.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { placeholdersOf, readHead } from '../../engine/pipeline/definition.ts';
import { fromFolder, PipelineText } from '../../engine/pipeline/pipeline-text.ts';
import { type Path, valueAt, YamlFile } from '../../engine/pipeline/yaml-file.ts';
import type { Params } from '../runs/api.ts';

export interface SinkPart {
  /** The names of all its search sinks. */
  sinks: string[];
  sink: string;
  /** The names of its parameters. */
  params: string[];
  /** A pipeline of that sink and the charts. */
  file: PipelineFile;
}

const ENGINES = ['solr', 'opensearch'];
const source = { file: { path: '.' } };

/** Undefined if it has no search sink. */
export function sinkPartOf(file: PipelineFile, wanted: string | undefined): SinkPart | undefined {
  const { name, properties, params, charts, sinks: all } = new YamlFile(file.name, file.text).value as Fields;
  const found = Object.entries(isFields(all) ? all : {}).flatMap(([sink, settings]) => {
    const engine = isFields(settings) && ENGINES.find((one) => one in settings);
    return engine ? [{ sink, settings: { [engine]: settings[engine] } }] : [];
  });
  const chosen = found.find(({ sink }) => sink === wanted) ?? found[0];
  if (!chosen) return undefined;
  const text = JSON.stringify({ name, properties, params, charts, source, sinks: { [chosen.sink]: chosen.settings } });
  return {
    sinks: found.map(({ sink }) => sink),
    sink: chosen.sink,
    params: Object.keys(isFields(params) ? params : {}),
    file: { ...file, text },
  };
}

/** By the field that it fills, a pipeline of each embed step that the sink's records pass, included ones too. */
export function embedPartsOf(file: PipelineFile, sink: string, given: Params): Map<string, PipelineFile> {
  const own = new YamlFile(file.name, file.text);
  const head = readHead(own);
  const placeholders = placeholdersOf(own, head, file.directory, given, true);
  const fill = (text: string): string => placeholders.fill(text);
  const whole = new PipelineText(own, { directory: file.directory, fill, pinned: undefined });
  const lists: Path[] = [['steps'], ['sinks', sink, 'steps']];
  const parts = new Map<string, PipelineFile>();
  for (const list of lists) {
    for (const [at, step] of [valueAt(whole.value, list)].flat().entries()) {
      if (!isFields(step) || !isFields(step.embed)) continue;
      // An included step's paths start from its own file.
      const directory = resolve(file.directory, whole.folderOf([...list, at]));
      const properties = head.properties && fromFolder(resolve(file.directory), fill(head.properties));
      const { name, params } = own.value as Fields;
      const part = { name, properties, params, source, steps: [step], sinks: { none: { log: {} } } };
      parts.set(fill(String(step.embed.into)), { ...file, directory, text: JSON.stringify(part) });
    }
  }
  return parts;
}
