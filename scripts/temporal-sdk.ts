// Bundles Temporal's SDK, which is two thirds of what `penstock run` loads. Its version is pinned.
import { readFile } from 'node:fs/promises';
import { dirname, posix } from 'node:path';
import type { Plugin } from 'esbuild';
import { inPackage } from '../engine/installation.ts';

/** By the end of a file's path. The build fails if an edit finds nothing to change. */
const EDITS: Record<string, (code: string) => string> = {
  'proto/protos/json-module.js': (code) =>
    code.replace(/(?<=\.addJSON\()\{.*\}(?=\);)/s, (api) => `JSON.parse(${JSON.stringify(usedPart(api))})`),
  // Only `penstock run` runs workflows in this copy; a workflow thread loads the installed one. For the stack trace
  // query a stack would be taken for every promise, and a time limit of 49 days would start a thread for every call.
  'worker/lib/workflow/vm-shared.js': (code) =>
    code.replace('this.setPromiseHook();', 'if (process.env.PENSTOCK_DEBUG) $&'),
  'worker/lib/workflow/reusable-vm.js': (code) => code.replaceAll('timeout: isolateExecutionTimeoutMs,', ''),
};

/** Every message of the API is set up at each start. A half of it is for Temporal Cloud's operators and for HTTP. */
function usedPart(api: string): string {
  const isUnused = (key: string, value: { extend?: unknown }): boolean =>
    key === 'cloud' || key === 'parsedOptions' || key.startsWith('(') || typeof value?.extend === 'string';
  return JSON.stringify(JSON.parse(api), (key, value) => (isUnused(key, value) ? undefined : value));
}

/** The native module, the workflow thread and webpack stay where npm put them. */
export const temporalSdk: Plugin = {
  name: 'temporal-sdk',
  setup(bundler) {
    const native = { path: '@temporalio/core-bridge/common.js', external: true };
    bundler.onResolve({ filter: /^\.\/common$/ }, ({ importer }) =>
      dirname(importer).endsWith('core-bridge') ? native : undefined,
    );
    bundler.onResolve({ filter: /^@temporalio\/worker\/lib\// }, () => ({ external: true }));
    // The latest envconfig is older than the SDK, and would bring its own `common` for three small functions.
    bundler.onResolve({ filter: /^@temporalio\/common\/lib\// }, ({ importer, path, kind }) =>
      dirname(dirname(importer)).endsWith('envconfig')
        ? bundler.resolve(path.replace(/internal-workflow$/, '$&/index'), { kind, resolveDir: inPackage('') })
        : undefined,
    );
    bundler.onLoad({ filter: /@temporalio.*\.js$/ }, async ({ path }) => {
      const name = path.slice(path.lastIndexOf('@temporalio')).replaceAll('\\', '/');
      const code = await readFile(path, 'utf8');
      const edited = EDITS[name.replace('@temporalio/', '')]?.(code);
      if (edited === code) throw new Error(`${name} has changed. Look at its edit in scripts/temporal-sdk.ts.`);
      const installed = /(?<=(?:require\.resolve|await import)\(')(\..*?)(\.js)?(?=')/g;
      return { contents: (edited ?? code).replace(installed, (_, file) => posix.join(dirname(name), file)) };
    });
  },
};
