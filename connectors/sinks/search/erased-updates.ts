// A stream repeats its latest records after a crash. An update then finds no document if a later delete had been made.
import pMap from 'p-map';
import type { RunScope } from '../../../core/run.ts';
import type { WriterContext } from '../../../core/sink.ts';
import { readAll } from '../../../core/storage.ts';
import type { Posted } from './posted.ts';
import type { Placed } from './senders.ts';

/** By then a run has read again what an earlier one left unpublished. */
const CAUGHT_UP_ROUNDS = 10;

// The notes outlast their run, since the next reads its unpublished round again.
const notesFolder = ({ cache }: RunScope): string => `${cache}/erased`;
const roundName = ({ run }: RunScope, unit: number): string => `${run.id}.${unit}`;

/** The names of the rounds whose records this one may repeat, and of those that it cannot. */
async function roundsBeside(scope: RunScope, unit: number): Promise<Partial<Record<'repeated' | 'past', string[]>>> {
  // A round that is taken up again may end sooner, and leave some of its records to the next.
  const own = [roundName(scope, unit - 1), roundName(scope, unit)];
  const isCatchingUp = unit < CAUGHT_UP_ROUNDS && !scope.run.fresh;
  return Object.groupBy(await scope.store.children(notesFolder(scope)), (name) =>
    (name.startsWith(`${scope.run.id}.`) ? own.includes(name) : isCatchingUp) ? 'repeated' : 'past',
  );
}

export async function forgetErasedBefore(scope: RunScope, unit: number): Promise<void> {
  for (const name of (await roundsBeside(scope, unit)).past ?? [])
    await scope.store.remove(`${notesFolder(scope)}/${name}`);
}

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
    const key = `${notesFolder(scope)}/${roundName(scope, unit)}/${attempt.token}-${this.saves++}`;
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

  private async readEarlier(): Promise<Set<string>> {
    const { scope, unit, attempt } = this.context;
    const keys: string[] = [];
    for (const round of (await roundsBeside(scope, unit)).repeated ?? []) {
      const folder = `${notesFolder(scope)}/${round}`;
      for (const name of await scope.store.children(folder))
        if (!name.startsWith(attempt.token)) keys.push(`${folder}/${name}`);
    }
    const read = async (key: string): Promise<string[]> => String(await readAll(scope.store.read(key))).split('\n');
    return new Set((await pMap(keys, read, { concurrency: 16 })).flat());
  }
}
