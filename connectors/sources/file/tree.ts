import { statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { Fault } from '../../../core/faults.ts';
import type { SourceFile } from '../../../core/source.ts';
import type { Storage } from '../../../core/storage.ts';
import { DiskStorage } from '../../storage/disk.ts';
import { withSlashes } from '../../storage/real-path.ts';
import type { RemoteStorage } from '../../storage/remote.ts';
import { walkRemote } from './remote-walk.ts';
import { NOT_A_FILE, walk } from './walk.ts';

/** This machine's disk or a server, by the keys of its storage. */
export interface Tree {
  in: 'disk' | 'remote';
  storage: Storage;
  keepsEmptyFolders: boolean;
  /** The key of a path that starts at `folder`, unless it is absolute. */
  resolve(folder: string, path: string): string;
  /** A path or a URL, with no credentials. */
  show(key: string): string;
  isFolder(key: string): Promise<boolean>;
  /** `isLeftOut` is given real paths, or URLs. */
  walk(base: string, pattern: string, isLeftOut: (location: string) => boolean): Promise<SourceFile[]>;
}

export const disk: Tree = {
  in: 'disk',
  storage: new DiskStorage('/'),
  keepsEmptyFolders: true,
  resolve: (folder, path) => withSlashes(resolve(folder, path)),
  show: (key) => key,
  async isFolder(key) {
    const found = statSync(key, { throwIfNoEntry: false });
    if (!found || found.isDirectory() || found.isFile()) return found?.isDirectory() ?? false;
    throw new Fault('permanent', `${key} cannot be read: ${NOT_A_FILE}.`);
  },
  walk: async (base, pattern, isLeftOut) => walk(base, pattern, (path) => isLeftOut(withSlashes(path))),
};

/** `storage` is the server's root. */
export function remoteTree(storage: RemoteStorage): Tree {
  return {
    in: 'remote',
    storage,
    keepsEmptyFolders: storage.keepsEmptyFolders,
    resolve: (folder, path) => posix.resolve('/', folder, path).slice(1),
    show: (key) => (key ? `${storage.url}/${key}` : storage.url),
    isFolder: async (key) => (await storage.realFolder(key)) !== undefined,
    walk: (base, pattern, isLeftOut) => walkRemote(storage, base, pattern, isLeftOut),
  };
}
