// A plug-in's pages are saved before any is loaded, since a retry, a survey and a resend must all see the same rows.
import { randomUUID } from 'node:crypto';
import type { Attempt } from '../../core/attempt.ts';
import { findDocument, saveDocument } from '../../core/documents.ts';
import { Fault } from '../../core/faults.ts';
import type { Json } from '../../core/json.ts';
import type { RunScope } from '../../core/run.ts';
import type { Splitter } from '../../core/source.ts';
import { readAll } from '../../core/storage.ts';
import { type Lines, rowsOf } from './pages.ts';

/** A file of lines in the store, of which the first is the feed's record number `first`. */
export type Chunk = { key: string; first: number; bytes: number };

/** Some more chunks, and the position after them. */
export type Checkpoint = { chunks: Chunk[]; records: number; position: Json; ended: boolean };

const MB = 1024 * 1024;
const CHUNK_BYTES = MB;
const CHECKPOINT_MS = 1000;
const BATCH_ROWS = 1000;
const SPLITS_A_PAGE = 100;

/** Goes on from the last checkpoint in the store, until the feed ends or fails. `saved` gathers the checkpoints. */
export async function spool(
  read: (position: Json) => AsyncIterable<Lines>,
  { store, scratch }: RunScope,
  attempt: Attempt,
  saved: Checkpoint[],
): Promise<Chunk[]> {
  const nextKey = (): string => `${scratch}/pages/${saved.length}.json`;
  for (;;) {
    const found = await findDocument<Checkpoint>(store, nextKey());
    if (found === undefined) break;
    saved.push(found);
  }
  const all = (): Chunk[] => saved.flatMap(({ chunks }) => chunks);
  if (saved.at(-1)?.ended) return all();

  let { records = 0, position } = saved.at(-1) ?? {};
  let bytes = all().reduce((sum, chunk) => sum + chunk.bytes, 0);
  let [chunks, held, heldBytes, due] = [[] as Chunk[], [] as string[], 0, Date.now() + CHECKPOINT_MS];

  async function writeChunk(): Promise<void> {
    const chunk = { key: `${scratch}/pages/${randomUUID()}`, first: records - held.length, bytes: heldBytes };
    await store.write(chunk.key, Buffer.from(held.join('\n')));
    chunks.push(chunk);
    [held, heldBytes] = [[], 0];
  }

  async function checkpoint(ended: boolean): Promise<void> {
    if (held.length > 0) await writeChunk();
    const next = { chunks, records, position, ended };
    attempt.assertLive();
    if (!(await saveDocument(store, nextKey(), next, { exclusive: true })))
      throw new Fault('transient', 'Another attempt has saved these pages.');
    saved.push(next);
    [chunks, due] = [[], Date.now() + CHECKPOINT_MS];
  }

  // What follows the last position is read again, so it must not be in a checkpoint.
  let isAtPosition = false;
  try {
    for await (const page of read(position)) {
      isAtPosition = false;
      for (const line of page.lines) {
        held.push(line);
        records++;
        heldBytes += line.length;
        bytes += line.length;
        if (heldBytes >= CHUNK_BYTES) await writeChunk();
      }
      position = page.position;
      if (position !== undefined && Date.now() >= due) await checkpoint(false);
      else isAtPosition = position !== undefined;
      attempt.report({ bytes, retrying: undefined });
    }
  } catch (error) {
    if (isAtPosition) await checkpoint(false).catch(() => undefined);
    throw error;
  }
  await checkpoint(true);
  return all();
}

/** By default a split is a twelfth of the feed, within 4 to 256 MB. */
export function spoolSplitter(
  source: string,
  all: Chunk[],
  { store }: RunScope,
  fixedSize: number | undefined,
): Splitter<Chunk[], { chunk: number; skip: number }> {
  return {
    async splits(after, _page, whole) {
      const share = all.reduce((sum, { bytes }) => sum + bytes, 0) / 12;
      const size = whole ? Number.POSITIVE_INFINITY : (fixedSize ?? Math.min(Math.max(share, 4 * MB), 256 * MB));
      const splits: Chunk[][] = [];
      let at = Number(after ?? 0);
      while (at < all.length && splits.length < SPLITS_A_PAGE) {
        const start = at;
        for (let bytes = 0; at < all.length && bytes < size; at++) bytes += (all[at] as Chunk).bytes;
        splits.push(all.slice(start, at));
      }
      return { splits, next: at < all.length ? at : undefined };
    },

    label: ([chunk]) => `${source}, from record ${(chunk?.first ?? 0) + 1}`,

    async *read(chunks, from) {
      for (let chunk = from?.chunk ?? 0; chunk < chunks.length; chunk++) {
        const { key, first, bytes } = chunks[chunk] as Chunk;
        const lines = (await readAll(store.read(key))).toString().split('\n');
        for (let skip = chunk === from?.chunk ? from.skip : 0; skip < lines.length; skip += BATCH_ROWS) {
          const rows = rowsOf(source, lines.slice(skip, skip + BATCH_ROWS), first + skip);
          const positionAfter = (count: number): Json => ({ chunk, skip: skip + count });
          const share = Math.round((bytes * rows.length) / lines.length);
          yield { rows, position: positionAfter(rows.length), positionAfter, bytes: share };
        }
      }
    },
  };
}
