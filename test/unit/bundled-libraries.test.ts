import { globSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

const read = (path) => readFileSync(path, 'utf8');
const { components } = JSON.parse(read('dist/sbom.cdx.json'));
const listed = components.map(({ name, version }) => `${name} ${version}`);

/** The name and version of each package that these paths lie in. */
function packagesOf(paths: string[]): string[] {
  const folders = new Set(paths.flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  return [...folders]
    .map((folder) => JSON.parse(read(`${folder}/package.json`)))
    .map((it) => `${it.name} ${it.version}`);
}

test('every library whose code is in a bundle is listed', () => {
  // esbuild and webpack each head a module with its path.
  const HEAD = /^(?:\/\/ |\/\*\*\*\/ ")(\S*node_modules\/[^\s"]+)/gm;
  const inBundle = (file) => packagesOf([...read(file).matchAll(HEAD)].map((found) => found[1]));
  expect(inBundle('dist/workflows.js').join()).toMatch(/nexus-rpc/);
  expect(inBundle('dist/program.cjs').join()).toMatch(/commander/);
  for (const file of globSync('dist/**/*.{js,cjs}'))
    expect(listed, file).toEqual(expect.arrayContaining(inBundle(file)));
});

test("so is every library of the console's page, which is minified", async () => {
  const options = { bundle: true, write: false, metafile: true, outdir: 'unwritten' };
  const { metafile } = await build({ ...options, entryPoints: ['console/page/main.tsx'] });
  const inPage = packagesOf(Object.keys(metafile.inputs));
  expect(inPage.join()).toMatch(/preact/);
  expect(listed).toEqual(expect.arrayContaining(inPage));
});

test('each has a package URL, a licence that lets us ship it, and the text of that licence', () => {
  const sections = read('dist/THIRD-PARTY-LICENSES.txt').split(/^== /m);
  for (const { name, version, purl, licenses } of components) {
    expect(decodeURIComponent(purl)).toBe(`pkg:npm/${name}@${version}`);
    expect(licenses[0].license?.id, name).toMatch(/^(MIT|ISC|Apache-2\.0|BSD-[23]-Clause|BlueOak-1\.0\.0|Unlicense)$/);
    const text = sections.find((section) => section.startsWith(`${name} ${version} `));
    expect(text, name).toMatch(/permission|redistribution|Apache License|public domain/i);
  }
});

test("the bundles have one version of each of Temporal's packages", () => {
  const names = components.map(({ name }) => name).filter((name) => name.startsWith('@temporalio/'));
  expect(names).toEqual([...new Set(names)]);
});
