import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { Overlay } from '../../engine/diff/overlay.ts';
import { folder } from '../support/cli.ts';
import { contents } from '../support/file-sink.ts';

const KEYS = ['a/1', 'a/2', 'a/b/1', 'ab/1', 'c'];
const key = fc.constantFrom(...KEYS);
const call = fc.oneof(
  fc.tuple(
    fc.constant('write'),
    key,
    fc.string().map((text) => Buffer.from(text)),
    fc.record({ exclusive: fc.boolean(), scratch: fc.constant(true) }),
  ),
  fc.tuple(fc.constant('move'), key, key).filter(([, from, to]) => from !== to),
  fc.tuple(fc.constant('remove'), fc.constantFrom('a', 'a/b', ...KEYS)),
);

test('an overlay reads as its base would after the same calls, and leaves that as it was', async () => {
  const property = fc.asyncProperty(fc.subarray(KEYS), fc.array(call), async (present, calls) => {
    const files = Object.fromEntries(present.map((name) => [name, name]));
    const [base, model, top] = [files, files, {}].map((own) => new DiskStorage(folder(own)));
    const overlay = new Overlay(base, top);
    for (const [name, ...args] of calls) {
      const [got, wanted] = await Promise.all(
        [overlay, model].map((one) => one[name](...args).catch(({ kind }) => kind)),
      );
      expect([got, await contents(overlay)]).toEqual([wanted, await contents(model)]);
      const numbered = async (one) => (await one.children('a')).filter(Number).sort();
      expect(await numbered(overlay)).toEqual(await numbered(model));
    }
    expect(await contents(base)).toEqual(files);
  });
  await fc.assert(property, { seed: 16, numRuns: 25 });
});
