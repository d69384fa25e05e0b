import type { z } from 'zod';
import { Fault } from '../../core/faults.ts';
import { suggest } from '../nearest.ts';
import { alternatives, below, keysOf } from './schema-paths.ts';
import { type Path, pathText, type YamlFile } from './yaml-file.ts';

type Issue = z.core.$ZodIssue;

const SHAPES: Record<string, string> = {
  object: 'keys and values',
  record: 'keys and values',
  array: 'a list',
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
};

/** Checks a value from `text`, and throws one Fault with the line and column of each mistake. */
export function validate<T>(text: Pick<YamlFile, 'locate'>, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  const issues = result.error.issues.flatMap((issue) => narrow(issue, []));
  // A misspelt key also leaves the right one missing, which would be the same mistake told twice.
  const unknown = issues.filter(({ code }) => code === 'unrecognized_keys');
  const lines = (unknown.length > 0 ? unknown : issues).flatMap((issue) => explain(text, schema, issue));
  throw new Fault('pipeline', lines.join('\n'));
}

/** Of a union's branches, only the one with the value's own shape has anything useful to say. */
function narrow(issue: Issue, prefix: Path): Issue[] {
  const path = [...prefix, ...issue.path];
  if (issue.code !== 'invalid_union') return [{ ...issue, path }];
  const isText = typeof issue.input === 'string';
  const otherShape = ({ path: inner, code }: Issue): boolean =>
    inner.length === 0 && (code === 'invalid_type' || (code === 'invalid_value' && !isText));
  const branch = issue.errors.find((errors) => !errors.some(otherShape));
  return branch ? branch.flatMap((inner) => narrow(inner, path)) : [{ ...issue, path }];
}

function explain(text: Pick<YamlFile, 'locate'>, schema: z.ZodType, issue: Issue): string[] {
  const { file, at: path } = text.locate(issue.path);
  const where = pathText(path) || 'the pipeline';
  if (issue.code === 'unrecognized_keys') {
    const known = keysOf(issue.path.reduce(below, alternatives(schema)));
    return issue.keys.map((key) =>
      file.describe([...path, key], `unknown key "${key}" in ${where}.${suggest(key, known)}`, 'key'),
    );
  }
  if (issue.input === undefined && issue.code !== 'custom') return [file.describe(path, `${where} is missing.`)];
  if (issue.code === 'invalid_value') {
    const advice = suggest(String(issue.input), issue.values.map(String));
    return [file.describe(path, `${where} cannot be ${JSON.stringify(issue.input)}.${advice}`)];
  }
  if (issue.code === 'invalid_type') {
    const advice = issue.expected === 'string' ? file.quotingAdvice(path) : '';
    return [file.describe(path, `${where} must be ${SHAPES[issue.expected] ?? issue.expected}.${advice}`)];
  }
  const message = issue.code === 'invalid_key' ? issue.issues[0]?.message : issue.message;
  return [file.describe(path, `${where}: ${message?.replace(/\.?$/, '.')}`)];
}
