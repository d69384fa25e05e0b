// The building blocks of settings schemas. Every scalar of a pipeline file arrives as text, so these read text.
import * as z from 'zod';
import { schemeOf } from './url.ts';

/** A number of records, or a share of them. */
export type Share = { count: number } | { percent: number };

const MILLISECONDS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BYTES: Record<string, number> = { b: 1, kb: 1024, mb: 1024 ** 2, gb: 1024 ** 3 };

type Scalar<T> = z.ZodType<T, string | number | boolean>;

function scalar<T>(kind: string, expected: string, read: (text: string) => T | undefined): Scalar<T> {
  return z
    .union([z.string(), z.number(), z.boolean()], `expected ${expected}`)
    .transform((value, context) => {
      const result = read(String(value).trim());
      if (result === undefined) context.addIssue({ code: 'custom', message: `expected ${expected}` });
      return result as T;
    })
    .meta({ kind });
}

function measure(text: string, units: Record<string, number>): number | undefined {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([a-z]+)$/.exec(text.toLowerCase()) ?? [];
  return Object.hasOwn(units, unit) ? Math.round(Number(amount) * (units[unit] as number)) : undefined;
}

export function text(): z.ZodString {
  return z.string().min(1, 'must not be empty');
}

export function count(least = 0): Scalar<number> {
  return scalar('count', `a whole number, ${least} or more`, (value) =>
    /^\d+$/.test(value) && Number(value) >= least ? Number(value) : undefined,
  );
}

export function flag(): Scalar<boolean> {
  return scalar('flag', 'true or false', (value) => (/^(true|false)$/i.test(value) ? /^t/i.test(value) : undefined));
}

/** Gives milliseconds. */
export function duration(): Scalar<number> {
  return scalar('duration', 'a duration such as 500ms, 10s, 5m, 2h or 7d', (value) =>
    value === '0' ? 0 : measure(value, MILLISECONDS),
  );
}

/** Gives bytes. */
export function size(): Scalar<number> {
  return scalar('size', 'a size such as 512kB or 64MB', (value) => measure(value, BYTES) || undefined);
}

export function share(): Scalar<Share> {
  return scalar<Share>('share', 'a number of records, or a share such as 5%', (value) => {
    if (/^\d+$/.test(value)) return { count: Number(value) };
    const percent = /^\d+(\.\d+)? ?%$/.test(value) ? Number.parseFloat(value) : Number.NaN;
    return percent <= 100 ? { percent } : undefined;
  });
}

/** One text or a list of them. Gives a list. */
export function texts(): z.ZodType<string[], string | string[]> {
  return z
    .union([text(), z.array(text()).min(1)], 'expected a text or a list of them')
    .transform((one) => [one].flat());
}

/** JavaScript. Its syntax is checked with the file, and placeholders in it are left alone. */
export function expression(): z.ZodString {
  return text().meta({ kind: 'expression' });
}

/** What the expressions that ask for a next page see, in place of a record. */
export const PAGE_NAMES = ['body', 'headers', 'page', 'read'] as const;

/** An `expression` of `PAGE_NAMES`. */
export function pageExpression(): z.ZodString {
  return text().meta({ kind: 'pageExpression' });
}

/** JSON, XML or a form, as text. Placeholders in it are escaped. */
export function document(): z.ZodString {
  return text().meta({ kind: 'document' });
}

/** SQL. Its placeholders' values are kept apart from it: see `queryParts`. */
export function query(): z.ZodString {
  return text().meta({ kind: 'query' });
}

/** How a value stands in a `query`. Neither SQL nor JSON can hold this character. */
export const inQuery = (value: string): string => `\0${JSON.stringify(value)}\0`;

/** The stretches of a `query`, and the values between them. */
export function queryParts(filled: string): (string | { value: string })[] {
  return filled.split('\0').map((part, at) => (at % 2 === 0 ? part : { value: JSON.parse(part) }));
}

/** Any value. Unlike elsewhere, a number, `true`, `false` or `null` that is not in quotes is no text. */
export function jsonValue(): z.ZodUnknown {
  return z.unknown().meta({ kind: 'json' });
}

/** A URL. Placeholders in its query are escaped. */
export function url(): z.ZodString {
  return text().meta({ kind: 'url' });
}

/** The path of a file on the worker. */
export function localPath(): z.ZodString {
  return text().refine((path) => !schemeOf(path), 'must be the path of a file on the worker, and is a URL');
}

/** The path of a file that is pinned with the pipeline: see `Context.module` and `Context.table`. */
export function asset(kind: 'module' | 'table'): z.ZodString {
  return (kind === 'table' ? text() : localPath()).meta({ kind });
}
