import type { Attempt } from '../../core/attempt.ts';
import { plus } from '../../core/counts.ts';
import { saveDocument } from '../../core/documents.ts';
import type { Publication } from '../../core/protocol.ts';
import type { Reject } from '../../core/records.ts';
import { type Ledger, mergeNotices, NO_FIGURES } from '../../core/report.ts';
import type { PublishContext, Published, Sink } from '../../core/sink.ts';
import type { StreamSource } from '../../core/source.ts';
import { stateOf } from '../delivery/unit.ts';
import { readRejects } from '../history.ts';
import { assertPinned } from '../pipeline/pin.ts';
import { isPluginStep } from '../pipeline/plugins.ts';
import { padded, publishingKey, unitFolder } from '../store-layout.ts';
import { noteRound } from '../trail.ts';
import { rememberHoldings, unchangedRows } from './changes.ts';
import { doubtOf } from './doubt.ts';
import type { Job, Task } from './job.ts';
import { remember, rememberLater, remembers, streamScope, toBeRemembered } from './memory.ts';
import { type FinishedUnit, outputsOf, readReceipts } from './receipts.ts';
import { feedsBefore } from './succession.ts';

/** How far a publication had come when it failed. */
export interface Interrupted {
  round: number | undefined;
  tally: Ledger;
  /** The sinks that have published. */
  sinks: string[];
}

export const interruptedKey = (job: Job): string => `${job.folder}/interrupted.json`;

/** What the accepted units of a run, or of one round of a stream, have left to be published. */
export class Publisher {
  /** Of the source's records. */
  readonly units: FinishedUnit[];
  readonly sinks: { name: string; sink: Sink; context: PublishContext }[];
  /** Those first, then the units of each aggregate's results. */
  readonly lists: FinishedUnit[][];
  private readonly job: Job;
  private done: Interrupted | undefined;
  private readonly publication: Publication & { final: boolean };
  private readonly attempt: Attempt;

  private constructor(
    job: Job,
    lists: FinishedUnit[][],
    publication: Publication,
    final: boolean,
    attempt: Attempt,
    before: Record<string, number | undefined>,
    hasGaps: boolean,
  ) {
    const { plans, tally } = publication;
    this.job = job;
    this.lists = lists;
    this.units = lists[0] ?? [];
    this.publication = { ...publication, final };
    this.attempt = attempt;
    const all = lists.flat();
    this.sinks = [...job.pipeline.sinks].map(([name, sink]) => {
      const accepted = all.reduce((sum, { checkpoint }) => sum + (checkpoint.sinks[name] ?? 0), 0);
      const rejectedIds = (): AsyncIterable<(string | undefined)[]> => this.rejectedIds(name);
      const scope = job.scope(name);
      const keptRows = async () => ({ unchanged: await unchangedRows(job), rejected: this.namelessKeys(name) });
      const context = {
        scope,
        keptRows: scope.incremental && !job.run.replays ? keptRows : undefined,
        plan: plans[name],
        outputs: outputsOf(all, name),
        accepted,
        feed: { records: tally.counts.read + tally.counts.expanded, before: before[name] },
        hasGaps,
        rejectedIds,
        final,
        attempt,
      };
      return { name, sink, context };
    });
  }

  /** Also moves the accepted rejects into the run's history, where they stay whatever becomes of the run. */
  static async gather(job: Job, publication: Publication, final: boolean, attempt: Attempt): Promise<Publisher> {
    const lists = await Promise.all(publication.receipts.map((receipts) => readReceipts(job, receipts)));
    const hasGaps = !job.stream && (await doubtOf(job)) !== undefined;
    const publisher = new Publisher(job, lists, publication, final, attempt, await feedsBefore(job), hasGaps);
    for (const { staged, kept } of publisher.rejectFiles()) await job.store.move(staged, kept);
    return publisher;
  }

  get notices(): string[] {
    const refused = this.lists
      .slice(1)
      .flat()
      .reduce((sum, { checkpoint }) => sum + checkpoint.counts.rejected, 0);
    const ofResults =
      refused > 0 ? [`Sinks refused ${refused} of the aggregates' rows. They are among the run's rejects.`] : [];
    return mergeNotices(
      this.publication.tally.notices,
      ...this.lists.flat().map(({ state }) => state.memory?.notices),
      ofResults,
    );
  }

  /** `after` is the rest of the work, whose failure leaves the run published. */
  async publish(after?: (tally: Ledger) => Promise<void>): Promise<Ledger> {
    try {
      const tally = await this.publishAll();
      await after?.(tally);
      return tally;
    } catch (error) {
      if (this.done) await saveDocument(this.job.store, interruptedKey(this.job), this.done).catch(() => {});
      throw error;
    }
  }

