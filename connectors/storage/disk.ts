import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { link, mkdir, open, readdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import { readBuffers } from '../../core/buffer-pool.ts';
import { asFault, codeOf, Fault } from '../../core/faults.ts';
import type { Storage, Stored, WriteOptions } from '../../core/storage.ts';
import { keyName, whileInUse, windowsName } from './windows.ts';

const IS_WINDOWS = process.platform === 'win32';
const patiently = IS_WINDOWS ? whileInUse : <T>(work: () => T | Promise<T>): T | Promise<T> => work();

// Asking for the file's size would cost more than a buffer that is too large.
const SMALL_BYTES = 16 * 1024;
/** Opens the name of a file that is still being written. */
export const UNFINISHED = '.unfinished-';

/** A folder on this machine. Reads are synchronous calls, which cost a tenth as much for small files. */
export class DiskStorage implements Storage {
  readonly url: string;

  constructor(root: string) {
    this.url = root;
  }

  async stat(key: string): Promise<Stored | undefined> {
    try {
      const found = statSync(this.path(key), { throwIfNoEntry: false });
      return found?.isFile() ? { key, size: found.size, modified: found.mtimeMs } : undefined;
    } catch (error) {
      throw asFault(error, `Cannot read ${this.path(key)}`);
    }
  }

  async *read(key: string, start = 0, end = Number.POSITIVE_INFINITY): AsyncIterable<Buffer> {
    let file: number | undefined;
    try {
      const openFile = (): number => openSync(this.path(key), 'r');
      file = IS_WINDOWS ? await whileInUse(openFile) : openFile();
      const stop = end - start <= SMALL_BYTES ? end : Math.min(end, fstatSync(file).size);
      for (let at = start; at < stop;) {
        const chunk = stop - at < readBuffers.size ? Buffer.allocUnsafe(stop - at) : readBuffers.take();
        const length = readSync(file, chunk, 0, chunk.length, at);
        if (length === 0) return;
        at += length;
        yield length === chunk.length ? chunk : chunk.subarray(0, length);
      }
    } catch (error) {
      if (codeOf(error) === 'ENOENT') throw new Fault('permanent', `${this.path(key)} is missing.`);
      throw asFault(error, `Cannot read ${this.path(key)}`);
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }

  async write(key: string, data: Uint8Array | AsyncIterable<Uint8Array>, options: WriteOptions = {}): Promise<boolean> {
    const target = this.path(key);
    const unfinished = join(dirname(target), UNFINISHED + randomUUID());
    try {
      await makeFolder(dirname(target));
      await writeFile(unfinished, data, { flush: !options.scratch });
      await patiently(() => (options.exclusive ? link : rename)(unfinished, target));
      if (!options.scratch) await syncFolder(dirname(target));
      return true;
    } catch (error) {
      if (codeOf(error) === 'EEXIST' && (error as NodeJS.ErrnoException).syscall === 'link') return false;
      throw asFault(error, `Cannot write ${target}`);
    } finally {
      await rm(unfinished, { force: true }).catch(() => undefined);
    }
  }

  async append(key: string, at: number, data: Uint8Array[]): Promise<void> {
    const target = this.path(key);
    try {
      if (at === 0) await makeFolder(dirname(target));
      const file = await patiently(() => open(target, at === 0 ? 'w' : 'r+'));
      try {
        const size = data.reduce((sum, { length }) => sum + length, 0);
        const { bytesWritten } = await file.writev(data, at);
        // A write that runs out of room half way says so only by its count.
        if (bytesWritten < size) throw new Fault('transient', `Cannot write ${target}: the disk is full.`);
        await file.datasync();
      } finally {
        await file.close();
      }
      if (at === 0) await syncFolder(dirname(target));
    } catch (error) {
      throw asFault(error, `Cannot write ${target}`);
    }
  }

  async *list(folder: string): AsyncIterable<Stored> {
    for (const name of await this.children(folder)) {
      const key = folder ? `${folder}/${name}` : name;
      const found = await this.stat(key);
      if (found) yield found;
      else yield* this.list(key);
    }
  }

  async children(folder: string): Promise<string[]> {
    try {
      const names = (await readdir(this.path(folder))).filter((name) => !name.startsWith(UNFINISHED));
      return IS_WINDOWS ? names.map(keyName) : names;
    } catch (error) {
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
      throw asFault(error, `Cannot list ${this.path(folder)}`);
    }
  }

  async move(from: string, to: string): Promise<void> {
    try {
      await makeFolder(dirname(this.path(to)));
      await patiently(() => rename(this.path(from), this.path(to)));
      await syncFolder(dirname(this.path(to)));
    } catch (error) {
      if (codeOf(error) !== 'ENOENT' || !(await this.stat(to))) throw asFault(error, `Cannot move ${this.path(from)}`);
    }
  }

  async remove(key: string): Promise<void> {
    try {
      await rm(this.path(key), { recursive: true, force: true, maxRetries: 3 });
    } catch (error) {
      throw asFault(error, `Cannot remove ${this.path(key)}`);
    }
  }

  async prune(folder: string): Promise<void> {
    try {
      await patiently(() => rmdir(this.path(folder)));
    } catch (error) {
      if (!/^(ENOENT|ENOTEMPTY|ENOTDIR|EEXIST)$/.test(codeOf(error)))
        throw asFault(error, `Cannot remove ${this.path(folder)}`);
    }
  }

  private path(key: string): string {
    // The source's files have whole paths, and tidying one again costs as much as reading a small file.
    if (this.url === '/' && isAbsolute(key)) return key;
    return join(this.url, IS_WINDOWS ? key.replace(/[^/]+/g, windowsName) : key);
  }
}

async function makeFolder(path: string): Promise<void> {
  // Windows refuses to make a drive's root, though it is there.
  if (dirname(path) === path) return;
  const first = await mkdir(path, { recursive: true });
  for (let made = path; first && made.length >= first.length; made = dirname(made)) await syncFolder(dirname(made));
}

/** A new name outlasts a power cut only once its folder is flushed. Windows cannot flush one that is open for reading. */
async function syncFolder(path: string): Promise<void> {
  if (IS_WINDOWS) return;
  const folder = await open(path, 'r');
  await folder.sync().finally(() => folder.close());
}
