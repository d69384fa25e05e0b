import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { asFault } from '../../core/faults.ts';
import type { Storage } from '../../core/storage.ts';
import { readRun, WORDS } from './runs.ts';

const PAGE_NOTES = 64;
const MOST_BYTES_IN_MEMORY = 8 * 1024 * 1024;
const LINGER_MS = 10_000;

const shared = new Map<string, { snapshot: Promise<Snapshot>; users: number; timer?: NodeJS.Timeout }>();

export interface SnapshotHandle {
  snapshot: Snapshot;
  release(): void;
}

/** Opens a run of notes for looking ids up. A thread's writers share one copy, which is kept a little past the last of them. */
export async function openSnapshot(store: Storage, run: string, lingerMs = LINGER_MS): Promise<SnapshotHandle> {
  const key = `${store.url}/${run}`;
  const handle = shared.get(key) ?? { snapshot: Snapshot.copy(store, run), users: 0 };
  shared.set(key, handle);
  handle.users++;
  clearTimeout(handle.timer);
  const snapshot = await handle.snapshot.catch((error: unknown) => {
    shared.delete(key);
    throw asFault(error, 'Cannot copy a list of ids to a temporary file');
  });
  const release = (): void => {
    if (--handle.users > 0) return;
    handle.timer = setTimeout(() => {
      shared.delete(key);
      snapshot.close();
    }, lingerMs).unref();
  };
  return { snapshot, release };
}

/** A run of notes. A long one lies in a nameless local file, and memory holds only the first word of each page. */
class Snapshot {
  private readonly firsts: number[] = [];
  /** All the notes; or, with a file, those that were read last. */
  private notes = new Uint32Array((PAGE_NOTES + 8) * WORDS);
  private file: number | undefined;

  static async copy(store: Storage, run: string): Promise<Snapshot> {
    const snapshot = new Snapshot();
    const size = (await store.stat(run))?.size ?? 0;
    if (size > MOST_BYTES_IN_MEMORY) snapshot.file = namelessFile();
    else snapshot.notes = new Uint32Array(size / 4);
    try {
      let [next, length] = [0, 0];
      for await (const notes of readRun(store, run)) {
        for (; next < notes.length; next += PAGE_NOTES * WORDS) snapshot.firsts.push(notes[next] as number);
        next -= notes.length;
        if (snapshot.file === undefined) snapshot.notes.set(notes, length);
        else writeFileSync(snapshot.file, notes);
        length += notes.length;
      }
      return snapshot;
    } catch (error) {
      snapshot.close();
      throw error;
    }
  }

  /** The notes with this hash. */
  find(high: number, low: number): number[][] {
    const { firsts, notes, file } = this;
    const found: number[][] = [];
    let page = 0;
    for (let to = firsts.length; to - page > 1;) {
      const middle = (page + to) >>> 1;
      if ((firsts[middle] as number) < high) page = middle;
      else to = middle;
    }
    for (let start = page * PAGE_NOTES * WORDS; ; start += notes.length) {
      const end = file === undefined ? notes.length : readSync(file, notes, 0, notes.byteLength, start * 4) / 4;
      for (let at = file === undefined ? start : 0; at < end; at += WORDS) {
        if ((notes[at] as number) > high) return found;
        if (notes[at] === high && notes[at + 1] === low) found.push(noteAt(notes, at));
      }
      if (file === undefined || end < notes.length) return found;
    }
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
  }
}

function noteAt(notes: Uint32Array, at: number): number[] {
  const note: number[] = [];
  for (let word = 0; word < WORDS; word++) note.push(notes[at + word] as number);
  return note;
}

function namelessFile(): number {
  const path = join(tmpdir(), `penstock-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return file;
}
