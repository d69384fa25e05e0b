import type { Chunk } from '../../../core/chunk.ts';
import { Fault } from '../../../core/faults.ts';
import { numberOf } from '../../../core/numbers.ts';
import { detached, rowKey } from '../../../core/records.ts';
import type { Column } from './driver.ts';
import type { Key, Queries } from './queries.ts';
import { cellsOf, FIRST_CELL } from './rows.ts';

/** Gives a key as `Row.key` has it: as the record does, and for several columns with bars between. */
export function keyText({ driver, layout }: Queries): (cells: Key) => string {
  const converters = layout.key.map((column) => driver.converter(column) ?? String);
  const text = (cell: string, at: number): string => String(converters[at]?.(cell));
  if (converters.length === 1) return (cells) => text(cells[0] as string, 0);
  return (cells) => rowKey(cells.map(text));
}

/** The same for a row that has the key's cells at these places. It throws if one is null. */
export function keyReader(queries: Queries, places: number[]): (chunk: Chunk, row: number) => string {
  const { key } = queries.layout;
  const textOf = keyText(queries);
  const general = ({ bytes }: Chunk, row: number): string =>
    textOf(
      wholeKey(
        key,
        places.map((place) => cellsOf(bytes, row, place, 1)[0] ?? null),
      ),
    );
  const [column, place] = [key[0] as Column, places[0] as number];
  const convert = queries.driver.converter(column);
  if (key.length > 1 || (convert && (convert !== numberOf || column.fractional))) return general;
  // Most keys are one cell that needs no conversion.
  return (chunk, row) => {
    let at = row + FIRST_CELL;
    for (let cell = 0; cell < place; cell++) at += 4 + Math.max(chunk.view.getInt32(at), 0);
    const length = chunk.view.getInt32(at);
    return length < 0 ? general(chunk, row) : detached(chunk.slice(at + 4, at + 4 + length));
  };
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
