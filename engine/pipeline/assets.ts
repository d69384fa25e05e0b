import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { messageOf } from '../../core/faults.ts';
import type { SourceFile } from '../../core/source.ts';
import { readAll } from '../../core/storage.ts';
import { bundle } from './bundle.ts';
import type { Asset, Definition } from './definition.ts';
import { isRemote } from './remote-tables.ts';

/** The scripts and tables that a pipeline names. */
export interface Assets {
  /** One JavaScript module that needs no other file but native packages. */
  module(path: string): Promise<string>;
  /** Undefined for a table that is only on its server. */
  table(asset: Asset): Promise<SourceFile[] | undefined>;
}

/** The assets as they are on this machine now. */
export function assetsOnDisk({ directory, assets, file }: Definition): Assets {
  const located = (path: string, problem: string): Error =>
    file.fault(assets.find((asset) => asset.path === path)?.at ?? [], problem);

  async function find(path: string): Promise<SourceFile> {
    const key = resolve(directory, path);
    const found = await stat(key).catch(() => undefined);
    if (!found?.isFile()) throw located(path, `there is no file ${key}.`);
    return { in: 'disk', key, name: basename(path), size: found.size, named: true };
  }

  async function module(path: string): Promise<string> {
    const { key } = await find(path);
    return bundle(key, directory).catch((error: unknown) => {
      throw located(path, messageOf(error));
    });
  }

  return { module, table: async (asset) => (isRemote(asset) ? undefined : [await find(asset.path)]) };
}

export async function contentOf(assets: Assets, asset: Asset): Promise<Buffer | undefined> {
  if (asset.kind === 'module') return Buffer.from(await assets.module(asset.path));
  const [file] = (await assets.table(asset)) ?? [];
  return file && readAll(createReadStream(file.key));
}
