// What esbuild must be told about the libraries, and about code that runs from V8's cache.
import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Plugin } from 'esbuild';

/** The Kafka client does not say that its modules are free of side effects, and we use a tenth of them. */
export const leanKafka: Plugin = {
  name: 'lean-kafka',
  setup(bundler) {
    bundler.onResolve({ filter: /^\./ }, ({ importer, path }) =>
      importer.includes(join('@platformatic', 'kafka', 'dist'))
        ? { path: join(importer, '..', path), sideEffects: false }
        : undefined,
    );
    // With a `require` of its own, it would look for a package that users do not have.
    bundler.onLoad({ filter: /@platformatic.*murmur2\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8')).replace('const require = createRequire(import.meta.url);', ''),
    }));
  },
};

/** Tells `workers/code-cache.ts` of each part that is loaded late, and leaves to it a name that is computed. */
export const lateImports: Plugin = {
  name: 'late-imports',
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
      contents: (await readFile(path, 'utf8'))
        .replace(/\bimport\((?!\s*')/g, '$import(')
        .replace(
          /(?<=await )import\('(.+?)'\)/g,
          (call, name) => `($loaded?.add('${basename(dirname(path))}:${name}'), ${call})`,
        ),
      loader: 'ts',
    }));
  },
};

/** What plug-ins import stays a file of its own, which their bundles leave out. */
export const separateKit: Plugin = {
  name: 'separate-kit',
  setup(bundler) {
    bundler.onResolve({ filter: /connectors\/kit\/index\.ts$/ }, ({ kind }) =>
      kind === 'entry-point' ? undefined : { path: './kit.js', external: true },
    );
  },
};
