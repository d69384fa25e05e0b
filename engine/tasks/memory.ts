// What a source remembers between runs. A run takes the memory over once it has its locks, and saves it after it publishes.
import type { Attempt } from '../../core/attempt.ts';
import { findDocument, loadDocument, saveDocument } from '../../core/documents.ts';
import { Fault } from '../../core/faults.ts';
import type { Json } from '../../core/json.ts';
import type { Ledger } from '../../core/report.ts';
import type { Run, RunScope } from '../../core/run.ts';
import { isWindowed } from '../aggregates/aggregate.ts';
import type { UnitState } from '../delivery/unit.ts';
import { digest } from '../digest.ts';
import { storedParams } from '../ownership/parameters.ts';
import { aggregateRoute } from '../pipeline/flow.ts';
import { changesOf } from '../pipeline/incremental.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { keptSourceKey, positionsFolder } from '../store-layout.ts';
import type { Job } from './job.ts';

export interface SourceMemory extends ReturnType<typeof describe> {
  key: string;
  /** The run that has it, or had it last. */
  run: Run;
  /** Where the source keeps its files. */
  folder: string;
  position?: Json;
  /** The aggregates' open windows, by a hash of their settings. */
  windows?: Record<string, Json>;
  /** The last run that published, with its figures; and whether any run has delivered a record. */
  published?: { by: string; tally: Ledger; delivered: boolean };
  warning?: string | undefined;
}

const hash = (value: unknown): string => digest(JSON.stringify(value ?? null)).slice(0, 16);
const pointerKey = (job: Job): string => `${job.folder}/memory.json`;
export const remembers = (job: Job): boolean => job.pipeline.source.remembers !== undefined && !job.run.replays;

/** A sink is known again by where it writes, or by its settings as written, which a move or a parameter leaves alone. */
function sinkHashes({ sinks, definition }: Pipeline): { destination: string; written: string }[] {
  const written = (definition.file.value as { sinks?: Record<string, unknown> }).sinks;
  const all = [...sinks].map(([name, sink]) => ({
    destination: hash(sink.destination),
    written: hash(written?.[name]),
  }));
  return all.length > 0 ? all : [{ destination: '', written: 'none' }];
}

/** Runs that could recall one memory take turns, even if their destinations differ. */
export function positionLocks(pipeline: Pipeline, owner: string): string[] {
  const feed = pipeline.source.remembers;
  const locks = sinkHashes(pipeline).map(({ written }) => `lock-${owner}-position-${hash([feed, written])}`);
  return feed === undefined ? [] : [...new Set(locks)].sort();
}

function describe(job: Job) {
  const { source, definition } = job.pipeline;
  return {
    owner: job.owner,
    note: job.scope().reader.note,
    params: storedParams(definition),
    feed: hash([Object.keys(definition.settings.source), source.remembers]),
    format: hash(definition.settings.format),
    sinks: sinkHashes(job.pipeline),
  };
}

/** Whether the memory is of this run's owner, and of one of its sinks. The run then has the locks of its last holder. */
export function sharesOutput(job: Job, memory: SourceMemory): boolean {
  const { owner, params, feed, sinks } = describe(job);
  const shares = (by: 'destination' | 'written'): boolean =>
    sinks.some((sink) => sink[by] && memory.sinks.some((other) => other[by] === sink[by]));
  if (memory.owner === owner)
    return shares('destination') || (shares('written') && memory.feed === feed && remembers(job));
  // A pipeline's owner changes when it gains a parameter, or declares one.
  const agrees = Object.entries(memory.params).every(([name, value]) => (params[name] ?? value) === value);
  return agrees && job.scope().reader.owns(memory.note) === true && shares('destination');
}

/** Those of all the pipeline's owners, the latest first. */
export async function allMemories({ store, history }: Job): Promise<SourceMemory[]> {
  const folder = positionsFolder(history.pipeline);
  const names = (await store.children(folder)).filter((name) => name.endsWith('.json'));
  const found = await Promise.all(names.map((name) => findDocument<SourceMemory>(store, `${folder}/${name}`)));
  return found.filter((one) => one !== undefined).sort((a, b) => (a.run.id < b.run.id ? 1 : -1));
}

function newMemory(job: Job): SourceMemory {
  const folder = `${positionsFolder(job.history.pipeline)}/${job.run.id}`;
  return { ...describe(job), key: `${folder}.json`, run: job.run, folder };
}

