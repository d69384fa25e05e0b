import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/longest-first.ts';

const patient = { testTimeout: 120_000, expect: { poll: { timeout: 30_000 } } };
const real = { ...patient, globalSetup: 'test/support/start-services.ts', testTimeout: 240_000, hookTimeout: 240_000 };
const slow = { ...real, testTimeout: 600_000, hookTimeout: 600_000, fileParallelism: false };

export default defineConfig({
  test: {
    // Tests wait much, for servers and for timeouts, so it takes four files at a time to keep two cores busy.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], ...patient } },
      { test: { name: 'services', include: ['test/services/**/*.test.ts'], ...real } },
      { test: { name: 'interop', include: ['test/interop/**/*.test.ts'], ...slow, fileParallelism: true } },
      { test: { name: 'chaos', include: ['test/chaos/**/*.test.ts'], ...slow } },
      { test: { name: 'soak', include: ['test/soak/**/*.test.ts'], ...slow } },
    ],
  },
});
