// Glob libraries pass in silence over what they cannot name, follow or enter, and a feed must not lose a file so.
import { type Dirent, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import picomatch from 'picomatch';
import { asFault, codeOf } from '../../../core/faults.ts';
import type { SourceFile } from '../../../core/source.ts';

/** With `s`, a wildcard matches a line end in a name too. */
export const matcher = (pattern: string): ((name: string) => boolean) => picomatch(pattern, { flags: 's' });

export const NOT_A_FILE = 'it is a pipe or a device, which cannot be read again after a crash. Save it to a file first';
export const NOT_UTF8 = 'its name is not UTF-8. Rename it';
export const BROKEN_LINK = 'it is a link to something that is not there. Mend or remove the link';

/** The files below `base` that match, and with a `problem` what should be one. `isLeftOut` is given real paths. */
export function walk(base: string, pattern: string, isLeftOut: (path: string) => boolean): SourceFile[] {
  const [matches, mayHold] = [matcher(pattern), folderMatcher(pattern)];
  const files: SourceFile[] = [];
  const unreadable = (name: string, problem: string, named?: true): void => {
    files.push({ in: 'disk', key: join(base, name), name, size: 0, modified: 0, problem, named });
  };

  function enter(folder: string, above: string[]): void {
    let [real, entries]: [string, Dirent[]] = ['', []];
    try {
      real = realpathSync.native(join(base, folder));
      if (!above.includes(real) && !isLeftOut(real)) entries = readdirSync(real, { withFileTypes: true });
    } catch (error) {
      const problem = problemOf(error, folder, false);
      if (problem) unreadable(folder || '.', problem, true);
    }
    const [within, keyPrefix, realPrefix] = [[...above, real], join(base, folder, sep), join(real, sep)];
    for (const entry of entries) {
      const name = folder ? `${folder}/${entry.name}` : entry.name;
      if (entry.isDirectory()) {
        if (mayHold(name)) enter(name, within);
      } else if ((matches(name) || (entry.isSymbolicLink() && mayHold(name))) && !isLeftOut(realPrefix + entry.name)) {
        examine(name, keyPrefix + entry.name, entry, within);
      }
    }
  }

  function examine(name: string, key: string, entry: Dirent, above: string[]): void {
    let found: Stats;
    try {
      found = statSync(key);
    } catch (error) {
      const problem = problemOf(error, name, entry.isSymbolicLink());
      // With no extension it may have been a folder of feeds.
      if (problem && matches(name)) unreadable(name, problem, !entry.name.includes('.') || undefined);
      return;
    }
    if (found.isDirectory()) {
      if (mayHold(name)) enter(name, above);
    } else if (entry.isSymbolicLink() && !matches(name)) return;
    else if (found.isFile()) files.push({ in: 'disk', key, name, size: found.size, modified: found.mtimeMs });
    else unreadable(name, NOT_A_FILE);
  }

  enter('', []);
  return files;
}

/** Undefined for what has merely gone since it was listed. */
function problemOf(error: unknown, name: string, isLink: boolean): string | undefined {
  const fault = asFault(error);
  if (fault.kind === 'transient') throw fault;
  if (!/^(ENOENT|ENOTDIR)$/.test(codeOf(error))) return `it cannot be opened (${codeOf(error)})`;
  if (name.includes('\uFFFD')) return NOT_UTF8;
  return isLink ? BROKEN_LINK : undefined;
}

/** Whether a folder can hold a match, judged by the pattern's parts down to its depth. */
export function folderMatcher(pattern: string): (folder: string) => boolean {
  const spansFolders = /\{[^}]*\/|\([^)]*\/|^!/.test(pattern);
  const parts = spansFolders ? ['**'] : pattern.split('/');
  const open = parts.findIndex((part) => part.includes('**'));
  const fixed = parts.slice(0, open < 0 ? -1 : open).map(matcher);
  const namesHidden = /(^|[/{,(|])\./.test(pattern.split('/').slice(fixed.length).join('/'));
  return (folder) =>
    folder.split('/').every((name, depth) => {
      if (name === 'lost+found') return false;
      return fixed[depth]?.(name) ?? (open >= 0 && (namesHidden || !name.startsWith('.')));
    });
}
