import { existsSync, realpathSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { isFields } from '../../core/records.ts';
import { digest } from '../digest.ts';
import type { PipelineFile } from '../pipeline/catalog.ts';
import { nameIn } from '../pipeline/catalog.ts';
import { YamlFile } from '../pipeline/yaml-file.ts';

/** Where a pipeline file was seen, with what it can be known by elsewhere. It holds no setting, which may be a secret. */
export interface Location {
  name: string;
  path: string;
  host: string;
  /** With the time of the file's birth, since a number is soon used again. A move keeps both. */
  inode: string;
  /** Hashes of its settings but for the name and the tests, of its `source` as it is written, and of where its sinks write. */
  text: string;
  source: string;
  sinks: string;
  /** The source's path is relative, so the same text reads another feed in another folder. */
  local: boolean;
  /** The `owner` setting, with its placeholders. */
  owner: string | undefined;
  /** That of the worker which served it by name. */
  taskQueue: string | undefined;
}

export function pathOf({ directory, name }: PipelineFile): string {
  return join(directory, basename(name));
}

export function locate(file: PipelineFile, taskQueue?: string): Location {
  const path = pathOf(file);
  const { ino, birthtimeNs } = statSync(path, { bigint: true });
  const { name: _, tests: __, ...settings } = settingsOf(file);
  const { source = null, sinks = null, owner } = settings;
  const placed = (key: string, value: unknown): unknown =>
    key === 'path' && typeof value === 'string' && !value.includes('://') ? resolve(file.directory, value) : value;
  const written = JSON.stringify(source);
  return {
    ...{ name: nameIn(file), path, host: hostname(), inode: `${ino} ${birthtimeNs}`, taskQueue },
    ...{
      text: digest(JSON.stringify(settings)),
      sinks: digest(JSON.stringify(sinks, placed)),
      source: digest(written),
      local: /"path":"(?!\/|\w+:\/\/)/.test(written),
    },
    owner: typeof owner === 'string' ? owner : undefined,
  };
}

/** A file with a mistake in it still has its runs. */
function settingsOf({ name, text }: PipelineFile): Record<string, unknown> {
  try {
    const { value } = new YamlFile(name, text);
    return isFields(value) ? value : {};
  } catch {
    return {};
  }
}

/** A link to a folder leads to the same pipeline. A link to a file does not, since its relative paths differ. */
export function isSamePath(a: string, b: string): boolean {
  const real = (path: string): string => realpathSync(dirname(path));
  return a === b || (basename(a) === basename(b) && existsSync(a) && existsSync(b) && real(a) === real(b));
}

/** Whether the file that was seen there is still there. Of another machine's, that cannot be told. */
export function whereabouts({ path, host }: Location): 'here' | 'gone' | 'elsewhere' {
  return existsSync(path) ? 'here' : host === hostname() ? 'gone' : 'elsewhere';
}

export function readsSameFeed(a: Location, b: Location): boolean {
  return a.source === b.source && (!a.local || dirname(a.path) === dirname(b.path));
}
