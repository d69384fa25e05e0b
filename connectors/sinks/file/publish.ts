import { posix } from 'node:path';
import pMap from 'p-map';
import type { Attempt } from '../../../core/attempt.ts';
import { findDocument, loadDocument, saveDocument } from '../../../core/documents.ts';
import { Fault } from '../../../core/faults.ts';
import type { PublishContext } from '../../../core/sink.ts';
import { type EarlierFile, earlierFiles } from './earlier.ts';
import { gather } from './gather.ts';
import type { Output } from './output.ts';
import { unitState } from './writer.ts';

const AT_ONCE = { concurrency: 16 };

/** The other tags whose files the run replaces. */
export type Plan = { inherited: string[] } | null;

/** All that a publication changes. It is saved before the first change, so that a repeat finishes the same one. */
interface Journal {
  moves: [staged: string, key: string][];
  /** An earlier load's files that no move replaces. */
  stale: string[];
  notices: string[];
}

/** Moves the accepted files into place and clears away the rest. Returns notices. */
export async function publish(output: Output, context: PublishContext): Promise<string[]> {
  const { storage, scope, settings } = output;
  const unit = context.outputs[0]?.unit ?? 0;
  const idle = context.outputs.every(({ state }) => unitState(state).bytes + unitState(state).assembled.length === 0);
  const notices =
    idle && output.provenance !== 'load'
      ? []
      : await carryOut(output, await journalOf(output, context, unit), unit, context.attempt);
  context.attempt.assertLive();
  await storage.remove(context.final ? output.staging : output.stagingOf(unit));
  if (!context.final) await storage.prune(output.staging);
  if (scope.stream) for (const { unit } of context.outputs) await scope.store.remove(output.unitFolder(unit));
  if (settings.done && context.final) await storage.write(settings.done, Buffer.alloc(0));
  return notices;
}

const journals = ({ scope }: Output): string => `${scope.scratch}/journals`;

export async function hasBegun(output: Output): Promise<boolean> {
  return (await output.scope.store.children(journals(output))).length > 0;
}

export async function hasJournal(output: Output, { outputs }: PublishContext): Promise<boolean> {
  return (await output.scope.store.children(journals(output))).includes(String(outputs[0]?.unit ?? 0));
}

/** Carries out to its end a publication that has begun, since the files that it replaces may be gone already. */
export async function recover(output: Output, attempt: Attempt): Promise<string[]> {
  const { storage, scope, settings } = output;
  for (const unit of await scope.store.children(journals(output))) {
    await carryOut(output, await loadDocument(scope.store, `${journals(output)}/${unit}`), Number(unit), attempt);
    if (scope.stream) continue;
    if (settings.done) await storage.write(settings.done, Buffer.alloc(0));
    return [`Publishing to ${storage.url} had begun, and was carried to its end.`];
  }
  return [];
}

/** A workflow that was reset begins again under its old id. */
export async function forgetJournals(output: Output): Promise<void> {
  if (await hasBegun(output)) await output.scope.store.remove(journals(output));
}

async function carryOut(output: Output, journal: Journal, unit: number, attempt: Attempt): Promise<string[]> {
  const { storage, settings } = output;
  const { moves, stale, notices } = journal;
  const staged = await stagedNow(output, unit);
  const waiting = moves.filter(([from]) => staged.has(from));
  const each = <T>(items: T[], act: (item: T) => Promise<void>): Promise<unknown> =>
    pMap(
      items,
      (item) => {
        attempt.assertLive();
        return act(item);
      },
      AT_ONCE,
    );
  await each(settings.done ? [settings.done] : [], (marker) => storage.remove(marker));
  // Removals come first, so that no reader sees the old files beside the new. Once a move is made, they are all done.
  if (waiting.length === moves.length) await each(stale, (key) => storage.remove(key));
  await each(waiting, ([from, to]) => storage.move(from, to));
  for (let level = foldersOf(stale); level.length > 0; level = foldersOf(level)) {
    await each(level, (folder) => storage.prune(folder));
  }
  const moved = moves.flatMap(([from, to]) => (staged.has(from) ? [] : to));
  const gone = (await pMap(moved, async (key) => ((await storage.stat(key)) ? [] : key), AT_ONCE)).flat();
  // A consumer may have taken them, so they are not written again.
  const warning = `Something else moved or deleted ${files(gone)} while the output was being published, such as ${gone[0]}.`;
  return gone.length > 0 ? [...notices, warning] : notices;
}

async function journalOf(output: Output, context: PublishContext, unit: number): Promise<Journal> {
  const { store } = output.scope;
  const folder = journals(output);
  const key = `${folder}/${unit}`;
  const found = await findDocument<Journal>(store, key);
  if (found) return found;
  const journal = await draft(output, context, unit);
  context.attempt.assertLive();
  if (!(await saveDocument(store, key, journal, { exclusive: true }))) return loadDocument(store, key);
  for (const name of await store.children(folder)) if (Number(name) < unit) await store.remove(`${folder}/${name}`);
  return journal;
}

async function draft(output: Output, context: PublishContext, unit: number): Promise<Journal> {
  const { outputs, attempt } = context;
  const { parts, notices } = await gather(output, outputs, unit, attempt);
  const staged = await stagedNow(output, unit);
  const lost = parts.find((part) => !staged.has(part.staged));
  if (lost) {
    throw new Fault(
      'permanent',
      `${lost.staged} is missing from the output folder, so nothing was published. It was deleted during the run, or the workers do not all see the same folder; if so, use a shared folder, s3:// or webhdfs://.`,
    );
  }
  const counts = new Map<string, number>();
  const moves = parts.map(({ folder, staged }): [string, string] => {
    // On macOS, state=NY and state=ny are one folder, so their files must not share a name.
    const alike = folder.normalize('NFD').toUpperCase().toLowerCase();
    const ordinal = counts.get(alike) ?? 0;
    counts.set(alike, ordinal + 1);
    return [staged, folder + output.fileName(unit, ordinal)];
  });
  if (output.provenance !== 'load') return { moves, stale: [], notices };

  const earlier = await replacedFiles(output, context);
  const replaced = new Set(moves.map(([, key]) => key));
  const streamed = earlier.flatMap(({ key, provenance }) => (provenance === 'stream' ? key : []));
  const stale = earlier.flatMap(({ key, provenance }) => (provenance === 'stream' || replaced.has(key) ? [] : key));
  if (moves.length === 0 && stale.length > 0) {
    notices.push(`No record came, so the earlier run's output (${files(stale)}) was removed.`);
  }
  if (streamed.length > 0) notices.push(`The output of a continuous run (${files(streamed)}) was left as it is.`);
  return { moves, stale, notices };
}

async function stagedNow(output: Output, unit: number): Promise<Set<string>> {
  const staging = output.stagingOf(unit);
  return new Set((await output.storage.children(staging)).map((name) => `${staging}/${name}`));
}

/** The files of this sink, and of those that it takes over. */
export async function replacedFiles(output: Output, { plan }: PublishContext): Promise<EarlierFile[]> {
  const tags = [output.tag, ...((plan as Plan)?.inherited ?? [])];
  return (await earlierFiles(output.storage)).filter(({ tag }) => tags.includes(tag));
}

function foldersOf(keys: string[]): string[] {
  return [...new Set(keys.filter((key) => key.includes('/')).map((key) => posix.dirname(key)))];
}

function files({ length }: string[]): string {
  return length === 1 ? '1 file' : `${length} files`;
}
