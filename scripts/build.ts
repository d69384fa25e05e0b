// Bundles the program into dist/. Each of a worker's threads loads its code anew, and one file loads in a third of
// the time of several hundred. A library under `dependencies` stays outside, but for Temporal's and zod; any other
// is bundled. Users install zod only for its types.
import { chmod, copyFile, readFile, rm, writeFile } from 'node:fs/promises';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import asc from 'assemblyscript/asc';
import { type BuildOptions, build } from 'esbuild';
import { inPackage } from '../engine/installation.ts';
import { billOfMaterials, librariesOf, licenceTexts } from './libraries.ts';
import { lateImports, leanKafka, separateKit } from './plugins.ts';
import { temporalSdk } from './temporal-sdk.ts';

const { dependencies } = JSON.parse(await readFile(inPackage('package.json'), 'utf8'));
const shared = {
  absWorkingDir: inPackage(''),
  bundle: true,
  format: 'esm',
  outdir: 'dist',
  outbase: '.',
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;
const outside = Object.keys(dependencies).filter((name) => !name.startsWith('@temporalio/') && name !== 'zod');
// ssh2 does without its native add-ons, which are built for one machine.
outside.push('*/sshcrypto.node', '*/cpufeatures.node');
const forNode = { ...shared, platform: 'node', target: 'node26', external: outside } as const;

/**
 * For `workers/code-cache.ts`: one function, in ASCII, which V8 holds without a copy. What esbuild has left
 * unescaped is in comments and patterns.
 */
async function makeCacheable(path: string): Promise<void> {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const code = (await readFile(path, 'utf8')).replace(/[\u0080-\uffff]/g, escaped);
  await writeFile(path, `(function (module, exports, require, __filename, __dirname) {${code}\n})`);
}

async function compileScanners(): Promise<void> {
  const files = ['connectors/formats/assembly/index.ts', '--outFile', 'dist/scanners.wasm', '--baseDir', inPackage('')];
  const options =
    '-O3 --enable simd --runtime stub --noAssert --use abort= --initialMemory 32 --disableWarning 112'.split(' ');
  const { error } = await asc.main([...files, ...options], { stderr: process.stderr });
  if (error) throw error;
}

async function bundleWorkflows(): Promise<{ code: string; inputs: string[] }> {
  const inputs: string[] = [];
  const { code } = await bundleWorkflowCode({
    workflowsPath: inPackage('workflows/index.ts'),
    logger: new DefaultLogger('WARN'),
    webpackConfigHook(config) {
      config.plugins?.push((compiler) =>
        compiler.hooks.done.tap('inputs', ({ compilation }) => {
          for (const module of compilation.modules) inputs.push(module.nameForCondition() ?? '');
        }),
      );
      return { ...config, devtool: 'inline-nosources-cheap-source-map' };
    },
  });
  return { code, inputs };
}

await rm(inPackage('dist'), { recursive: true, force: true });
const [workflows, ...built] = await Promise.all([
  bundleWorkflows(),
  build({ ...shared, entryPoints: { child: 'workflows/child.ts' }, packages: 'external' }),
  build({
    ...forNode,
    entryPoints: [
      'program.ts',
      'workers/launch.ts',
      'workers/thread.ts',
      'workers/isolated.ts',
      'console/builder/sample-thread.ts',
      'console/explore/embed-thread.ts',
    ],
    // V8's code cache takes scripts and no modules. What is imported with `import()` still runs only then.
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    supported: { 'dynamic-import': false },
    plugins: [leanKafka, temporalSdk, lateImports],
    alias: { '@platformatic/wasm-utils': '@platformatic/wasm-utils/bundled' },
    define: { 'import.meta.url': '$url' },
    banner: {
      js: `'use strict';
const $url = require('node:url').pathToFileURL(__filename).href;
const { import: $import = (url) => import(url), parts: $loaded } = module;`,
    },
  }),
  build({
    ...forNode,
    entryPoints: {
      index: 'index.ts',
      launch: 'api/launch.ts',
      kit: 'connectors/kit/index.ts',
      'cli/main': 'cli/launch.ts',
      'model-process': 'connectors/steps/embed/model-process.ts',
    },
    plugins: [separateKit],
  }),
  build({
    ...forNode,
    entryPoints: { 'testing/index': 'testing/index.ts' },
    chunkNames: 'testing/[name]-[hash]',
    splitting: true,
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  }),
  build({
    ...shared,
    entryPoints: ['console/page/main.tsx', 'console/page/index.html'],
    chunkNames: 'console/page/[name]-[hash]',
    loader: { '.html': 'copy' },
    ...{ splitting: true, minify: true, target: 'es2022' },
  }),
]);
await Promise.all(['dist/program.cjs', 'dist/workers/thread.cjs'].map((path) => makeCacheable(inPackage(path))));
await compileScanners();
await writeFile(inPackage('dist/workflows.js'), workflows.code);
const libraries = await librariesOf([
  ...built.flatMap(({ metafile }) => Object.keys(metafile.inputs)),
  ...workflows.inputs,
  // Its standard library is compiled into the scanners.
  'node_modules/assemblyscript',
]);
await writeFile(inPackage('dist/THIRD-PARTY-LICENSES.txt'), licenceTexts(libraries));
await writeFile(inPackage('dist/sbom.cdx.json'), await billOfMaterials(libraries));
// The SDK's library for source maps looks for this beside itself.
await copyFile(inPackage('node_modules/source-map/lib/mappings.wasm'), inPackage('dist/mappings.wasm'));
await chmod(inPackage('dist/cli/main.js'), 0o755);
