import { basename, join } from 'node:path';
import picomatch from 'picomatch';
import type { Context } from '../../../core/connector.ts';
import { asFault, Fault } from '../../../core/faults.ts';
import { refuseTableLog } from '../../../core/lake-tables.ts';
import type { SourceFile } from '../../../core/source.ts';
import type { Stored } from '../../../core/storage.ts';
import { Marker } from './marker.ts';
import { ownOutput, realLocation } from './own-output.ts';
import { tableLogs } from './table-logs.ts';
import type { Tree } from './tree.ts';

/** Where files go once they are published. */
export interface ArchivePath {
  /** It starts at the source's folder, unless it is absolute. */
  path: string;
  /** What comes before its first placeholder, if it has one. Other runs' archives begin with that too. */
  stem: string | undefined;
}

interface FolderSettings {
  /** Within the tree, where a relative one starts at `start`. */
  path: string;
  start: string;
  entries?: string | undefined;
  done?: string | undefined;
  archive?: ArchivePath | undefined;
}

/** The files that the source's `path` stands for. */
export class Folder {
  readonly tree: Tree;
  readonly entries: string | undefined;
  readonly marker: Marker | undefined;
  readonly archive: ArchivePath | undefined;
  /** The whole path or URL, for messages. */
  readonly shown: string;
  /** The path's fixed part as the pipeline gives it, which stays the same when the pipeline is moved. */
  readonly name: string;
  private readonly key: string;
  /** The path as a glob: its fixed part, and the rest. */
  private readonly base: string;
  private readonly pattern: string;
  private readonly outputs: Context['outputs'];

  constructor(tree: Tree, { path, start, entries, done, archive }: FolderSettings, outputs: Context['outputs']) {
    const scanned = picomatch.scan(path);
    this.tree = tree;
    this.entries = entries;
    this.marker = done === undefined ? undefined : new Marker(done, tree);
    this.archive = archive;
    this.key = tree.resolve(start, path);
    this.shown = tree.show(this.key);
    this.base = tree.resolve(start, scanned.base);
    this.name = tree.in === 'disk' ? join(scanned.base, '.', '/') : tree.show(this.base);
    this.pattern = scanned.glob;
    this.outputs = outputs;
  }

  /**
   * What is there now, named from the path's fixed part down. Hidden files are left out unless it names them.
   * A Delta Lake or Iceberg table is refused here, since a watch would reject its log and go on to its files.
   */
  async list(): Promise<SourceFile[]> {
    const { tree, key } = this;
    const found = this.mayBeLiteral ? await this.asFile() : undefined;
    if (found) return [{ ...found, in: tree.in, name: basename(key), named: true, alone: true }];
    const [base, pattern] = (await this.isFolder()) ? [key, '**'] : [this.base, this.pattern];
    if (!pattern) return [];
    const [isOutput, isArchive] = [ownOutput(tree.show(base), pattern, this.outputs()), this.archiveMatcher(base)];
    const matching = await tree.walk(base, pattern, (location) => isOutput(location) || isArchive(location));
    // A glob that spells out an extension asks for these very files.
    const [spellsOne, spellsExcel] = [/\.\w+$/.test(pattern), /[.{,(|]xls[^/.]*$/i.test(pattern)];
    const isNamed = ({ name }: SourceFile): boolean => spellsOne || (spellsExcel && /\.xls\w?$/i.test(name));
    const files = inNaturalOrder(matching).map((file) => (isNamed(file) ? { ...file, named: true } : file));
    for (const { name } of [...files, ...(await tableLogs(tree, base, files))]) refuseTableLog(name);
    return this.marker?.without(files) ?? files;
  }

  /** The same, but a path that is no folder has to match something. */
  async listSome(): Promise<SourceFile[]> {
    const files = await this.list();
    if (files.length > 0 || (await this.isFolder())) return files;
    throw this.wrongPath(`No file matches ${this.shown}`);
  }

  /** Files may be still to come, but the folder that they come to has to be there. */
  async assertThere(): Promise<void> {
    const { tree } = this;
    if (!tree.keepsEmptyFolders) return;
    const folder = await this.top();
    if (!(await tree.isFolder(folder))) throw this.wrongPath(`There is no folder ${tree.show(folder)}`);
  }

  /** The key of the folder from which the files are named. */
  async top(): Promise<string> {
    const { tree, key, pattern } = this;
    if (await this.isFolder()) return key;
    const isFile = (!pattern && /\.\w+$/.test(key)) || (this.mayBeLiteral && (await tree.storage.stat(key)));
    return isFile ? tree.resolve(key, '..') : this.base;
  }

  /** The key of the archive of the files in `top`. */
  archiveIn(top: string): string | undefined {
    const { tree, archive } = this;
    const key = archive && tree.resolve(top, archive.path);
    if (key === undefined || this.real(key) !== this.real(top)) return key;
    throw new Fault('pipeline', 'source.file.archive is the folder that the files lie in. Name another, such as done.');
  }

  /** A name may have the signs of a glob in it. Some servers refuse to be asked for one with a wildcard. */
  private get mayBeLiteral(): boolean {
    return this.tree.in === 'disk' || !/[*?]/.test(this.pattern);
  }

  /** S3 refuses to say that `out` is no object where a user may list only `out/`. */
  private async asFile(): Promise<Stored | undefined> {
    try {
      return await this.tree.storage.stat(this.key);
    } catch (error) {
      if (asFault(error).kind === 'permanent' && (await this.isFolder().catch(() => false))) return undefined;
      throw error;
    }
  }

  private async isFolder(): Promise<boolean> {
    return this.mayBeLiteral && this.tree.isFolder(this.key);
  }

  private real(key: string): string {
    return realLocation(this.tree.show(key));
  }

  private archiveMatcher(top: string): (location: string) => boolean {
    const key = this.archiveIn(top);
    if (key === undefined) return () => false;
    const [real, stem] = [this.real(key), this.archive?.stem];
    // With a name after it, the stem keeps a slash at its end.
    const start = stem && this.real(this.tree.resolve(top, `${stem}_`)).slice(0, -1);
    const isShared = start && !`${this.real(top)}/`.startsWith(start);
    return (location) => location === real || (!!isShared && location.startsWith(start));
  }

  private wrongPath(problem: string): Fault {
    const home = this.shown.startsWith('sftp:') ? " A path in the user's home starts with /~/." : '';
    return new Fault('permanent', `${problem}. Check source.file.path, and that this worker can see it.${home}`);
  }
}

/** `part-2` comes before `part-10`, whatever the machine's locale. */
function inNaturalOrder(files: SourceFile[]): SourceFile[] {
  const keyOf = (name: string): string => `${name.replace(/\d+/g, (n) => n.padStart(20, '0'))}\0${name}`;
  const keyed = files.map((file) => ({ file, key: keyOf(file.name) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ file }) => file);
}
