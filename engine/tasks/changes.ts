// Whether a run may leave out unchanged rows. It may only if the destinations still have what this pipeline makes of them.
import { createHash } from 'node:crypto';
import type { Attempt } from '../../core/attempt.ts';
import { type Json, toJson } from '../../core/json.ts';
import type { SplitPlan, SplitSource } from '../../core/source.ts';
import { changesOf, isIncremental, needsEveryRow } from '../pipeline/incremental.ts';
import { readFile } from '../reading/files.ts';
import type { Job } from './job.ts';
import { heldMemory, rememberLater, type SourceMemory, toBeRemembered } from './memory.ts';

/** What is remembered. `holds` is by sink, as it published. */
type Position = { recipe?: string; holds?: Record<string, number | undefined>; source?: Json };

export async function planChanges(
  job: Job,
  source: SplitSource,
  memory: SourceMemory,
  attempt: Attempt,
): Promise<SplitPlan & { notices: string[] }> {
  const { pipeline, run, store } = job;
  const { folder, published } = memory;
  const last = (memory.position ?? {}) as Position;
  const recipe = isIncremental(pipeline) ? await recipeOf(job) : undefined;
  const why = recipe && published && (await whyAll(job, last, recipe, published.by));
  attempt.assertLive();
  if (why || !recipe || !published) await store.remove(folder);
  const planned = await source.plan(job.scope(), attempt, why ? undefined : last.source, recipe && folder);
  const { since } = planned;
  if (since) await job.history.begin({ run, owner: job.owner, continuous: false, partial: true });

  const needy = source.changes?.tracked && needsEveryRow(pipeline);
  const reason = needy ? `${needy} needs them all` : why || planned.why;
  const notice = since
    ? `Only the rows that have changed since run ${since} were read. To read them all, run with --fresh.`
    : reason && `All rows were read, since ${reason}.`;
  const remember: Position = { recipe, source: planned.remember };
  return { plan: planned.plan, remember, notices: notice ? [notice] : [] };
}

async function whyAll(job: Job, last: Position, recipe: string, lastRun: string): Promise<string | undefined> {
  if (last.recipe !== recipe) return 'the pipeline, or a file that it uses, has changed';
  for await (const { run, owner } of job.history.runs()) {
    if (run.id <= lastRun) break;
    if (owner === job.owner && run.pin !== job.run.pin) return `run ${run.id} had another version of the pipeline`;
  }
  for (const [name, sink] of job.pipeline.sinks) {
    const scope = job.scope(name);
    if (!sink.holds || !scope.incremental) continue;
    const held = last.holds?.[name];
    if (held === undefined) return `some document in sinks.${name} is of several rows, or may be a rejected row's`;
    if ((await sink.holds(scope)) < held) return `sinks.${name} has lost some of what it was given`;
  }
  return undefined;
}

/** A hash of all that decides what becomes of a row. Settings count as written, so that no secret goes into it. */
async function recipeOf({ pipeline }: Job): Promise<string> {
  const { file, params, assets, plugins } = pipeline.definition;
  const { steps, id, sinks } = file.value as Record<string, unknown>;
  const destinations = [...pipeline.sinks.values()].map(({ destination }) => destination);
  const hash = createHash('sha256').update(toJson([steps, id, sinks, destinations, params]));
  for (const { code } of plugins) hash.update(code);
  for (const asset of assets) {
    if (asset.kind === 'module') hash.update(await pipeline.assets.module(asset.path));
    for (const table of (asset.kind === 'table' && (await pipeline.assets.table(asset))) || [])
      for await (const bytes of readFile(pipeline.places, table, 0, table.size)) hash.update(bytes);
  }
  return hash.digest('hex');
}

/** Runs of notes of the rows that the run has left out. */
export async function unchangedRows(job: Job): Promise<string[]> {
  return (await changesOf(job.pipeline)?.unchanged((await heldMemory(job)).folder, job.scope())) ?? [];
}

export async function rememberHoldings(job: Job, holds: Position['holds'], attempt: Attempt): Promise<void> {
  await rememberLater(job, { ...((await toBeRemembered(job)) as Position), holds }, attempt);
}
