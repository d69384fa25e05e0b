import type { Refusal, WriterContext } from '../../../core/sink.ts';
import { idHash } from '../../notes/runs.ts';
import { deletedSince } from './deletes.ts';
import { ErasedUpdates } from './erased-updates.ts';
import type { Channel } from './fence/channel.ts';
import type { Progress } from './plan.ts';
import type { Posted } from './posted.ts';
import type { Placed } from './senders.ts';
import type { Target } from './target.ts';

/** Updates go one batch at a time, so each is sent in this many parts, side by side. */
const UPDATE_LANES = 4;

/** Posts one writer's batches, and counts the records that write no document. */
export class Poster {
  readonly figures: Required<Pick<Progress, 'deletes' | 'skipped'>>;
  private readonly target: Target;
  private readonly channel: Channel;
  private readonly context: WriterContext;
  private readonly isRouted: boolean;
  private readonly erased: ErasedUpdates | undefined;

  constructor(target: Target, channel: Channel, context: WriterContext) {
    const { state, scope } = context;
    this.context = context;
    const { deletes = 0, skipped = 0 } = (state ?? {}) as Partial<Progress>;
    this.figures = { deletes, skipped };
    this.target = target;
    this.channel = channel;
    const { mode, missing } = target.plan;
    this.isRouted = !scope.stream && mode !== 'update';
    this.erased = scope.stream && mode === 'update' && missing !== 'create' ? new ErasedUpdates(context) : undefined;
  }

  async post(documents: Placed[]): Promise<{ refusals: Refusal[]; made: Placed[] }> {
    const { target, channel, figures, erased } = this;
    const { missing: wanted = 'reject' } = target.plan;
    const parts = this.isRouted ? [{ shard: documents[0]?.route, part: documents }] : this.partsOf(documents);
    const beforeWrite =
      erased && ((groups: Posted[][], missing: Set<Posted>) => erased.beforeWrite(groups as Placed[][], missing));
    // A retry must not overtake a part that is still on its way.
    const posts = parts.map(({ part, shard }) => target.post(part, shard, channel, beforeWrite));
    await Promise.allSettled(posts);
    const reasons = new Map<Posted | undefined, string>();
    const skipped = new Set<Posted>();
    for (const [at, { refusals, missing }] of (await Promise.all(posts)).entries()) {
      for (const { index, reason } of refusals) reasons.set(parts[at]?.part[index], reason);
      for (const document of missing.size > 0 ? await this.madeEarlier([...missing] as Placed[]) : [])
        missing.delete(document);
      for (const document of missing) {
        if (wanted === 'skip') skipped.add(document);
        else
          reasons.set(
            document,
            'There is no document with this id to update. Replay the record once there is, or set missing: skip or create.',
          );
      }
    }
    const isWhole = reasons.size + skipped.size === 0;
    const made = isWhole ? documents : documents.filter((one) => !reasons.has(one) && !skipped.has(one));
    erased?.afterWrite(made);
    figures.skipped += skipped.size;
    for (const { kind } of made) if (kind === 'delete') figures.deletes++;
    const refusals = isWhole
      ? []
      : documents.flatMap((one, index) => (reasons.has(one) ? { index, reason: reasons.get(one) as string } : []));
    return { refusals, made };
  }

  /** Of updates that found no document, those that an earlier try made before it deleted the document. */
  private async madeEarlier(updates: Placed[]): Promise<Placed[]> {
    if (this.erased) return this.erased.among(updates);
    return this.target.plan.deletes ? deletedSince(this.context, updates) : [];
  }

  /** A batch that must keep its order is split only now: shards may change, and routes keep no order among them. */
  private partsOf(documents: Placed[]): { shard: string | undefined; part: Placed[] }[] {
    const { connection, plan } = this.target;
    const lanes = plan.mode === 'update' ? UPDATE_LANES : 1;
    return [...Map.groupBy(documents, ({ id }) => connection.shardOf(id))].flatMap(([shard, all]) =>
      [...Map.groupBy(all, ({ id }) => idHash(id, 0) % lanes).values()].map((part) => ({ shard, part })),
    );
  }
}
