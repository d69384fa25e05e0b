// The libraries inside dist/, which `npm audit` cannot see: as a CycloneDX list, and with their licences.
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import { inPackage } from '../engine/installation.ts';

interface Library {
  name: string;
  version: string;
  /** An SPDX expression. */
  licence: string;
  texts: string[];
}

/** For those that have no licence file. */
const LICENCE_ELSEWHERE: Record<string, string> = {
  '@temporalio/core-bridge': '../worker/LICENSE',
  'pg-types': 'README.md',
  pgpass: 'README.md',
};

async function manifestOf(folder: string): Promise<{ name: string; version: string; licence: string }> {
  const { name, version, license, licenses } = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8'));
  return { name, version, licence: license ?? licenses?.map(({ type }: { type: string }) => type).join(' OR ') };
}

async function libraryIn(cwd: string): Promise<Library> {
  const manifest = await manifestOf(cwd);
  const elsewhere = LICENCE_ELSEWHERE[manifest.name];
  const files = elsewhere ? [elsewhere] : await glob(['licen[cs]e*', 'notice*'], { cwd, caseSensitiveMatch: false });
  if (!manifest.licence || files.length === 0) throw new Error(`Found no licence in ${cwd}. See scripts/libraries.ts.`);
  const texts = await Promise.all(files.sort().map((file) => readFile(join(cwd, file), 'utf8')));
  const section = (text: string): string => text.slice(text.search(/^#+ licen[cs]e/im));
  return { ...manifest, texts: elsewhere === 'README.md' ? texts.map(section) : texts };
}

/** Each library that has a part in these bundled files, once for each of its versions. */
export async function librariesOf(inputs: string[]): Promise<Library[]> {
  const folders = new Set(
    inputs.flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path.replaceAll('\\', '/'))?.[0] ?? []),
  );
  const libraries = await Promise.all([...folders].map((folder) => libraryIn(resolve(inPackage(''), folder))));
  const byUrl = new Map(libraries.map((library) => [packageUrl(library), library]));
  return [...byUrl].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, library]) => library);
}

function packageUrl({ name, version }: Omit<Library, 'texts'>): string {
  return `pkg:npm/${name.replace('@', '%40')}@${encodeURIComponent(version)}`;
}

export function licenceTexts(libraries: Library[]): string {
  return libraries
    .map(({ name, version, licence, texts }) => [`== ${name} ${version} (${licence})`, ...texts].join('\n\n'))
    .join('\n\n');
}

/** It has no time or serial number, so that one source always builds the same file. */
export async function billOfMaterials(libraries: Library[]): Promise<string> {
  const component = (type: string, library: Omit<Library, 'texts'>): object => {
    const { name, version, licence } = library;
    const purl = packageUrl(library);
    const licenses = [licence.includes(' ') ? { expression: licence } : { license: { id: licence } }];
    return { type, 'bom-ref': purl, name, version, purl, licenses };
  };
  const penstock = await manifestOf(inPackage(''));
  const bill = {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: component('application', penstock) },
    components: libraries.map((library) => component('library', library)),
    dependencies: [{ ref: packageUrl(penstock), dependsOn: libraries.map(packageUrl) }],
  };
  return `${JSON.stringify(bill, null, 2)}\n`;
}
