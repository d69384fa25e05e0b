import { type Fields, isFields } from '../../../../core/records.ts';
import type { Schema } from './schema.ts';

/** Whether a value that the engine gives back is the one that was sent. Doc values come back sorted, and each once. */
export function isSame(schema: Schema, name: string, sent: unknown, stored: unknown): boolean {
  const [ours, theirs] = [[sent ?? []].flat(), [stored ?? []].flat()];
  if (ours.some(isFields)) {
    const isChild = (child: unknown, at: number): boolean =>
      isFields(theirs[at]) && isStoredAs(schema, child as Fields, theirs[at], schema.childPrefix(name));
    return ours.length === theirs.length && ours.every(isChild);
  }
  const kind = schema.field(name)?.kind;
  const spelt = (list: unknown[]): string => {
    const values = list.map((one) => {
      if (kind === 'date') return String(Date.parse(String(one)));
      if (kind === 'float' || kind === 'vector') return String(Math.fround(Number(one)));
      return String(kind === 'double' ? Number(one) : one);
    });
    return JSON.stringify(kind === 'vector' ? values : [...new Set(values)].sort());
  };
  return spelt(ours) === spelt(theirs);
}

/** Judges by the fields that were sent and that the engine gives back. */
export function isStoredAs(schema: Schema, sent: Fields, stored: Fields, prefix = ''): boolean {
  return Object.entries(sent).every(([name, value]) =>
    Object.hasOwn(stored, name)
      ? isSame(schema, prefix + name, value, stored[name])
      : value === null || name.startsWith('_penstock_') || schema.field(prefix + name)?.stored === false,
  );
}
