// The form in which drivers give rows and the store holds them. It is PostgreSQL's DataRow message, so those need no copy:
// a byte, the length of all that follows it in 4 bytes, the number of cells in 2, and for each cell a length in 4 (-1 for
// null) and its text in UTF-8. Numbers are big-endian.
import { Fault } from '../../../core/faults.ts';
import { LIMITS } from '../../../core/limits.ts';

export const ROW_TYPE = 0x44;
/** Where in a row its first cell begins. */
export const FIRST_CELL = 7;

export const rowEnd = (bytes: Buffer, row: number): number => row + 1 + bytes.readInt32BE(row + 1);

/** The texts of a row's cells from the `first` on, up to `count` of them. */
export function cellsOf(bytes: Buffer, row: number, first = 0, count = bytes.readUInt16BE(row + 5)): (string | null)[] {
  const cells: (string | null)[] = [];
  for (let at = row + FIRST_CELL, cell = 0; cell < first + count; cell++) {
    const length = bytes.readInt32BE(at);
    at += 4 + Math.max(length, 0);
    if (cell >= first) cells.push(length < 0 ? null : bytes.toString('utf8', at - length, at));
  }
  return cells;
}

/** For a result that is small. */
export async function allRows(chunks: AsyncIterable<Buffer>): Promise<(string | null)[][]> {
  const rows: (string | null)[][] = [];
  for await (const bytes of chunks)
    for (let row = 0; row < bytes.length; row = rowEnd(bytes, row)) rows.push(cellsOf(bytes, row));
  return rows;
}

export function tooLarge(key?: string): Fault {
  const row = key === undefined ? 'A row' : `The row with the key ${JSON.stringify(key)}`;
  const limit = `${LIMITS.recordBytes / 2 ** 20} MB`;
  return new Fault(
    'permanent',
    `${row} is larger, with any children, than the limit of ${limit}. Select fewer columns or children.`,
  );
}
