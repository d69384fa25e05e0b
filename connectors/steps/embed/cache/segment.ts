// A file of the cache. Its head has a key and a time of use for each entry, and its body a checksum and a vector for
// each. One with no dimensions has no body, and only notes uses. All numbers are little-endian.
import { hash, randomUUID } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { Fault } from '../../../../core/faults.ts';
import { readAll, type Storage } from '../../../../core/storage.ts';

export const FOLDER = 'embeddings';
export const KEY_BYTES = 16;
const HEAD_BYTES = KEY_BYTES + 8;
const NAME = /^(\d{13})-\w+-(\d+)x(\d+)$/;

export interface Entry {
  /** In hex: a hash of the model and the text. */
  key: string;
  /** When the last run that used it began. */
  used: number;
  vector?: Float32Array | undefined;
}

export class Segment {
  /** Later ones sort after earlier ones. */
  readonly name: string;
  readonly count: number;
  readonly dimensions: number;
  readonly slotBytes: number;
  readonly bytes: number;
  private readonly time: number;
  private readonly key: string;
  private readonly store: Storage;

  constructor(store: Storage, name: string) {
    [this.time, this.count, this.dimensions] = (NAME.exec(name) as string[]).slice(1).map(Number) as [0, 0, 0];
    this.store = store;
    this.name = name;
    this.key = `${FOLDER}/${name}`;
    this.slotBytes = this.dimensions && 4 + 4 * this.dimensions;
    this.bytes = this.count * (HEAD_BYTES + this.slotBytes);
  }

  static async names(store: Storage): Promise<string[]> {
    return (await store.children(FOLDER)).filter((name) => NAME.test(name));
  }

  /** The entries' vectors have one length. Workers that rewrite the same `sources` alike write the same file. */
  static async write(store: Storage, entries: Entry[], sources: Segment[] = []): Promise<Segment> {
    const isNew = sources.length === 0;
    const time = isNew ? Date.now() : Math.max(...sources.map((source) => source.time)) + 1;
    const seed = isNew ? randomUUID() : [...sources.map(({ name }) => name), ...entries.map(({ key }) => key)].join();
    const shape = `${entries.length}x${entries[0]?.vector?.length ?? 0}`;
    const segment = new Segment(store, `${time}-${hash('sha256', seed).slice(0, 16)}-${shape}`);
    const bytes = Buffer.alloc(segment.bytes);
    for (const [slot, { key, used, vector }] of entries.entries()) {
      bytes.write(key, slot * HEAD_BYTES, 'hex');
      bytes.writeDoubleLE(used, slot * HEAD_BYTES + KEY_BYTES);
      if (vector === undefined) continue;
      const values = new Uint8Array(vector.buffer, vector.byteOffset, vector.byteLength);
      bytes.set(values, bytes.writeUInt32LE(crc32(values, crc32(key)), segment.offset(slot)));
    }
    await store.write(segment.key, bytes, { scratch: isNew });
    return segment;
  }

  /** Its entries without their vectors. This and the other reads give undefined if the file has gone. */
  async head(): Promise<Entry[] | undefined> {
    const bytes = await this.read(0, this.offset(0));
    const entry = (at: number): Entry => ({
      key: bytes?.toString('hex', at, at + KEY_BYTES) as string,
      used: bytes?.readDoubleLE(at + KEY_BYTES) || 0,
    });
    return bytes && Array.from({ length: bytes.length / HEAD_BYTES }, (_, slot) => entry(slot * HEAD_BYTES));
  }

  /** The vectors in these slots, which rise, by one read. A damaged one is undefined. */
  async vectors(wanted: { key: string; slot: number }[]): Promise<(Float32Array | undefined)[] | undefined> {
    const start = this.offset(wanted[0]?.slot ?? 0);
    const bytes = await this.read(start, this.offset((wanted.at(-1)?.slot ?? -1) + 1));
    if (bytes === undefined) return undefined;
    return wanted.map(({ key, slot }) => {
      const own = bytes.subarray(this.offset(slot) - start, this.offset(slot + 1) - start);
      const isSound = own.length === this.slotBytes && own.readUInt32LE() === crc32(own.subarray(4), crc32(key));
      return isSound ? new Float32Array(new Uint8Array(own.subarray(4)).buffer) : undefined;
    });
  }

  remove(): Promise<void> {
    return this.store.remove(this.key);
  }

  private offset(slot: number): number {
    return this.count * HEAD_BYTES + slot * this.slotBytes;
  }

  private async read(start: number, end: number): Promise<Buffer | undefined> {
    try {
      return await readAll(this.store.read(this.key, start, end));
    } catch (error) {
      if (error instanceof Fault && error.kind === 'permanent' && !(await this.store.stat(this.key))) return undefined;
      throw error;
    }
  }
}
