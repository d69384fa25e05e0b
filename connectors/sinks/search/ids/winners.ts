import { loadDocument, saveDocument } from '../../../../core/documents.ts';
import type { Storage } from '../../../../core/storage.ts';

const HELD_AT_MOST = 100_000;

/** Gathers, by unit, the records that must be sent again. Each is the last with its id. */
export class WinnerLists {
  readonly units = new Set<number>();
  private readonly waiting = new Map<number, string[]>();
  private count = 0;
  private saves = 0;
  private readonly store: Storage;
  private readonly folder: string;

  constructor(store: Storage, folder: string) {
    this.store = store;
    this.folder = folder;
  }

  add(unit: number, seq: number, nth: number): void {
    const list = this.waiting.get(unit) ?? [];
    this.waiting.set(unit, list);
    list.push(placeOf(seq, nth));
    this.units.add(unit);
    this.count++;
  }

  async saveIfFull(): Promise<void> {
    if (this.count >= HELD_AT_MOST) await this.save();
  }

  async save(): Promise<void> {
    const { store, folder } = this;
    for (const [unit, list] of this.waiting) await saveDocument(store, `${folder}/winners/${unit}/${this.saves}`, list);
    this.waiting.clear();
    this.count = 0;
    this.saves++;
  }
}

/** Names a record within its unit. */
export function placeOf(seq: number, nth: number): string {
  return `${seq >>> 0}.${nth}`;
}

export async function loadWinners(store: Storage, folder: string, unit: number): Promise<Set<string>> {
  const places = new Set<string>();
  for await (const { key } of store.list(`${folder}/winners/${unit}`)) {
    for (const place of await loadDocument<string[]>(store, key)) places.add(place);
  }
  return places;
}
