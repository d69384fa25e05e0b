// A range as it was in one snapshot, kept in the store. A retry or a later pass must get the same rows, whatever has
// happened to the table. The file has the parents' rows; each child's, in their parents' order; for each of those
// sections and each parent, its bytes there, in 4; a line of JSON; and that line's length, in 4.
import { Chunk } from '../../../core/chunk.ts';
import { LIMITS } from '../../../core/limits.ts';
import { readAll, type Storage } from '../../../core/storage.ts';
import type { Comparison } from './compare.ts';
import type { Session } from './driver.ts';
import { keyReader, repeatedKey } from './keys.ts';
import type { Queries, Range } from './queries.ts';
import { rowEnd, tooLarge } from './rows.ts';

export type Footer = {
  rows: number;
  /** The length of each section of rows. */
  sections: number[];
  notes?: Awaited<ReturnType<Comparison['save']>> | undefined;
};

export interface Spool extends Footer {
  /** The bytes that a parent has in a section. */
  size(section: number, row: number): number;
  read(start: number, end: number): AsyncIterable<Buffer> | Iterable<Buffer>;
}

export async function* spoolBytes(
  session: Session,
  queries: Queries,
  range: Range,
  comparison?: Comparison,
): AsyncIterable<Buffer> {
  const { key, parent, children } = queries.layout;
  const { only } = comparison ?? {};
  const places = key.map(({ name }) => parent.columns.findIndex((column) => column.name === name));
  const [keyOfParent, keyOfChild] = [keyReader(queries, places), keyReader(queries, [...key.keys()])];
  const sizes: number[][] = [[], ...children.map(() => [])];
  const parents = sizes[0] as number[];
  // Equal keys come one after another, except where a collation makes others equal to them too.
  const rows = children.length > 0 || key.some(({ kind }) => kind === 'text') ? new Map<string, number>() : undefined;
  let last: string | undefined;

  function takeParent(chunk: Chunk, row: number, size: number): boolean {
    const text = keyOfParent(chunk, row);
    if (text === last || rows?.has(text)) throw repeatedKey(key, text);
    last = text;
    if (comparison?.takes(text) === false) return false;
    rows?.set(text, parents.length);
    parents.push(size);
    return true;
  }

  if (only?.length !== 0) yield* kept(session.rows(queries.parents(range, only)), takeParent);
  for (const at of parents.length > 0 ? children.keys() : []) {
    const own = parents.map(() => 0);
    let latest = 0;
    sizes[at + 1] = own;
    yield* kept(session.rows(queries.children(at, range, only)), (chunk, row, size) => {
      const text = keyOfChild(chunk, row);
      const nth = rows?.get(text);
      if (nth === undefined) return false;
      if (nth < latest) throw repeatedKey(key, text);
      latest = nth;
      (own[nth] as number) += size;
      return true;
    });
  }
  const huge = parents.findIndex(
    (_, nth) => sizes.reduce((sum, own) => sum + (own[nth] as number), 0) > LIMITS.recordBytes,
  );
  if (huge >= 0) throw tooLarge([...(rows?.keys() ?? [])][huge]);

  for (const own of sizes) yield Buffer.from(new Uint32Array(own).buffer);
  const sections = sizes.map((own) => own.reduce((sum, size) => sum + size, 0));
  const footer = Buffer.from(
    JSON.stringify({ rows: parents.length, sections, notes: await comparison?.save() } satisfies Footer),
  );
  yield Buffer.concat([footer, Buffer.from(Uint32Array.of(footer.length).buffer)]);
}

/** The rows that `takes`. */
async function* kept(
  chunks: AsyncIterable<Buffer>,
  takes: (chunk: Chunk, row: number, size: number) => boolean,
): AsyncIterable<Buffer> {
  for await (const bytes of chunks) {
    const chunk = new Chunk(bytes);
    let length = 0;
    for (let row = 0, end = 0; row < bytes.length; row = end) {
      end = rowEnd(bytes, row);
      if (!takes(chunk, row, end - row)) continue;
      if (length < row) bytes.copyWithin(length, row, end);
      length += end - row;
    }
    if (length > 0) yield bytes.subarray(0, length);
  }
}

export async function openSpool(size: number, read: Spool['read']): Promise<Spool> {
  const bytesAt = async (start: number, end: number): Promise<Buffer> =>
    Buffer.concat(await Array.fromAsync(read(start, end)));
  const start = size - 4 - (await bytesAt(size - 4, size)).readUInt32LE();
  const footer = JSON.parse((await bytesAt(start, size - 4)).toString()) as Footer;
  const { rows, sections } = footer;
  const sizes = await bytesAt(start - 4 * rows * sections.length, start);
  return { ...footer, read, size: (section, row) => sizes.readUInt32LE(4 * (section * rows + row)) };
}

export async function findSpool(store: Storage, key: string): Promise<Spool | undefined> {
  const found = await store.stat(key);
  return found && openSpool(found.size, (start, end) => (start < end ? store.read(key, start, end) : []));
}

/** For a reading that has no store. */
export async function spoolInMemory(pieces: AsyncIterable<Buffer>): Promise<Spool> {
  const bytes = await readAll(pieces);
  return openSpool(bytes.length, (start, end) => [bytes.subarray(start, end)]);
}
