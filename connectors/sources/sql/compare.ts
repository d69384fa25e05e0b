// Finds the rows of a range that are not as the last published run saw them. Keys and fingerprints are compared, and no
// latest timestamp, so it does not matter when a transaction commits, nor what any clock says.
import type { Storage } from '../../../core/storage.ts';
import { checkOf, fateOf, idCheck, idHash, RunWriter } from '../../notes/runs.ts';
import { openSnapshot } from '../../notes/snapshot.ts';
import type { Session } from './driver.ts';
import { keyText, repeatedKey, wholeKey } from './keys.ts';
import { SEEN } from './notes.ts';
import type { Plan } from './plan.ts';
import type { Key, Queries, Range } from './queries.ts';
import { cellsOf, rowEnd } from './rows.ts';

export interface Comparison {
  /** The keys to ask for. Undefined if they are so many that the whole range is cheaper. */
  only: Key[] | undefined;
  /** Called for each row that comes. False if it is unchanged. */
  takes(key: string): boolean;
  /** Saves the notes, and gives their runs. */
  save(): Promise<{ read: string[]; unchanged: string[] }>;
}

const MOST_VALUES = 10_000;

export async function compareRange(
  session: Session,
  queries: Queries,
  range: Range,
  { known, horizons }: NonNullable<Plan['tracking']>,
  { store, prefix }: { store: Storage; prefix: string },
): Promise<Comparison> {
  const { key } = queries.layout;
  const textOf = keyText(queries);
  const [read, unchanged] = [new RunWriter(store, `${prefix}-read`), new RunWriter(store, `${prefix}-unchanged`)];
  // Null for a row that is unchanged.
  const prints = new Map<string, string | null>();
  const changed: Key[] = [];
  const both = known && String(known.horizons) !== String(horizons) ? [known.horizons, horizons] : [horizons];
  const handle = known && (await openSnapshot(store, known.run));
  const isKnown = (text: string, print: string): boolean => {
    const notes = handle?.snapshot.find(idHash(text, 0), idHash(text, 1)) ?? [];
    const [note, other] = notes.filter((one) => checkOf(one, 0) === idCheck(text));
    return !!note && !other && fateOf(note, 0) === SEEN && note[3] === idHash(print, 0) && note[4] === idHash(print, 1);
  };
  try {
    for await (const bytes of session.rows(queries.fingerprints(range, both))) {
      for (let row = 0; row < bytes.length; row = rowEnd(bytes, row)) {
        const cells = cellsOf(bytes, row);
        const [rows, before, now = before] = cells.splice(key.length) as [string, string, string?];
        const text = textOf(wholeKey(key, cells));
        if (Number(rows) > 1) throw repeatedKey(key, text);
        const isSame = isKnown(text, before);
        prints.set(text, isSame ? null : now);
        if (isSame) unchanged.note(text, SEEN, idHash(now, 0), idHash(now, 1));
        else if (changed.length <= MOST_VALUES) changed.push(cells as Key);
      }
    }
  } finally {
    handle?.release();
  }
  return {
    only: changed.length * key.length <= MOST_VALUES && changed.length * 2 <= prints.size ? changed : undefined,
    takes(text) {
      const print = prints.get(text);
      if (print) read.note(text, SEEN, idHash(print, 0), idHash(print, 1));
      return print !== null;
    },
    async save() {
      await Promise.all([read.save(), unchanged.save()]);
      return { read: read.keys, unchanged: unchanged.keys };
    },
  };
}
