import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { Fault, messageOf } from '../core/faults.ts';
import { cacheHome } from '../engine/home.ts';
import { lock } from './lock.ts';

function folderOf(packages: string[]): string {
  return join(cacheHome(), String(packages[0]).replace('=', '-'));
}

function isInstalled(packages: string[]): boolean {
  return existsSync(join(folderOf(packages), '.complete'));
}

function installer(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return ['micromamba', 'mamba', 'conda'].find((name) => folders.some((folder) => existsSync(join(folder, name))));
}

export function canInstall(packages: string[]): boolean {
  return isInstalled(packages) || installer() !== undefined;
}

/** Installs packages from conda-forge unless they are cached, and returns their folder. */
export async function install(packages: string[], say: (line: string) => void = () => {}): Promise<string> {
  const folder = folderOf(packages);
  if (isInstalled(packages)) return folder;
  await mkdir(cacheHome(), { recursive: true });
  const unlock = await lock(folder);
  try {
    if (isInstalled(packages)) return folder;
    say(`Installing ${packages.join(' and ')} from conda-forge into ${folder}`);
    await rm(folder, { recursive: true, force: true });
    const args = ['create', '--yes', '--quiet', '--prefix', folder, '--override-channels', '-c', 'conda-forge'];
    await promisify(execFile)(installer() ?? 'micromamba', [...args, ...packages], { maxBuffer: 2 ** 26 });
    await writeFile(join(folder, '.complete'), '');
    return folder;
  } catch (error) {
    throw new Fault('permanent', `Could not install ${packages.join(' and ')}: ${messageOf(error)}`);
  } finally {
    await unlock();
  }
}
