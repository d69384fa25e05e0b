import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formats } from '../connectors/formats/index.ts';
import { recognition } from '../connectors/formats/recognition.ts';
import { filter } from '../connectors/steps/filter.ts';
import { openStorage } from '../connectors/storage/index.ts';
import type { Registry } from '../core/connector.ts';

/** `test` of node:test or vitest. */
export type Test = (name: string, options: { timeout: number }, body: () => Promise<void>) => unknown;

/** What a case works with. It is cleared away when the case ends. */
export interface Rig {
  /** An empty folder, in which relative paths of the settings start. */
  folder: string;
  cleanUp: AsyncDisposableStack;
}

/** The built-in sources and sinks are left out, with their libraries. */
export const registry: Registry = {
  sources: {},
  formats,
  recognition,
  steps: { filter },
  sinks: {},
  storage: openStorage,
};

const TIMEOUT_MS = 120_000;

export function addCase(test: Test, name: string, body: (rig: Rig) => Promise<void>): void {
  test(name, { timeout: TIMEOUT_MS }, async () => {
    await using cleanUp = new AsyncDisposableStack();
    const { path } = cleanUp.use(await mkdtempDisposable(join(tmpdir(), 'penstock-contract-')));
    await body({ folder: path, cleanUp });
  });
}

export const numbers = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, n) => from + n);

/** Fails with what was lost, doubled or moved, where a diff of thousands of values would say little. */
export function assertSequence(got: unknown[], wanted: unknown[], when: string): void {
  const [has, wants] = [new Set(got), new Set(wanted)];
  const seen = new Set();
  const found = {
    lost: [...wants.difference(has)],
    'not expected': [...has.difference(wants)],
    doubled: got.filter((one) => seen.size === seen.add(one).size),
  };
  const some = (values: unknown[]): string =>
    values
      .slice(0, 5)
      .map((one) => String(one).slice(0, 200))
      .join(', ');
  const problems = Object.entries(found).flatMap(([what, values]) =>
    values.length > 0 ? `${values.length} ${what} (${some(values)})` : [],
  );
  const at = got.findIndex((one, place) => one !== wanted[place]);
  if (problems.length === 0 && at >= 0)
    problems.push(`out of order (${some(got.slice(at))} where ${some(wanted.slice(at))} belong)`);
  if (problems.length > 0) throw new Error(`${when}, records were wrong: ${problems.join('; ')}.`);
}
