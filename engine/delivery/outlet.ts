import type { Json } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import type { BatchWriter, Entry, Writer } from '../../core/sink.ts';
import type { Tracked } from './item.ts';

interface Parcel {
  entries: Entry[];
  items: Tracked[];
  bytes: number;
  /** The size of its rows, which stay in memory until it is confirmed. */
  input: number;
}

const MOST_INPUT_BYTES = 6 * 1024 * 1024;
const RELEASED: Fields = Object.freeze({});

/** Runs a write, and runs it again after a transient fault if it is `repeatable`. */
export type Persist = <T>(write: () => Promise<T>, repeatable: boolean) => Promise<T>;

/** Takes every record, and sends none. */
export const DISCARDING: BatchWriter = {
  limits: { records: 1, bytes: 1, concurrency: 1 },
  repeatable: false,
  encode: () => undefined,
  send: async () => [],
  seal: async () => undefined,
  close: async () => {},
};

/** Gathers one writer's entries into batches, and keeps a bounded number of them under way. */
export class Outlet {
  /** Records that the writer took and did not refuse. */
  accepted = 0;
  onRefusal: (item: Tracked, reason: string) => void = () => {};
  /** One that is no BatchWriter is given its records by its sink's own code. */
  readonly writer: Writer & Partial<BatchWriter>;
  readonly persist: Persist;
  private readonly filling = new Map<string | undefined, Parcel>();
  private readonly full: Parcel[] = [];
  private readonly sending = new Set<Promise<void>>();
  private failure: { error: unknown } | undefined;
  private limits: BatchWriter['limits'];

  constructor(writer: Writer, persist: Persist) {
    this.writer = writer;
    this.persist = persist;
    this.limits = (writer as BatchWriter).limits;
  }

  /** Throws what the writer's `encode` throws. */
  take(item: Tracked): void {
    const entry = (this.writer as BatchWriter).encode(item);
    // The item is kept until it is confirmed, for its row alone.
    item.record = RELEASED;
    this.accepted++;
    if (entry === undefined) return;
    const { records, bytes } = this.limits;
    let parcel = this.filling.get(entry.route);
    if (
      parcel === undefined ||
      parcel.entries.length >= records ||
      parcel.bytes + entry.size > bytes ||
      parcel.input > MOST_INPUT_BYTES
    ) {
      if (parcel !== undefined) this.full.push(parcel);
      parcel = { entries: [], items: [], bytes: 0, input: 0 };
      this.filling.set(entry.route, parcel);
    }
    if (parcel.items.at(-1)?.row !== item.row) parcel.input += item.row.end - item.row.start;
    parcel.entries.push(entry);
    parcel.items.push(item);
    parcel.bytes += entry.size;
  }

  /** Resolves once every full batch is under way. That wait is the back-pressure on the reader. */
  async dispatch(): Promise<void> {
    const { spill, repeatable } = this.writer;
    if (spill) await this.persist(() => spill.call(this.writer), repeatable);
    for (;;) {
      if (this.failure) throw this.failure.error;
      this.limits = (this.writer as BatchWriter).limits;
      if (this.full.length === 0) return;
      if (this.sending.size >= this.limits.concurrency) await Promise.race(this.sending);
      else this.send(this.full.shift() as Parcel);
    }
  }

  /** Resolves once the writer has confirmed or refused all that it took. */
  async drain(): Promise<void> {
    this.full.push(...this.filling.values());
    this.filling.clear();
    await this.dispatch();
    while (this.sending.size > 0 && !this.failure) await Promise.race(this.sending);
    if (this.failure) throw this.failure.error;
  }

  seal(flush: boolean): Promise<Json> {
    return this.persist(() => this.writer.seal(flush), this.writer.repeatable);
  }

  private send({ entries, items }: Parcel): void {
    const sent: Promise<void> = this.persist(() => (this.writer as BatchWriter).send(entries), this.writer.repeatable)
      .then((refusals) => {
        this.accepted -= refusals.length;
        for (const { index, reason } of refusals) this.onRefusal(items[index] as Tracked, reason);
      })
      .catch((error: unknown) => {
        this.failure ??= { error };
      })
      .finally(() => this.sending.delete(sent));
    this.sending.add(sent);
  }
}
