import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';

export type Shape = 'usual' | 'other';

export interface Size {
  count: number;
  shape: Shape;
}

export const REPOSITORY = join(import.meta.dirname, '..', '..');
export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'penstock', 'bench');

const GENERATORS = [
  'bench/data/*.ts',
  'examples/{random,text-file}.ts',
  'examples/*/{generate,product,words,loan,states}.ts',
  'examples/shop/tables.sql',
];
export const EDITION = globSync(GENERATORS, { cwd: REPOSITORY, absolute: true })
  .sort()
  .reduce((hash, file) => hash.update(readFileSync(file)), createHash('sha256'))
  .digest('hex')
  .slice(0, 12);

const DATA = join(CACHE, 'data', EDITION);

/** The path of a generated file or folder, which is written unless these same generators have written it before. */
export async function cached(name: string, size: Size, write: (path: string) => Promise<void>): Promise<string> {
  const path = join(DATA, `${size.shape}-${size.count}-${name}`);
  if (existsSync(path)) return path;
  console.error(`Generating ${path}`);
  await mkdir(DATA, { recursive: true });
  for (const edition of await readdir(join(DATA, '..'))) {
    if (edition !== EDITION) await rm(join(DATA, '..', edition), { recursive: true });
  }
  await write(`${path}.new`);
  await rename(`${path}.new`, path);
  return path;
}
