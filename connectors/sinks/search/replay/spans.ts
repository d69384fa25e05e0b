import { findDocument, saveDocument } from '../../../../core/documents.ts';
import type { RunScope } from '../../../../core/run.ts';
import type { PublishContext } from '../../../../core/sink.ts';
import { mergeRuns, RunWriter, saveRun } from '../../../notes/runs.ts';
import type { Driver } from '../driver.ts';
import { WRITTEN } from '../ids/fates.ts';
import { notesOf } from '../ids/reconcile.ts';
import type { Plan, Progress } from '../plan.ts';
import { takeBaseline } from '../proof/inquiry.ts';
import { readSpool, spoolFolder, spoolsOf } from '../proof/spool.ts';

// What is kept beside a run's rejects, so that a replay can tell whether the index's document is older than a reject. It all
// lies with the origin, which is the run that read the source: `run`, `rounds/<unit>` and `replays/<run>`.

/** A run, a stream's round or a replay. What it wrote has a version above `start` and up to `end`. */
export interface Span {
  start?: string | undefined;
  end?: string | undefined;
  /** Beside it, `<key>.ids` notes each record that it delivered, with its place in the origin. */
  noted?: boolean;
  /** The run whose rejects it replayed. */
  replays?: string | undefined;
}

export const originOf = ({ run }: RunScope, plan: Plan): string => plan.origin ?? run.replays ?? run.id;

function spanKey(scope: RunScope, plan: Plan): string {
  return `${scope.keptBy(originOf(scope, plan))}/${scope.run.replays ? `replays/${scope.run.id}` : 'run'}`;
}

/** For a replay: finds the origin, and leaves word of it for a replay of this one's rejects. */
export async function traceOrigin({ run, store, keptBy }: RunScope): Promise<string | undefined> {
  if (run.replays === undefined) return undefined;
  const origin = (await findDocument<string>(store, `${keptBy(run.replays)}/origin`)) ?? run.replays;
  await saveDocument(store, `${keptBy(run.id)}/origin`, origin);
  return origin;
}

/** A stream and a replay matter to later replays however they end. Other runs do only if they complete with rejects. */
const alwaysCounts = ({ stream, run }: RunScope): boolean => stream || run.replays !== undefined;

function saveSpan(scope: RunScope, plan: Plan, more: Span): Promise<boolean> {
  return saveDocument(scope.store, spanKey(scope, plan), {
    start: plan.since?.version,
    replays: scope.run.replays,
    ...more,
  });
}

async function versionNow(driver: Driver, plan: Plan): Promise<string | undefined> {
  return (await takeBaseline(driver, plan)).version;
}

export async function beginSpan(scope: RunScope, plan: Plan): Promise<void> {
  if (alwaysCounts(scope)) await saveSpan(scope, plan, {});
}

/** For a run that keeps no notes of the whole: a stream, or a replay that did not complete. */
export async function endSpan(driver: Driver, scope: RunScope, plan: Plan): Promise<void> {
  if (alwaysCounts(scope)) await saveSpan(scope, plan, { end: await versionNow(driver, plan) });
}

/** Once a run's or a round's documents are all in the index. */
export async function keepSpan(driver: Driver, context: PublishContext): Promise<void> {
  const { scope, outputs, attempt } = context;
  const plan = context.plan as Plan;
  const { store, scratch, run } = scope;
  const spare = `${scope.stream ? spoolFolder(scope, outputs[0]?.unit ?? 0) : scratch}/kept-${attempt.token}`;
  const keepNotes = (key: string, runs: string[]): Promise<void> =>
    saveRun(store, `${key}.ids`, mergeRuns(store, runs, `${spare}/merged`));
  const rejects = await hasRejects(context);
  if (rejects && scope.stream) {
    const key = `${scope.keptBy(run.id)}/rounds/${outputs[0]?.unit}`;
    await keepNotes(key, await notesOfRound(context, spare));
    await saveDocument(store, key, { end: await versionNow(driver, plan), noted: true } satisfies Span);
  } else if (rejects) {
    const places = outputs.flatMap(({ state }) => (state as Progress | undefined)?.places ?? []);
    await keepNotes(spanKey(scope, plan), run.replays ? places.map((name) => `${scratch}/${name}`) : notesOf(context));
    await saveSpan(scope, plan, { end: await versionNow(driver, plan), noted: true });
    return;
  }
  if (context.final) await endSpan(driver, scope, plan);
}

async function hasRejects({ rejectedIds }: PublishContext): Promise<boolean> {
  for await (const ids of rejectedIds()) if (ids.length > 0) return true;
  return false;
}

async function notesOfRound({ scope, outputs }: PublishContext, folder: string): Promise<string[]> {
  const notes = new RunWriter(scope.store, `${folder}/sent`);
  for (const key of spoolsOf(scope, outputs)) {
    for (const { id, turn } of await readSpool(scope, key)) notes.note(id, WRITTEN, outputs[0]?.unit, turn);
    await notes.saveIfFull();
  }
  await notes.save();
  return notes.keys;
}
