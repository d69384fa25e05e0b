import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const read = (path) => JSON.parse(readFileSync(path, 'utf8'));

// The prebuilt workflow bundle runs only on the version that built it.
test('an installation gets the very versions of the Temporal SDK that built the workflows', () => {
  const { dependencies, devDependencies } = read('package.json');
  const asked = Object.entries({ ...dependencies, ...devDependencies }).filter(([name]) => /^@temporalio\//.test(name));
  const { packages } = read('package-lock.json');
  expect(asked.map(([name]) => name)).toContain('@temporalio/worker');
  for (const [name, version] of asked) {
    const others = [read(`node_modules/${name}/package.json`).version, packages[`node_modules/${name}`].version];
    expect(others, name).toEqual([version, version]);
  }
});

test("an installation has one copy of each of Temporal's and AWS's packages", () => {
  const names = Object.entries(read('package-lock.json').packages)
    .filter(([, { dev }]) => !dev)
    .map(([folder]) => folder.split('node_modules/').at(-1))
    .filter((name) => /^@(temporalio|aws-sdk|aws|smithy)\//.test(name));
  expect(names).toContain('@temporalio/common');
  expect(names).toEqual([...new Set(names)]);
});
