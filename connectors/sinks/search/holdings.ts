// What an incremental run goes by, to tell that the index still has the documents of the rows that it leaves out.
import type { RunScope } from '../../../core/run.ts';
import type { Driver } from './driver.ts';
import type { Verdict } from './ids/reconcile.ts';
import { ReplyError } from './reply-error.ts';
import type { SearchSettings } from './settings.ts';

/** Only `sync` can tell its own documents from others. The rest notice only an index that was emptied. */
export async function countHeld(
  driver: Driver,
  { collection, mode }: SearchSettings,
  { tag }: RunScope,
): Promise<number> {
  try {
    return mode === 'sync'
      ? await driver.count(collection, { tags: [tag] })
      : Math.min(await driver.count(collection), 1);
  } catch (error) {
    if (error instanceof ReplyError && error.isAbsence) return 0;
    throw error;
  }
}

/** A document knows only one row. If another has its id too, it must not go when that one does, so all are read again. */
export async function holdings(
  driver: Driver,
  settings: SearchSettings,
  scope: RunScope,
  { duplicates, displaced, untraced, expected }: Verdict,
): Promise<number | undefined> {
  if (settings.mode !== 'sync') return countHeld(driver, settings, scope);
  return duplicates || displaced || untraced ? undefined : expected;
}
