import { loadDocument } from '../../core/documents.ts';
import type { Json } from '../../core/json.ts';
import type { Manifest, UnitRef } from '../../core/protocol.ts';
import type { Splitter } from '../../core/source.ts';
import { isWindowed } from '../aggregates/aggregate.ts';
import { fileSplitter } from '../reading/file-splitter.ts';
import type { Input } from '../reading/inputs.ts';
import { replaying } from '../replay.ts';
import type { Job, Task } from './job.ts';

/** Each unit loads one split. `first` is the number of the page's first unit. */
type Page = { first: number; units: unknown[]; next: Json };

/** By sink, the units that it wants again. */
export type Resends = Record<string, number[]>;

// A stream's aggregate gives results round after round, and a sink must never see one number twice.
const UNITS_A_ROUND = 1000;

const pageKey = (manifest: Manifest, page: number): string => `${manifest.key}.pages/${page}.json`;

export async function splitOf(job: Job, manifest: Manifest, { page, unit }: Omit<UnitRef, 'label'>): Promise<unknown> {
  const { first, units } = await job.list<Page>(pageKey(manifest, page));
  return units[unit - first];
}

/** Rejects and aggregates' results are files in the store, whatever the source is. */
export async function splitterOf(job: Job, { key, from }: Manifest): Promise<Splitter<unknown, never>> {
  const { source, inputs, plainInputs, definition } = job.pipeline;
  const isSource = from === undefined && job.run.replays === undefined;
  if (isSource && source.kind === 'splits')
    return source.splitter((await job.list<{ plan: Json }>(key)).plan, job.scope(), definition.settings.units.size);
  const files = fileSplitter(
    isSource ? inputs : plainInputs,
    () => job.list<Input[]>(key),
    definition.settings.units.size,
  );
  return isSource || from !== undefined ? files : replaying(files);
}

/** Gives one page of units, so that loading can begin while the rest is cut. Every pass gets the same pages. */
export const split: Task<'split'> = async (job, { manifest, page, only }, attempt) => {
  const key = pageKey(manifest, page);
  const splitter = await splitterOf(job, manifest);
  if (!(await job.store.stat(key))) {
    const before = page === 0 ? undefined : await job.list<Page>(pageKey(manifest, page - 1));
    // A window is a stretch of the source's order, so one unit must read all of it.
    const whole =
      manifest.from === undefined && Object.values(job.pipeline.definition.settings.aggregates).some(isWindowed);
    const { splits, next } = await splitter.splits(before?.next, page, whole, attempt.signal);
    const first = before ? before.first + before.units.length : (manifest.round ?? 0) * UNITS_A_ROUND;
    await job.saveList(key, { first, units: splits, next }, { exclusive: true });
  }
  const { first, units, next } = await job.list<Page>(key);
  const wanted =
    only === undefined ? undefined : new Set(Object.values(await loadDocument<Resends>(job.store, only)).flat());
  const refs = units.map(
    (one, at): UnitRef => ({ unit: first + at, page, label: job.pipeline.redact(splitter.label(one)) }),
  );
  return { units: refs.filter(({ unit }) => wanted?.has(unit) ?? true), last: next === undefined };
};
