import { statSync } from 'node:fs';
import { join } from 'node:path';
import { registry } from '../../connectors/registry.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { toJson } from '../../core/json.ts';
import { listPipelines, type PipelineFile, readPipelineFile } from '../../engine/pipeline/catalog.ts';
import type { Difference } from '../../engine/tests/compare.ts';
import { runTests, type TestResult } from '../../engine/tests/run.ts';
import { answer, counted, figure, type Options } from '../output.ts';

type FileResult = { file: string; tests: TestResult[]; error?: string };

const DIFFERENCES_SHOWN = 20;
const LONGEST_VALUE = 400;
const LABELS = { passed: 'ok     ', failed: 'FAILED ', invalid: 'MISTAKE' };

export default async function test(paths: string[], options: Options): Promise<number> {
  const files: FileResult[] = [];
  for (const path of paths) {
    for (const file of await filesAt(path)) {
      const result = await runTests(file, registry).then(
        (tests) => ({ tests }),
        (error: unknown) => ({ tests: [], error: messageOf(error) }),
      );
      files.push({ file: file.name, ...result });
    }
  }
  const statuses = files.flatMap(({ tests, error }) => (error ? 'invalid' : tests.map(({ status }) => status)));
  if (statuses.length === 0) {
    const why = files.length === 0 ? 'no pipeline' : 'no tests. Give a pipeline a "tests:" section';
    throw new Fault('pipeline', `${paths.join(', ')} has ${why}.`);
  }
  const passed = statuses.filter((status) => status === 'passed').length;
  const failed = statuses.length - passed;
  await answer(options, { ok: failed === 0, passed, failed, files }, () => [
    ...files.flatMap(fileLines),
    `${counted(passed, 'test')} passed${failed > 0 ? `, ${figure(failed)} failed` : ''}.`,
  ]);
  return statuses.includes('invalid') ? 2 : failed > 0 ? 1 : 0;
}

async function filesAt(path: string): Promise<PipelineFile[]> {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [await readPipelineFile(path)];
  const found = await listPipelines({ root: path }, Number.POSITIVE_INFINITY);
  return found.map(({ file }) => ({ ...file, name: join(path, file.name) }));
}

const indented = (text: string): string => text.replace(/^/gm, ' '.repeat(10));

function fileLines({ file, tests, error }: FileResult): string[] {
  if (error) return [`${LABELS.invalid} ${file}`, indented(error)];
  if (tests.length === 0) return [`no test ${file}`];
  return tests.flatMap(({ name, place, status, differences, error: stopped, notices }) => {
    if (status === 'passed') return `${LABELS.passed} ${file}: ${name}`;
    const more = differences.length - DIFFERENCES_SHOWN;
    const lines = [
      ...(stopped ? [stopped] : differences.slice(0, DIFFERENCES_SHOWN).map(differenceText)),
      ...(more > 0 ? [`… and ${figure(more)} more, which --json lists.`] : []),
      ...notices.map((notice) => `Notice: ${notice}`),
    ];
    return [`${LABELS[status]} ${place}: ${name}`, ...lines.map(indented)];
  });
}

function differenceText({ of, record, field, expected, actual }: Difference): string {
  const place = [of, record && `record ${record}`, field].filter(Boolean).join(', ');
  if (record && field === undefined)
    return `${place}\n  ${expected ? `- missing    ${valueText(expected)}` : `+ unexpected ${valueText(actual)}`}`;
  return `${place}\n  - expected   ${valueText(expected)}\n  + actual     ${valueText(actual)}`;
}

function valueText(value: unknown): string {
  const text = value === undefined ? 'no such field' : toJson(value);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}
