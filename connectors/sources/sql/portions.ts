import { readBuffers } from '../../../core/buffer-pool.ts';

/** Gives a stream's bytes so many at a time, as copies, so that its large buffers can be used again. */
export class Portions {
  private readonly chunks: AsyncIterator<Buffer> | Iterator<Buffer>;
  private rest: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterable<Buffer> | Iterable<Buffer>) {
    this.chunks = Symbol.asyncIterator in chunks ? chunks[Symbol.asyncIterator]() : chunks[Symbol.iterator]();
  }

  async take(length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(length);
    for (let at = 0; at < length;) {
      if (this.rest.length === 0) {
        readBuffers.give(this.rest);
        this.rest = (await this.chunks.next()).value;
      }
      const copied = this.rest.copy(bytes, at);
      this.rest = this.rest.subarray(copied);
      at += copied;
    }
    return bytes;
  }

  async close(): Promise<void> {
    await this.chunks.return?.();
    readBuffers.give(this.rest);
  }
}
