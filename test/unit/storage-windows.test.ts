// The disk's code for Windows, with Windows' refusals injected into this system's calls.

import * as fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { keyName, windowsName } from '../../connectors/storage/windows.ts';
import { schemeOf } from '../../core/url.ts';
import { folder } from '../support/cli.ts';

const { REFUSED } = vi.hoisted(() => ({ REFUSED: /[<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)/i }));

vi.mock('node:fs/promises', async (original) => {
  const real = await original();
  const refusal = (code, path) => Object.assign(new Error(`${code}: ${path}`), { code });
  const named = (path) => {
    if (path.split('/').some((name) => REFUSED.test(name))) throw refusal('ENOENT', path);
    return path;
  };
  const tried = new Set();
  return {
    ...real,
    mkdir: async (path, options) => real.mkdir(named(path), options),
    async open(path, flags) {
      if (flags === 'r' && (await real.stat(path)).isDirectory()) throw refusal('EPERM', path);
      return real.open(named(path), flags);
    },
    async rename(from, to) {
      const isFirstTry = !tried.has(from);
      tried.add(from);
      if (isFirstTry) throw refusal('EPERM', to);
      return real.rename(from, named(to));
    },
  };
});

const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
const { DiskStorage } = await import('../../connectors/storage/disk.ts');
platform.mockRestore();
const { storageContract } = await import('../support/storage-contract.ts');

describe('a folder on Windows', () => storageContract(() => new DiskStorage(folder()), 20));

test('every name has one that Windows takes, and comes back from it', async () => {
  const unit = fc.constantFrom('aux', 'CON', 'nul', 'Prn', 'com1', 'LPT2', '.', ' ', '<', '>', '|', 'k=', '%3A', '%25');
  await fc.assert(
    fc.property(fc.string({ unit, minLength: 1, maxLength: 4 }), (name) => {
      fc.pre(!/^\.\.?$/.test(name));
      expect(windowsName(name)).not.toMatch(REFUSED);
      expect(keyName(windowsName(name))).toBe(name);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.each(['C:\\data', 'C:/data', 'c://data', '\\\\server\\share'])('%s is no URL', (path) =>
  expect(schemeOf(path)).toBeUndefined(),
);
