import { toJson } from '../../../../core/json.ts';
import { type Fields, isFields } from '../../../../core/records.ts';
import type { FieldChange } from '../../../../core/sink.ts';
import { isSame } from '../schema/sameness.ts';
import type { Schema } from '../schema/schema.ts';

const SHOWN = { characters: 80, before: 20 };

/** How the document `id` differs. A child is named as its id names it, so a child's field is `variants/A1.price`. */
export function fieldChanges(schema: Schema, id: string, old: Fields, next: Fields, prefix = ''): FieldChange[] {
  const { uniqueKey } = schema;
  const childrenIn = (value: unknown): Map<string, Fields> => {
    const children = [value].flat().filter((one): one is Fields => isFields(one) && uniqueKey in one);
    return new Map(children.map(({ [uniqueKey]: key, ...fields }) => [String(key), fields]));
  };
  return Object.keys({ ...next, ...old }).flatMap((name): FieldChange[] => {
    const [before, after] = [old, next].map((fields) =>
      Object.hasOwn(fields, name) ? (fields[name] ?? undefined) : undefined,
    );
    const [had, has] = [childrenIn(before), childrenIn(after)];
    if (had.size + has.size === 0) {
      const isUnseen = before === undefined && schema.field(prefix + name)?.stored === false;
      if (name === uniqueKey || name.startsWith('_penstock_') || isUnseen) return [];
      return isSame(schema, prefix + name, after, before) ? [] : [{ name, old: before, new: after }];
    }
    return [...new Map([...has, ...had]).keys()].flatMap((key) => {
      const [was, is] = [had.get(key), has.get(key)];
      const child = key.startsWith(`${id}/`) ? key.slice(id.length + 1) : `${name}/${key}`;
      if (!was || !is) return [{ name: child, old: was, new: is }];
      const own = fieldChanges(schema, key, was, is, schema.childPrefix(name));
      return own.map((change) => ({ ...change, name: `${child}.${change.name}` }));
    });
  });
}

/** A long value becomes a piece of its text, from just before the first place where the two differ. */
export function shortened(change: FieldChange, redact: (text: string) => string): FieldChange {
  const textOf = (value: unknown): string => (typeof value === 'string' ? value : (toJson(value) ?? ''));
  // First, since a piece of a secret would not be recognised.
  const [old = '', next = ''] = [change.old, change.new].map((value) => redact(textOf(value)));
  let same = 0;
  while (same < old.length && old[same] === next[same]) same++;
  const start = same < SHOWN.characters ? 0 : same - SHOWN.before;
  const end = start + SHOWN.characters;
  const piece = (value: unknown, text: string): unknown =>
    start === 0 && text.length <= end && text === textOf(value)
      ? value
      : `${start > 0 ? '…' : ''}${text.slice(start, end).toWellFormed()}${text.length > end ? '…' : ''}`;
  return { name: redact(change.name), old: piece(change.old, old), new: piece(change.new, next) };
}
