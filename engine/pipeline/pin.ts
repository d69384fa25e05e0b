import { basename, dirname, resolve } from 'node:path';
import type { Registry } from '../../core/connector.ts';
import { loadDocument, saveDocument } from '../../core/documents.ts';
import { Fault } from '../../core/faults.ts';
import type { Run } from '../../core/run.ts';
import type { SourceFile } from '../../core/source.ts';
import { readAll, type Storage } from '../../core/storage.ts';
import { digest } from '../digest.ts';
import { runFolder } from '../store-layout.ts';
import { type Assets, assetsOnDisk, contentOf } from './assets.ts';
import type { PipelineFile } from './catalog.ts';
import { type Asset, type Definition, define } from './definition.ts';
import { YamlFile } from './yaml-file.ts';

/** A pipeline as it was when a run began: its text, with placeholders unfilled, and its assets in the file's order. */
interface Pinned {
  /** From the worker's folder. */
  name: string;
  text: string;
  /** The hash of each plug-in's code. */
  plugins?: string[];
  /** The text of each included file. */
  includes?: string[];
  /** A table from a server has `files` in place of a hash. */
  assets: { hash?: string; size?: number; files?: SourceFile[] }[];
}

const pinFolder = (runId: string): string => `${runFolder(runId)}/pinned`;
const pinKey = ({ id, pin }: Pick<Run, 'id' | 'pin'>): string => `${pinFolder(id)}/${pin}.json`;

/** A run's history keeps this and not the text, which may hold secrets. Comments and layout have no part in it. */
export function graphHash({ name, text }: PipelineFile, given: Run['params']): string {
  const { source, steps, sinks, aggregates, params } = Object(new YamlFile(name, text).value);
  return digest(JSON.stringify([source, steps, sinks, aggregates, { ...params, ...given }]));
}

/** The pipeline file as an open run has it. */
export async function pinnedText(store: Storage, run: Run): Promise<string> {
  return (await loadDocument<Pinned>(store, pinKey(run))).text;
}

export interface Snapshot {
  /** Tables on servers have no part in it. */
  hash: string;
  save(store: Storage, runId: string, fetch: (table: Asset, folder: string) => Promise<SourceFile[]>): Promise<void>;
}

export async function snapshot(file: PipelineFile, definition: Definition): Promise<Snapshot> {
  const onDisk = assetsOnDisk(definition);
  const contents = await Promise.all(definition.assets.map((asset) => contentOf(onDisk, asset)));
  const assets = contents.map((content) => content && { hash: digest(content), size: content.length });
  const plugins = definition.plugins.map(({ code }) => digest(code));
  const includes = definition.file.included;
  const hash = digest(JSON.stringify([file.text, assets, ...plugins, ...includes]));
  return {
    hash,
    async save(store, runId, fetch) {
      const folder = pinFolder(runId);
      const keep = async (asset: Asset, at: number): Promise<Pinned['assets'][number]> => {
        const [content, local] = [contents[at], assets[at]];
        if (!content || !local) return { files: await fetch(asset, folder) };
        await store.write(`${folder}/${local.hash}`, content);
        return local;
      };
      for (const [at, { code }] of definition.plugins.entries())
        await store.write(`${folder}/${plugins[at]}`, Buffer.from(code));
      const pinned: Pinned = {
        name: file.name,
        text: file.text,
        plugins,
        includes,
        assets: await Promise.all(definition.assets.map(keep)),
      };
      // A superseded attempt must not put another version of a table in place.
      await saveDocument(store, pinKey({ id: runId, pin: hash }), pinned, { exclusive: true });
    },
  };
}

/** The pin is a run's first file and its last, so while it is there the store has not been emptied. */
export async function assertPinned(run: Run, store: Storage): Promise<void> {
  if (await store.stat(pinKey(run))) return;
  const causes = 'Either the store was emptied, or this worker has another than the one that began the run';
  throw new Fault(
    'permanent',
    `This run's files are not in the store at ${store.url}. ${causes}: give all workers the same PENSTOCK_STORE.`,
  );
}

/** The pinned pipeline, with this worker's environment and properties in its placeholders. */
export async function unpin(
  run: Run,
  { store, registry, root }: { store: Storage; registry: Registry; root: string },
): Promise<{ definition: Definition; assets: Assets }> {
  const folder = pinFolder(run.id);
  await assertPinned(run, store);
  const pinned = await loadDocument<Pinned>(store, pinKey(run));
  const text = async (key: string): Promise<string> => (await readAll(store.read(key))).toString();
  const pinnedPlugins = await Promise.all((pinned.plugins ?? []).map((hash) => text(`${folder}/${hash}`)));
  const definition = await define(
    { ...pinned, pinnedPlugins, directory: resolve(root, dirname(pinned.name)) },
    run.params,
    registry,
  );
  const stored = (path: string): { key: string; size: number } => {
    const { hash, size = 0 } = pinned.assets[definition.assets.findIndex((asset) => asset.path === path)] ?? {};
    return { key: `${folder}/${hash}`, size };
  };
  const assets: Assets = {
    module: (path) => text(stored(path).key),
    table: async (asset) =>
      pinned.assets[definition.assets.indexOf(asset)]?.files ?? [
        { in: 'store', name: basename(asset.path), named: true, ...stored(asset.path) },
      ],
  };
  return { definition, assets };
}
