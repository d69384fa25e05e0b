import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Registry } from '../../core/connector.ts';
import { asFault } from '../../core/faults.ts';
import type { PipelineFile } from '../pipeline/catalog.ts';
import { define } from '../pipeline/definition.ts';
import { YamlFile } from '../pipeline/yaml-file.ts';
import { preview, type Shown } from '../preview.ts';
import { testsIn } from './cases.ts';
import type { Difference } from './compare.ts';
import { TestData } from './data.ts';
import { differences } from './expectations.ts';
import { openOffline } from './offline.ts';
import type { TestSettings } from './schema.ts';

export interface TestResult {
  name: string;
  /** The file, line and column of the test. */
  place: string;
  /** `invalid`: the test or its pipeline has a mistake. */
  status: 'passed' | 'failed' | 'invalid';
  differences: Difference[];
  /** What kept it from its end. */
  error?: string;
  notices: string[];
}

/** Runs a file's tests, one at a time. Throws if they cannot be read. */
export async function runTests(source: PipelineFile, registry: Registry): Promise<TestResult[]> {
  const file = new YamlFile(source.name, source.text);
  const disk = await registry.storage('/');
  await using scratch = await mkdtempDisposable(join(tmpdir(), 'penstock-'));
  const data = new TestData(file, source.directory, registry, disk, scratch.path);

  async function run(test: TestSettings, at: PropertyKey[]): Promise<Pick<TestResult, 'differences' | 'notices'>> {
    const definition = await define(source, test.params, registry, { offline: true });
    const { pipeline, input } = await openOffline(definition, test, { at, data, disk });
    const shown: Shown[] = [];
    const collect = (some: Shown[]): void => some.forEach((one) => void shown.push(one));
    const summary = await preview(pipeline, Number.POSITIVE_INFINITY, collect, input);
    return {
      differences: await differences(pipeline, test, { ...summary, shown }, { at, data }),
      notices: summary.notices,
    };
  }

  const results: TestResult[] = [];
  for (const [index, test] of testsIn(file).entries()) {
    const at = ['tests', index];
    const head = { name: test.name ?? `test ${index + 1}`, place: file.placeOf(at) };
    try {
      const found = await withEnvironment(test.env, () => run(test, at));
      results.push({ ...head, status: found.differences.length > 0 ? 'failed' : 'passed', ...found });
    } catch (error) {
      const { kind, message } = asFault(error);
      const status = kind === 'pipeline' ? 'invalid' : 'failed';
      results.push({ ...head, status, error: message, differences: [], notices: [] });
    }
  }
  return results;
}

async function withEnvironment<T>(variables: Record<string, string>, work: () => Promise<T>): Promise<T> {
  const before = Object.keys(variables).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, variables);
  try {
    return await work();
  } finally {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  }
}
