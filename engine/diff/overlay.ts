import { Fault } from '../../core/faults.ts';
import type { Storage, Stored, WriteOptions } from '../../core/storage.ts';

/** A storage that reads as `base` would after the same calls, and leaves it as it is. What is written goes to `top`. */
export class Overlay implements Storage {
  readonly url: string;
  private readonly base: Storage;
  private readonly top: Storage;
  /** Objects and folders of `base` that count as gone. */
  private readonly removed = new Set<string>();

  constructor(base: Storage, top: Storage) {
    this.url = base.url;
    this.base = base;
    this.top = top;
  }

  async stat(key: string): Promise<Stored | undefined> {
    return (await this.top.stat(key)) ?? (this.isRemoved(key) ? undefined : this.base.stat(key));
  }

  async *read(key: string, start?: number, end?: number, etag?: string): AsyncIterable<Buffer> {
    yield* (this.isRemoved(key) || (await this.top.stat(key)) ? this.top : this.base).read(key, start, end, etag);
  }

  async write(key: string, data: Uint8Array | AsyncIterable<Uint8Array>, options?: WriteOptions): Promise<boolean> {
    if (options?.exclusive && (await this.stat(key))) return false;
    return this.top.write(key, data, { ...options, scratch: true });
  }

  async *list(folder: string): AsyncIterable<Stored> {
    yield* this.top.list(folder);
    for await (const stored of this.base.list(folder))
      if (!this.isRemoved(stored.key) && !(await this.top.stat(stored.key))) yield stored;
  }

  async children(folder: string): Promise<string[]> {
    const [own, below] = await Promise.all([this.top.children(folder), this.base.children(folder)]);
    return [...new Set([...own, ...below.filter((name) => !this.isRemoved(folder ? `${folder}/${name}` : name))])];
  }

  async move(from: string, to: string): Promise<void> {
    if (await this.top.stat(from)) await this.top.move(from, to);
    else if (await this.stat(from)) await this.write(to, this.read(from));
    else if (!(await this.stat(to))) throw new Fault('permanent', `Cannot move ${from}: it is not in ${this.url}.`);
    this.removed.add(from);
  }

  async remove(key: string): Promise<void> {
    this.removed.add(key);
    await this.top.remove(key);
  }

  prune(folder: string): Promise<void> {
    return this.top.prune(folder);
  }

  private isRemoved(key: string): boolean {
    for (let end = key.length; end > 0; end = key.lastIndexOf('/', end - 1))
      if (this.removed.has(key.slice(0, end))) return true;
    return false;
  }
}
