import * as z from 'zod';
import { isFields } from '../../core/records.ts';
import { alternatives, below, emptyValue, kindOf } from '../pipeline/schema-paths.ts';
import { validate } from '../pipeline/validate.ts';
import type { YamlFile } from '../pipeline/yaml-file.ts';
import { type TestSettings, testsSchema } from './schema.ts';

const schema = z.looseObject({ tests: testsSchema });

/** A file's tests. Their records have YAML's types, their settings are text, and no placeholder is filled. */
export function testsIn(file: YamlFile): TestSettings[] {
  return validate(file, schema, merged(file.value, file.typed(), alternatives(schema))).tests;
}

function merged(written: unknown, typed: unknown, schemas: z.ZodType[]): unknown {
  if (kindOf(schemas) === 'json') return typed;
  if (schemas.length === 0) return written;
  const inner = (item: unknown, key: PropertyKey): unknown =>
    merged(item, (typed as Record<PropertyKey, unknown>)[key], below(schemas, key));
  if (Array.isArray(written)) return written.map(inner);
  if (!isFields(written)) return written || emptyValue(schemas);
  return Object.fromEntries(Object.entries(written).map(([key, item]) => [key, inner(item, key)]));
}
