import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';

/** A path with `/` between its parts, as keys and globs have it. Windows takes that too. */
export const withSlashes = (path: string): string => (sep === '/' ? path : path.replaceAll(sep, '/'));

/** With its links resolved and its letters' case as the disk has it, also for a folder that has not been made yet. */
export function realPath(path: string): string {
  if (existsSync(path)) return withSlashes(realpathSync.native(path));
  return withSlashes(dirname(path) === path ? path : join(realPath(dirname(path)), basename(path)));
}