/** Makes the owner's memory this run's, or begins a new one. */
export async function recall(job: Job, attempt: Attempt): Promise<SourceMemory | undefined> {
  if (!remembers(job)) return undefined;
  const { run, store, pipeline } = job;
  const blank = newMemory(job);
  const found = (await allMemories(job)).filter((one) => one.feed === blank.feed && sharesOutput(job, one));
  let last = found.find((one) => one.run.id === run.id) ?? (run.fresh ? undefined : found[0]);
  const { source } = pipeline;
  if (last && last.format !== blank.format && source.kind === 'stream' && !source.suitsAnyFormat?.(last.position)) {
    if (last.published?.delivered) {
      const problem = `it has changed since run ${last.published.by}, which stopped in the middle of a file.`;
      throw pipeline.definition.file.fault(['format'], `${problem} Put it back, or start over with --fresh.`);
    }
    last = undefined;
  }
  const memory = { ...(last ?? blank), run };
  attempt.assertLive();
  for (const { key, folder } of last ? [] : found) for (const old of [key, folder]) await store.remove(old);
  await saveDocument(store, memory.key, memory);
  await saveDocument(store, pointerKey(job), memory.key);
  return memory;
}

/** The memory that the run has recalled. A stream that 0.1.0 began has recalled none, and its files lie in its own folder. */
export async function heldMemory(job: Job): Promise<SourceMemory> {
  const key = await findDocument<string>(job.store, pointerKey(job));
  if (key === undefined) return { ...newMemory(job), folder: job.scope().scratch };
  const memory = await findDocument<SourceMemory>(job.store, key);
  if (memory?.run.id === job.run.id) return memory;
  throw new Fault('permanent', `This run's position, ${key} in the store, was removed or taken by another run.`);
}

export async function streamScope(job: Job): Promise<RunScope> {
  return remembers(job) ? { ...job.scope(), scratch: (await heldMemory(job)).folder } : job.scope();
}

/** Each windowed aggregate's route, with a hash of its settings. */
function windowsOf({ pipeline }: Job): { name: string; route: string; key: string }[] {
  const windowed = Object.entries(pipeline.definition.settings.aggregates).filter(([, one]) => isWindowed(one));
  return windowed.map(([name, settings]) => ({ name, route: aggregateRoute(name), key: hash([name, settings]) }));
}

/** The states of the windows that the last run left open. */
export function openWindows(job: Job, memory: SourceMemory | undefined): UnitState['writers'] {
  const open = windowsOf(job).filter(({ key }) => memory?.windows?.[key]);
  return Object.fromEntries(open.map(({ route, key }) => [route, memory?.windows?.[key]]));
}

export function noticesOf(job: Job, memory: SourceMemory | undefined): string[] {
  if (!memory?.published || changesOf(job.pipeline)) return memory?.warning ? [memory.warning] : [];
  const { published, sinks, warning, windows = {} } = memory;
  const hashes = sinkHashes(job.pipeline);
  const added = [...job.pipeline.sinks.keys()].filter((_, at) =>
    sinks.every(
      ({ destination, written }) => destination !== hashes[at]?.destination && written !== hashes[at]?.written,
    ),
  );
  const dropped = Object.keys(windows).length > Object.keys(openWindows(job, memory)).length;
  return [
    `The source goes on where run ${published.by} ended. To read it from the start, run with --fresh.`,
    ...added.map((name) => `sinks.${name} is new, and lacks the records of earlier runs.`),
    ...(dropped ? ['An aggregate has changed, so the window that the last run left open was dropped.'] : []),
    ...(warning ? [warning] : []),
  ];
}

const nextKey = (job: Job): string => `${job.folder}/remember.json`;

/** Holds what a finite source wants remembered, until the run has published. */
export async function rememberLater(job: Job, position: Json, attempt: Attempt): Promise<void> {
  attempt.assertLive();
  await saveDocument(job.store, nextKey(job), position);
}

export function toBeRemembered(job: Job): Promise<Json> {
  return findDocument<Json>(job.store, nextKey(job));
}

/** Called once every sink has published. `reached` is the state at the end of a stream's round. */
export async function remember(
  job: Job,
  tally: Ledger,
  reached: UnitState | undefined,
  attempt: Attempt,
): Promise<void> {
  const { store, run } = job;
  const memory = await heldMemory(job);
  const position = reached ? reached.position : await loadDocument<Json>(store, nextKey(job));
  // A run that ends emits its windows, and the tally then has their rows.
  const open = windowsOf(job).flatMap(({ name, route, key }) => {
    const state = reached?.writers[route] as { records: number } | undefined;
    return state?.records && !(name in tally.aggregates) ? [[key, { ...state, closed: [] }]] : [];
  });
  const published = { by: run.id, tally, delivered: Boolean(memory.published?.delivered || tally.counts.delivered) };
  if (memory.folder === job.scope().scratch) await store.write(keptSourceKey(run.id), Buffer.alloc(0));
  attempt.assertLive();
  const next = {
    ...memory,
    ...describe(job),
    position,
    windows: Object.fromEntries(open),
    published,
    warning: undefined,
  };
  await saveDocument(store, memory.key, next satisfies SourceMemory);
}
