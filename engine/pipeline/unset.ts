// A pipeline's tests run without its secrets, and its settings must still be valid.
import * as z from 'zod';
import { isFields } from '../../core/records.ts';
import { alternatives, below, kindOf, typed } from './schema-paths.ts';
import type { Path } from './yaml-file.ts';

const SPECIMENS = ['https://unset.invalid', 'unset@unset.invalid', '1s', '1MB', 'true'];

const isOfConnector = (path: Path): boolean => path.length === (path[0] === 'sinks' ? 3 : path[0] === 'source' && 2);

/**
 * The settings with none of the `unset` placeholders in them. A source or a sink loses an optional setting that has one,
 * such as its address or its login. Any other gets a value that suits it.
 */
export function withoutUnset(settings: unknown, schema: z.ZodType, unset: ReadonlySet<string>): unknown {
  if (unset.size === 0) return settings;
  const pattern = new RegExp([...unset].map(RegExp.escape).join('|'), 'g');
  const holdsOne = (value: unknown): boolean =>
    typeof value === 'string' ? value.search(pattern) >= 0 : Object.values(value ?? {}).some(holdsOne);

  function walk(value: unknown, schemas: z.ZodType[], path: Path): unknown {
    if (!holdsOne(value) || /^(expression|table|module)$/.test(kindOf(schemas) ?? '')) return value;
    const inner = (item: unknown, key: PropertyKey): unknown => walk(item, below(schemas, key), [...path, key]);
    if (Array.isArray(value)) return value.map(inner);
    if (!isFields(value)) return specimen(String(value).replace(pattern, '1'), schemas);
    const isOptional = (key: string): boolean =>
      schemas.some((one) => one instanceof z.ZodObject && one.shape[key]?.safeParse(undefined).success);
    const kept = Object.entries(value).filter(
      ([key, item]) => !(isOfConnector(path) && isOptional(key) && holdsOne(item)),
    );
    return Object.fromEntries(kept.map(([key, item]) => [key, inner(item, key)]));
  }
  return walk(settings, alternatives(schema), []);
}

function specimen(text: string, schemas: z.ZodType[]): unknown {
  const words = schemas.flatMap((schema) => (schema instanceof z.ZodEnum ? schema.options : []));
  const own = kindOf(schemas) === 'url' && !URL.canParse(text) ? [] : [text];
  const candidates = [...own, ...SPECIMENS, ...words, text].map((one) => typed(one, schemas));
  return candidates.find((one) => schemas.some((schema) => schema.safeParse(one).success)) ?? text;
}
