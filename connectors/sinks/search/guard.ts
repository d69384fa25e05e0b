import { exceeds, shareText } from '../../../core/counts.ts';
import { Fault } from '../../../core/faults.ts';
import type { Run } from '../../../core/run.ts';
import type { SearchSettings } from './settings.ts';

/** Refuses a load that would take `lost` of the `held` documents away, if that is past `maxDelete`. */
export function guardDeletes(
  { maxDelete, mode, collection, delete: deletes }: SearchSettings,
  { force }: Run,
  { accepted, held, lost }: { accepted?: number; held: number; lost: number },
  by: string = mode,
): void {
  if (force) return;
  const limit = shareText(maxDelete);
  const tooMany = exceeds(lost, held, maxDelete);
  const spared =
    mode === 'rebuild'
      ? 'The alias was not swapped.'
      : deletes && by === mode
        ? 'None that left the feed was deleted.'
        : 'Nothing was deleted.';
  if (accepted === 0 && limit !== '100%' && (lost === 0 || tooMany)) {
    throw new Fault(
      'permanent',
      `The feed has no records for ${collection}, so ${mode} would leave it empty. ${spared} Check the feed; if it is meant to be empty, run again with --force or maxDelete: 100%.`,
    );
  }
  if (!tooMany) return;
  const percent = Math.ceil((100 * lost) / held);
  throw new Fault(
    'permanent',
    `${by} would remove ${lost} of the ${held} documents in ${collection}, and maxDelete is ${limit}. ${spared} Check that the feed is whole; if it is, run again with --force or maxDelete: ${percent}%.`,
  );
}

/** Whether a rebuild may let go of a document that it cannot copy. */
export function isLenient({ maxDelete }: SearchSettings, { force }: Run): boolean {
  return force === true || shareText(maxDelete) === '100%';
}
