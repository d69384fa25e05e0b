// What a run notes in the store as it goes. Temporal forgets the checkpoints of a run that is terminated, or cancelled
// between two attempts, and can tell nothing of a run without a worker. These notes are for figures, and never resumed.
import pMap from 'p-map';
import { minus, plus } from '../core/counts.ts';
import { findDocument, saveDocument } from '../core/documents.ts';
import type { Checkpoint } from '../core/protocol.ts';
import { type Ledger, mergeNotices, NO_FIGURES, newLedger, plusUnit, type Report, reportOf } from '../core/report.ts';
import type { SinkFigures } from '../core/sink.ts';
import type { Storage } from '../core/storage.ts';
import type { Reached } from './delivery/reach.ts';
import { stateOf } from './delivery/unit.ts';
import type { History, PastRun } from './history.ts';
import { approvalKey, runFolder } from './store-layout.ts';

/** What a sink has been given since it last published. */
export interface Taken {
  accepted: number;
  /** It takes the source's records, and not rejects or an aggregate's results. */
  direct: boolean;
  /** What its destination has of them. Absent while they are staged. */
  figures?: Partial<SinkFigures> | undefined;
}

export interface UnitNote {
  unit: number;
  checkpoint: Checkpoint | undefined;
  sinks: Record<string, Taken>;
  /** Set where the routes may overlap. */
  reached?: Reached | undefined;
  /** Its writers were still at work, and may have sent more. */
  open: boolean;
}

/** A stream's last published round. */
export interface RoundNote {
  unit: number;
  tally: Ledger;
}

const notesFolder = (runId: string): string => `${runFolder(runId)}/trail`;
const roundKey = (runId: string): string => `${runFolder(runId)}/round.json`;

/** The rounds of a stream share one note. */
export async function noteUnit(store: Storage, runId: string, note: UnitNote, stream: boolean): Promise<void> {
  await saveDocument(store, `${notesFolder(runId)}/${stream ? 0 : note.unit}.json`, note, { scratch: true });
}

export async function noteRound(store: Storage, runId: string, note: RoundNote): Promise<void> {
  await saveDocument(store, roundKey(runId), note, { scratch: true });
}

/** A power cut may leave a note empty, and a run that ends removes it. */
const readNote = <T>(store: Storage, key: string): Promise<T | undefined> =>
  findDocument<T>(store, key).catch(() => undefined);

export const lastRound = (store: Storage, runId: string): Promise<RoundNote | undefined> =>
  readNote(store, roundKey(runId));

/** Those of the units from this one on. */
export async function unitNotes(store: Storage, runId: string, from = 0): Promise<UnitNote[]> {
  const folder = notesFolder(runId);
  const read = (name: string): Promise<UnitNote | undefined> => readNote(store, `${folder}/${name}`);
  const notes = await pMap(await store.children(folder), read, { concurrency: 16 });
  return notes.filter((note): note is UnitNote => note !== undefined && note.unit >= from);
}

function inNoDestination({ checkpoint, sinks, reached }: Omit<UnitNote, 'unit'>): number {
  if (checkpoint === undefined) return 0;
  const holding = Object.entries(sinks).filter(([, { direct, figures }]) => direct && figures);
  if (reached === undefined)
    return Math.max(
      holding.reduce((left, [, { accepted }]) => left - accepted, checkpoint.counts.delivered),
      0,
    );
  const lost = reached.filter(([routes]) => !holding.some(([name]) => routes.includes(name)));
  return lost.reduce((sum, [, count]) => sum + count, 0);
}

/** Adds to a ledger, which counts these units already, what has become of their records without a publication. */
export function withUnpublished(tally: Ledger, units: Omit<UnitNote, 'unit'>[]): Ledger {
  const sinks = { ...tally.sinks };
  let discarded = 0;
  for (const unit of units) {
    for (const [name, { figures }] of Object.entries(unit.sinks))
      sinks[name] = plus(sinks[name] ?? NO_FIGURES, figures ?? {});
    discarded += inNoDestination(unit);
  }
  const unsure = units.flatMap(({ open, sinks }) => Object.keys(sinks).filter((name) => open && sinks[name]?.figures));
  const notices = [...new Set(unsure)].map(
    (name) => `The figures are those of the last checkpoint. Some later records may have reached sinks.${name} too.`,
  );
  const counts = minus(tally.counts, { delivered: discarded });
  return { ...tally, counts, discarded, sinks, notices: mergeNotices(tally.notices, notices) };
}

/** Counts these units' rejects as discarded. */
export function lessRejects(tally: Ledger, units: Pick<UnitNote, 'checkpoint'>[]): Ledger {
  const rejected = units.reduce((sum, { checkpoint }) => sum + (checkpoint?.counts.rejected ?? 0), 0);
  return { ...tally, counts: minus(tally.counts, { rejected }), discarded: (tally.discarded ?? 0) + rejected };
}

/** How far a run with no report has come. */
export async function ledgerSoFar(store: Storage, runId: string): Promise<{ tally: Ledger; units: UnitNote[] }> {
  const round = await lastRound(store, runId);
  const units = await unitNotes(store, runId, round && round.unit + 1);
  const add = (tally: Ledger, { checkpoint }: UnitNote): Ledger => (checkpoint ? plusUnit(tally, checkpoint) : tally);
  return { tally: units.reduce(add, round?.tally ?? newLedger()), units };
}

/** A finite run's rejects reach its history only when it ends by itself. */
export const hasStagedRejects = ({ continuous, report }: PastRun): boolean =>
  !continuous && (!report || report.status === 'terminated');

/** The keys of all the files of rejects that a run has saved so far, in source order. */
export async function rejectKeys(history: History, past: PastRun): Promise<string[]> {
  const keys = (await history.rejectFiles(past.run.id)).map(({ key }) => key);
  for (const key of hasStagedRejects(past) ? await stagedRejects(history.store, past.run.id) : [])
    if (await history.store.stat(key)) keys.push(key);
  return keys;
}

async function stagedRejects(store: Storage, runId: string): Promise<string[]> {
  const notes = (await unitNotes(store, runId)).sort((a, b) => a.unit - b.unit);
  const files = await pMap(
    notes,
    async ({ checkpoint }) => (checkpoint ? (await stateOf(store, checkpoint)).rejects : []),
    { concurrency: 16 },
  );
  return files.flat();
}

/** The report that a terminated run could not make. */
export async function terminatedReport(store: Storage, { run, continuous }: PastRun): Promise<Report> {
  const { tally, units } = await ledgerSoFar(store, run.id);
  const left = withUnpublished(tally, units);
  if (await store.stat(approvalKey(run.id)))
    left.notices.push('It had begun to publish, so the sinks may have more than its figures say.');
  if (run.runId === undefined) left.notices.push('An earlier Penstock began it, so its figures may be too low.');
  return reportOf(run, continuous ? lessRejects(left, units) : left, continuous, { status: 'terminated' });
}
