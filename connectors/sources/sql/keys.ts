import { Fault } from '../../../core/faults.ts';
import type { Column } from './driver.ts';
import type { Key, Queries } from './queries.ts';

/** Gives a key as `Row.key` has it: as the record does, and for several columns with bars between. */
export function keyText({ driver, layout }: Queries): (cells: Key) => string {
  const converters = layout.key.map((column) => driver.converter(column) ?? String);
  const text = (cell: string, at: number): string => String(converters[at]?.(cell));
  if (converters.length === 1) return (cells) => text(cells[0] as string, 0);
  return (cells) => cells.map((cell, at) => text(cell, at).replace(/[\\|]/g, '\\$&')).join('|');
}

const ADVICE = 'Set key to a column, or a list of them, that is unique and never null.';

export function nullKey({ name }: Column): Fault {
  return new Fault('permanent', `The key ${name} is null in some row of the query. ${ADVICE}`);
}

export function repeatedKey(key: Column[], text: string): Fault {
  return new Fault(
    'permanent',
    `The key ${key.map(({ name }) => name).join(', ')} repeats: more than one row of the query has ${JSON.stringify(text.slice(0, 200))}. ${ADVICE} If a join multiplies the rows, move its table to children.`,
  );
}

/** Throws if a cell is null. */
export function wholeKey(key: Column[], cells: (string | null)[]): Key {
  if (cells.includes(null)) throw nullKey(key[cells.indexOf(null)] as Column);
  return cells as Key;
}
