// A stream repeats its latest records after a crash. An update then finds no document if a later delete had been made.
import pMap from 'p-map';
import type { WriterContext } from '../../../core/sink.ts';
import { readAll } from '../../../core/storage.ts';
import type { Posted } from './posted.ts';
import { spoolFolder } from './proof/spool.ts';
import type { Placed } from './senders.ts';

/** Notes, before each delete, the round's updates that it erases. When those come again they count as they did at first. */
export class ErasedUpdates {
  private readonly context: WriterContext;
  /** By id: the `recordId` of each update that this writer has made. */
  private readonly made = new Map<string, string[]>();
  /** For a batch that this same writer sends again. */
  private readonly erased = new WeakSet<Posted>();
  private earlier: Set<string> | undefined;
  private saves = 0;

  constructor(context: WriterContext) {
    this.context = context;
  }

  /** Each group has one id's records, which are about to be written. */
  async beforeWrite(groups: Placed[][], missing: Set<Posted>): Promise<void> {
    const { scope, unit, attempt } = this.context;
    const recordIds = groups.flatMap((group) => {
      if (!group.some(({ kind }) => kind === 'delete')) return [];
      const own = group.filter((one) => one.kind === 'update' && !missing.has(one));
      for (const update of own) this.erased.add(update);
      return [...(this.made.get(group[0]?.id as string) ?? []), ...own.map(({ recordId }) => recordId)];
    });
    if (recordIds.length === 0) return;
    const key = `${spoolFolder(scope, unit)}/erased/${attempt.token}-${this.saves++}`;
    await scope.store.write(key, Buffer.from(recordIds.join('\n')));
  }

  afterWrite(made: Placed[]): void {
    for (const { id, kind, recordId } of made) {
      if (kind === 'delete') this.made.delete(id);
      else this.made.getOrInsert(id, []).push(recordId as string);
    }
  }

  /** Of updates that found no document, those that an earlier try has made. */
  async among(updates: Placed[]): Promise<Placed[]> {
    this.earlier ??= await this.readEarlier();
    return updates.filter((one) => this.erased.has(one) || this.earlier?.has(one.recordId as string));
  }

  /** A round that is taken up again may end sooner, and leave some of its records to the next. */
  private async readEarlier(): Promise<Set<string>> {
    const { scope, unit, attempt } = this.context;
    const keys: string[] = [];
    for (const folder of [unit - 1, unit].map((number) => `${spoolFolder(scope, number)}/erased`)) {
      for (const name of await scope.store.children(folder))
        if (!name.startsWith(attempt.token)) keys.push(`${folder}/${name}`);
    }
    const read = async (key: string): Promise<string[]> => String(await readAll(scope.store.read(key))).split('\n');
    return new Set((await pMap(keys, read, { concurrency: 16 })).flat());
  }
}
