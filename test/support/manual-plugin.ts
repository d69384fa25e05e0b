import { readFileSync } from 'node:fs';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const page = read('../../docs/connectors.md');

/** The files that docs/connectors.md shows, by name, and the server that its test starts. */
export const pluginFiles = {
  ...Object.fromEntries([...page.matchAll(/^```ts\n(\/\/ (\S+)\n.*?)^```$/gms)].map(([, code, name]) => [name, code])),
  'acme-server.ts': read('../fixtures/acme-server.ts'),
};

export const pluginPipeline = /^```yaml\n(.*?)^```$/ms.exec(page)[1];
