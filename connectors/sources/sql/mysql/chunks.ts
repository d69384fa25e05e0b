import { FIRST_CELL, ROW_TYPE } from '../rows.ts';

const CHUNK_BYTES = 256 * 1024;

/** Writes rows in the form of `rows.ts`, and gives them to `emit` some at a time. */
export class Chunks {
  readonly #emit: (chunk: Buffer) => void;
  #bytes = Buffer.alloc(0);
  #end = 0;

  constructor(emit: (chunk: Buffer) => void) {
    this.#emit = emit;
  }

  add(cells: (string | null)[]): void {
    let most = FIRST_CELL;
    for (const cell of cells) most += 4 + (cell === null ? 0 : cell.length * 3);
    if (this.#end + most > this.#bytes.length) {
      this.flush();
      this.#bytes = Buffer.allocUnsafe(Math.max(most, CHUNK_BYTES));
    }
    const bytes = this.#bytes;
    const row = this.#end;
    let at = row + FIRST_CELL;
    for (const cell of cells) {
      const length = cell === null ? -1 : bytes.write(cell, at + 4);
      at = bytes.writeInt32BE(length, at) + Math.max(length, 0);
    }
    bytes[row] = ROW_TYPE;
    bytes.writeInt32BE(at - row - 1, row + 1);
    bytes.writeUInt16BE(cells.length, row + 5);
    this.#end = at;
  }

  flush(): void {
    const chunk = this.#bytes.subarray(0, this.#end);
    this.#bytes = this.#bytes.subarray(this.#end);
    this.#end = 0;
    if (chunk.length > 0) this.#emit(chunk);
  }
}