  private async publishAll(): Promise<Ledger> {
    const { job, publication, attempt } = this;
    const { redact, source } = job.pipeline;
    await assertPinned(job.run, job.store);
    attempt.assertLive();
    if (remembers(job)) await saveDocument(job.store, publishingKey(job.run.id), publication);
    const tally = { ...structuredClone(publication.tally), notices: this.notices };
    // A sink may keep what a replay will need to know of the round.
    const hasRejects = this.rejectFiles().length > 0;
    this.done = { round: job.stream ? this.units[0]?.unit : undefined, tally, sinks: [] };
    const holdings: Record<string, number | undefined> = {};
    for (const { name, sink, context } of this.sinks) {
      context.attempt.assertLive();
      const idle = !context.final && context.accepted === 0 && sink.roll === undefined && !hasRejects;
      const { notices, link, holds, ...figures }: Published = idle ? {} : await sink.publish(context);
      holdings[name] = holds;
      tally.sinks[name] = plus(tally.sinks[name] ?? NO_FIGURES, { written: context.accepted, ...figures });
      tally.notices = mergeNotices(tally.notices, notices?.map(redact));
      if (link !== undefined) tally.links[name] = redact(link);
      this.done.sinks.push(name);
    }
    const round = job.stream ? publication.receipts[0]?.latest.at(-1) : undefined;
    const reached = round && (await stateOf(job.store, round.checkpoint));
    if (remembers(job)) {
      if (job.scope().incremental) await rememberHoldings(job, holdings, attempt);
      await remember(job, tally, reached, attempt);
      await job.store.remove(publishingKey(job.run.id));
    }
    const released = reached
      ? await (source as StreamSource).release?.(reached.position, await streamScope(job))
      : await this.releaseFiles(tally);
    tally.notices = mergeNotices(tally.notices, released?.notices.map(redact));
    return tally;
  }

  private async releaseFiles(tally: Ledger): Promise<{ notices: string[] } | undefined> {
    const { job, attempt } = this;
    const { source } = job.pipeline;
    if (source.kind !== 'files' || !source.release || job.run.replays) return undefined;
    attempt.assertLive();
    const released = await source.release(await toBeRemembered(job), job.scope());
    if (released.remember !== undefined && remembers(job)) {
      await rememberLater(job, released.remember, attempt);
      await remember(job, tally, undefined, attempt);
    }
    return released;
  }

  /** Each list's rejects have a folder of their own: a replay reads only those of the source's records. */
  rejectFiles(lists = this.lists): { staged: string; kept: string }[] {
    const history = this.job.history.folder(this.job.run.id);
    return lists.flatMap((units, list) =>
      units.flatMap(({ unit, state }) => {
        const folder = list === 0 ? 'rejects' : `aggregate-rejects/${padded(this.units[0]?.unit ?? 0)}-${list}`;
        return state.rejects.map((staged, at) => ({
          staged,
          kept: `${history}/${folder}/${padded(unit)}-${padded(at)}.jsonl`,
        }));
      }),
    );
  }

  private async *rejectedIds(sink: string): AsyncIterable<(string | undefined)[]> {
    for await (const rejects of this.rejectsLackedBy(sink)) yield rejects.map(({ id }) => id);
  }

  private async *namelessKeys(sink: string): AsyncIterable<string[]> {
    for await (const rejects of this.rejectsLackedBy(sink))
      yield rejects.flatMap(({ id, key }) => (id === undefined ? (key ?? []) : []));
  }

  private async *rejectsLackedBy(sink: string): AsyncIterable<Pick<Reject, 'id' | 'key'>[]> {
    const { from, steps = [] } = this.job.pipeline.definition.settings.sinks[sink] ?? {};
    if (from === 'rejects') return;
    const { plugins } = this.job.pipeline.definition;
    // A reject has the id of the whole record, and the parts that a sink's own steps make of it have others.
    const splits = steps.some((step) => 'explode' in step || 'script' in step || isPluginStep(plugins, step));
    for (const { kept } of this.rejectFiles().filter(
      (file) => file.kept.includes('/aggregate-rejects/') === (from !== undefined),
    )) {
      const rejects = await readRejects(this.job.store, kept);
      yield rejects
        .filter(({ sinks }) => sinks?.includes(sink) ?? true)
        .map(({ id, key }) => ({ id: splits ? undefined : id, key }));
    }
  }
}

/** Publishes one round of a stream. */
export const publish: Task<'publish'> = async (job, { caughtUpAt, ...publication }, attempt) => {
  const publisher = await Publisher.gather(job, publication, false, attempt);
  const tally = { ...(await publisher.publish()), publishedAt: new Date().toISOString() };
  if (caughtUpAt) tally.caughtUpAt = new Date(caughtUpAt).toISOString();
  const [{ unit }] = publisher.units as [FinishedUnit];
  await noteRound(job.store, job.run.id, { unit, tally });
  // This unit's last checkpoint is where the next begins, so it is the one before that can go.
  await job.store.remove(unitFolder(job.run.id, 'stream', unit - 1));
  return tally;
};
