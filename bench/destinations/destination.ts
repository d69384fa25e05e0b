import { hash, randomUUID } from 'node:crypto';

/** Where a workload's contenders write. It is readied before the clock starts, alike for all of them. */
export interface Destination {
  /** Tells a contender where it is. */
  env: Record<string, string>;
  /** Leaves it ready and empty. */
  clear(): Promise<void>;
  /** All that it holds after a run in this folder. */
  read(digest: Digest, folder: string): Promise<void>;
  remove(): Promise<void>;
}

export function uniqueName(): string {
  return `bench_${randomUUID().slice(0, 8)}`;
}

/** A request in JSON to a search engine. */
export async function call<T>(url: string, body?: unknown, method = body ? 'POST' : 'GET'): Promise<T> {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method, headers, body: body ? JSON.stringify(body) : null });
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as T;
}

/** A sum of the records' hashes. It is blind to the order of records and keys, and sees a record that comes twice. */
export class Digest {
  count = 0;
  #sum = 0;

  /** `place` is what else must agree: a record's folder, or its key. */
  add(record: object, place = ''): void {
    const text = place + JSON.stringify(Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1)));
    this.#sum = (this.#sum + Number.parseInt(hash('sha1', text).slice(0, 13), 16)) % 2 ** 52;
    this.count++;
  }

  toString(): string {
    return `${this.count} records, ${this.#sum.toString(16)}`;
  }
}
