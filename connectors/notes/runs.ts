import type { Storage } from '../../core/storage.ts';
import { avalanche } from '../avalanche.ts';

/**
 * A note is six 32-bit words: two of an id's hash; one with the id's check and, in its low four bits, what became of
 * the id; and three that depend on that.
 * A run is a file of notes in the order of their first word.
 */
export const WORDS = 6;
const NOTE_BYTES = WORDS * 4;

export interface IdHash {
  high: number;
  low: number;
  /** 28 more bits, which tell apart ids whose hashes are equal. Zero if not known: a mark has none. */
  check: number;
}

export const fateOf = (notes: ArrayLike<number>, at: number): number => (notes[at + 2] as number) & 15;
export const checkOf = (notes: ArrayLike<number>, at: number): number => (notes[at + 2] as number) >>> 4;

/** Leaves room for a note's place beside its first word, in a double. */
const PLACES = 2 ** 21;
const RUN_NOTES = 2 ** 17;
const FAN_IN = 32;

/** Half of an id's 64-bit hash. Marks in Solr hold these, so they must never change. */
export function idHash(id: string, half: 0 | 1): number {
  return mix(id, half ? 0x9e3779b1 : 0x5bd1e995);
}

export function idCheck(id: string): number {
  return mix(id, 0xc2b2ae3d) >>> 4 || 1;
}

function mix(id: string, multiplier: number): number {
  let h = id.length ^ multiplier;
  for (let i = 0; i < id.length; i++) {
    h = Math.imul(h ^ id.charCodeAt(i), multiplier);
    h ^= h >>> 15;
  }
  return avalanche(h) >>> 0;
}

function sorted(notes: Uint32Array): Uint32Array {
  const order = new Float64Array(notes.length / WORDS);
  for (let i = 0; i < order.length; i++) order[i] = (notes[i * WORDS] as number) * PLACES + i;
  order.sort();
  const result = new Uint32Array(notes.length);
  for (let i = 0, to = 0; i < order.length; i++) {
    const place = order[i] as number;
    const from = (place - Math.floor(place / PLACES) * PLACES) * WORDS;
    for (let word = 0; word < WORDS; word++) result[to++] = notes[from + word] as number;
  }
  return result;
}

function bytesOf(notes: Uint32Array): Uint8Array {
  return new Uint8Array(notes.buffer, notes.byteOffset, notes.byteLength);
}

/** Collects notes, and saves them as runs named `<prefix>-<number>`. */
export class RunWriter {
  readonly keys: string[] = [];
  private notes = new Uint32Array(WORDS * 1024);
  private length = 0;
  private readonly store: Storage;
  private readonly prefix: string;

  constructor(store: Storage, prefix: string) {
    this.store = store;
    this.prefix = prefix;
  }

  note(id: string, fate: number, a = 0, b = 0, c = 0): void {
    this.add(idHash(id, 0), idHash(id, 1), (idCheck(id) << 4) | fate, a, b, c);
  }

  /** Another note of an id that earlier notes tell of. */
  repeat({ high, low, check }: IdHash, fate: number, a: number, b: number, c: number): void {
    this.add(high, low, (check << 4) | fate, a, b, c);
  }

  add(high: number, low: number, fate: number, a: number, b: number, c: number): void {
    if (this.length === this.notes.length) {
      const larger = new Uint32Array(this.length * 2);
      larger.set(this.notes);
      this.notes = larger;
    }
    const { notes, length } = this;
    notes[length] = high;
    notes[length + 1] = low;
    notes[length + 2] = fate;
    notes[length + 3] = a;
    notes[length + 4] = b;
    notes[length + 5] = c;
    this.length += WORDS;
  }

  async saveIfFull(): Promise<void> {
    if (this.length >= RUN_NOTES * WORDS) await this.save();
  }

  /** May be called again if it fails. No note may be added meanwhile. */
  async save(): Promise<void> {
    while (this.length > 0) {
      const from = Math.max(0, this.length - 2 * RUN_NOTES * WORDS);
      const key = `${this.prefix}-${this.keys.length}`;
      await this.store.write(key, bytesOf(sorted(this.notes.subarray(from, this.length))));
      this.keys.push(key);
      this.length = from;
    }
  }
}

export async function* readRun(store: Storage, key: string): AsyncGenerator<Uint32Array> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of store.read(key)) {
    const bytes = Buffer.concat([rest, chunk]);
    const whole = bytes.length - (bytes.length % NOTE_BYTES);
    rest = bytes.subarray(whole);
    if (whole > 0) yield new Uint32Array(new Uint8Array(bytes.subarray(0, whole)).buffer);
  }
}

/** All the runs' notes in order. Too many runs to hold open are first merged into fewer, under `spare`. */
export async function* mergeRuns(store: Storage, keys: string[], spare: string): AsyncGenerator<Uint32Array> {
  const queue = [...keys];
  for (let made = 0; queue.length > FAN_IN; made++) {
    const key = `${spare}-${made}`;
    await saveRun(store, key, merge(store, queue.splice(0, Math.min(FAN_IN, queue.length - FAN_IN + 1))));
    queue.push(key);
  }
  yield* merge(store, queue);
}

export async function saveRun(store: Storage, key: string, pieces: AsyncIterable<Uint32Array>): Promise<void> {
  async function* bytes(): AsyncIterable<Uint8Array> {
    for await (const notes of pieces) yield bytesOf(notes);
  }
  await store.write(key, bytes());
}

/** Each round takes, from every run, the notes up to the lowest point that any of them has been read to. */
async function* merge(store: Storage, keys: string[]): AsyncGenerator<Uint32Array> {
  let runs = keys.map((key) => ({ reader: readRun(store, key), notes: new Uint32Array(0) as Uint32Array }));
  try {
    for (;;) {
      for (const run of runs) if (run.notes.length === 0) run.notes = (await run.reader.next()).value ?? run.notes;
      runs = runs.filter(({ notes }) => notes.length > 0);
      if (runs.length === 0) return;
      const bound = Math.min(...runs.map(({ notes }) => notes[notes.length - WORDS] as number));
      const parts = runs.map((run) => {
        let end = 0;
        while (end < run.notes.length && (run.notes[end] as number) <= bound) end += WORDS;
        const part = run.notes.subarray(0, end);
        run.notes = run.notes.subarray(end);
        return bytesOf(part);
      });
      yield sorted(new Uint32Array(new Uint8Array(Buffer.concat(parts)).buffer));
    }
  } finally {
    for (const { reader } of runs) await reader.return(undefined);
  }
}
