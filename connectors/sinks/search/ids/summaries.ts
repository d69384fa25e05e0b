import type { Attempt } from '../../../../core/attempt.ts';
import type { Storage } from '../../../../core/storage.ts';
import { checkOf, fateOf, type IdHash, mergeRuns, WORDS } from '../../../notes/runs.ts';
import { DELETED, EXISTED, FOUND, HELD, KEPT, MADE_FROM, REJECTED, RESENT, WANTED, WRITTEN } from './fates.ts';

export type Content = [number, number, number];

/** All that the notes say of one id. */
export interface IdSummary extends IdHash {
  records: number;
  written: number;
  /** The last record in source order. */
  unit: number;
  seq: number;
  nth: number;
  lastWritten: boolean;
  lastDeleted: boolean;
  /** Of every record, if the merge asks for them. */
  places: Content[] | undefined;
  existed: boolean;
  /** Some record's note has no check, so it may be of another id, and no `KEPT` went with it. */
  unchecked: boolean;
  rejected: boolean;
  wanted: boolean;
  resent: boolean;
  found: boolean;
  /** The hashes of the content that the index held. Marks have no check, so these may be of other ids with the same hash. */
  held: Content[] | undefined;
  kept: Content[] | undefined;
  /** The hash of the key of the row that the held document was made from, where that is not its id. */
  madeFrom: [number, number] | undefined;
}

interface Merge {
  store: Storage;
  runs: string[];
  /** For its working files. */
  folder: string;
  attempt: Pick<Attempt, 'signal'>;
  everyPlace?: boolean;
  /** What `visit` fills. */
  savers: { saveIfFull(): Promise<void>; save(): Promise<void> }[];
}

/** Visits each id in the order of its hash. `neighbours` are the ids that share the hash's first word, itself included. */
export async function eachId(
  { store, runs, folder, attempt, savers, everyPlace = false }: Merge,
  visit: (summary: IdSummary, neighbours: IdSummary[]) => void,
): Promise<void> {
  let summaries: IdSummary[] = [];
  const conclude = (): void => {
    for (const summary of summaries) visit(summary, summaries);
    summaries = [];
  };
  for await (const notes of mergeRuns(store, runs, `${folder}/merged`)) {
    for (let at = 0; at < notes.length; at += WORDS) {
      if (notes[at] !== summaries[0]?.high) conclude();
      addNote(summaryOf(summaries, notes, at), notes, at, everyPlace);
    }
    attempt.signal.throwIfAborted();
    for (const saver of savers) await saver.saveIfFull();
  }
  conclude();
  for (const saver of savers) await saver.save();
}

function summaryOf(summaries: IdSummary[], notes: Uint32Array, at: number): IdSummary {
  const low = notes[at + 1] as number;
  const check = checkOf(notes, at);
  for (const summary of summaries) {
    if (summary.low !== low || (summary.check !== check && summary.check !== 0 && check !== 0)) continue;
    summary.check ||= check;
    return summary;
  }
  const summary = {
    high: notes[at] as number,
    low,
    check,
    records: 0,
    written: 0,
    unit: -1,
    seq: 0,
    nth: 0,
    lastWritten: false,
    lastDeleted: false,
    places: undefined,
    existed: false,
    unchecked: false,
    rejected: false,
    wanted: false,
    resent: false,
    found: false,
    held: undefined,
    kept: undefined,
    madeFrom: undefined,
  };
  summaries.push(summary);
  return summary;
}

function addNote(summary: IdSummary, notes: Uint32Array, at: number, everyPlace: boolean): void {
  const fate = fateOf(notes, at);
  const a = notes[at + 3] as number;
  const b = notes[at + 4] as number;
  const c = notes[at + 5] as number;
  if (fate === REJECTED) summary.rejected = true;
  else if (fate === RESENT) summary.resent = true;
  else if (fate === FOUND) summary.found = true;
  else if (fate === EXISTED) summary.existed = true;
  else if (fate === HELD) summary.held = [...(summary.held ?? []), [a, b, c]];
  else if (fate === MADE_FROM) summary.madeFrom = [a, b];
  else if (fate === KEPT) summary.kept = [...(summary.kept ?? []), [a, b, c]];
  else {
    summary.records++;
    const isSent = fate === WRITTEN || fate === DELETED;
    if (everyPlace) summary.places ??= [];
    summary.places?.push([a, b, c]);
    if (isSent) summary.written++;
    else if (fate === WANTED) summary.wanted = true;
    if (checkOf(notes, at) === 0) summary.unchecked = true;
    if ((a - summary.unit || b - summary.seq || c - summary.nth) < 0) return;
    summary.unit = a;
    summary.seq = b;
    summary.nth = c;
    summary.lastWritten = isSent;
    summary.lastDeleted = fate === DELETED;
  }
}
