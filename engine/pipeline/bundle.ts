// Makes one module of a user's code and all that it imports. What cannot be copied is named by its place.
import { readFile } from 'node:fs/promises';
import { dirname, extname, join, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Loader, Plugin } from 'esbuild';
import { inPackage } from '../installation.ts';

// Lets a bundled CommonJS package load Node's own modules.
const REQUIRE =
  "import { createRequire as $createRequire } from 'node:module'; const require = $createRequire(process.execPath);";

// A script may import from 'penstock' wherever that is installed.
const OWN_EXPORTS = inPackage('dist/index.js');

const KIT = 'penstock-kit:';
const PLACE = /"penstock-(path|url):([^"]*)"/g;
const OWN_PLACE = /\b(__dirname|__filename|import\.meta\.(url|dirname|filename))\b/;
const LOADS_ADDONS = /^(bindings|nan|node-addon-api|node-gyp-build.*|prebuild-install|(@mapbox\/)?node-pre-gyp)$/;
const FOR_ONE_PLATFORM = /\b(linux|darwin|win32)-(x64|arm64)\b/;

/** From the pipeline's folder, so that the text is the same on every machine. */
function placeOf(form: 'path' | 'url', directory: string, path: string): string {
  return `penstock-${form}:${encodeURI(relative(directory, path).replaceAll(sep, '/'))}`;
}

/** A bundle with the places that it names as they are on this machine. */
export function placed(code: string, directory: string): string {
  const kit = JSON.stringify(pathToFileURL(inPackage('dist/kit.js')).href);
  return code
    .replaceAll(`"${KIT}"`, () => kit)
    .replace(PLACE, (_, form: string, place: string) => {
      const path = resolve(directory, decodeURI(place));
      return JSON.stringify(form === 'url' ? pathToFileURL(path).href : path);
    });
}

async function isNative(file: string): Promise<boolean> {
  if (file.endsWith('.node')) return true;
  const folder = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(file)?.[0];
  if (folder === undefined) return false;
  const manifest = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8').catch(() => '{}'));
  return (
    ['gypfile', 'napi', 'binary'].some((key) => manifest[key]) ||
    Object.keys({ ...manifest.dependencies }).some((name) => LOADS_ADDONS.test(name)) ||
    Object.keys({ ...manifest.optionalDependencies }).some((name) => FOR_ONE_PLATFORM.test(name))
  );
}

/** Native code is built for one machine, so each worker loads the package that is installed on it. */
function nativePackages(directory: string): Plugin {
  return {
    name: 'native-packages',
    setup(bundler) {
      bundler.onResolve({ filter: /^[^./]|\.node$/ }, async ({ path, kind, resolveDir, importer, pluginData }) => {
        if (pluginData) return undefined;
        const found = await bundler.resolve(path, { kind, resolveDir, importer, pluginData: true });
        if (found.external || !(await isNative(found.path))) return undefined;
        return { path: placeOf(kind.startsWith('require') ? 'path' : 'url', directory, found.path), external: true };
      });
    },
  };
}

/** Code that reads a file beside itself looks where it came from. */
function ownPlaces(directory: string): Plugin {
  return {
    name: 'own-places',
    setup(bundler) {
      bundler.onLoad({ filter: /\.[cm]?[jt]s$/ }, async ({ path }) => {
        const text = await readFile(path, 'utf8');
        if (!OWN_PLACE.test(text)) return undefined;
        const [folder, file] = [dirname(path), path].map((one) => `"${placeOf('path', directory, one)}"`) as [
          string,
          string,
        ];
        const define = {
          ...{ __dirname: folder, 'import.meta.dirname': folder, __filename: file, 'import.meta.filename': file },
          'import.meta.url': `"${placeOf('url', directory, path)}"`,
        };
        const loader = extname(path).slice(-2) as Loader;
        return { contents: (await bundler.esbuild.transform(text, { loader, define })).code };
      });
    },
  };
}

/** Connectors must fit the engine that runs them, so the kit is the worker's own. Code that has no use for it never loads it. */
const ownKit: Plugin = {
  name: 'own-kit',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/kit\.js$/ }, ({ importer }) =>
      importer === OWN_EXPORTS ? { path: KIT, external: true, sideEffects: false } : undefined,
    );
  },
};

/** `entry` is an absolute path, or the name of a package that is installed for `directory`. */
export async function bundle(entry: string, directory: string): Promise<string> {
  const { build } = await import('esbuild');
  const result = await build({
    ...{ bundle: true, write: false, format: 'esm', platform: 'node', target: 'node26', logLevel: 'silent' },
    ...(entry === resolve(entry)
      ? { entryPoints: [entry] }
      : { stdin: { contents: `export { default } from ${JSON.stringify(entry)};`, resolveDir: directory } }),
    absWorkingDir: directory,
    alias: { penstock: OWN_EXPORTS },
    banner: { js: REQUIRE },
    plugins: [ownKit, nativePackages(directory), ownPlaces(directory)],
  });
  return result.outputFiles[0]?.text ?? '';
}
