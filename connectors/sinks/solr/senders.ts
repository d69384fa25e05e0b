import type { Refusal, WriterContext } from '../../../core/sink.ts';
import { RunWriter } from '../../notes/runs.ts';
import type { Channel } from './fence/channel.ts';
import { WRITTEN } from './ids/fates.ts';
import type { Baseline, Progress } from './plan.ts';
import type { Audit } from './proof/audit.ts';
import { resend } from './proof/resend.ts';
import { type Spooled, saveSpool, spoolFolder } from './proof/spool.ts';
import type { Late } from './replay/past.ts';
import type { Target } from './target.ts';

export interface Placed extends Spooled {
  seq: number;
  /** Which of its row's records it is. */
  nth: number;
  /** The shard, if the batch is for one. */
  route: string;
  /** Set on a replay. */
  late: Late | undefined;
}

/** Takes a writer's batches to Solr, and keeps what it takes to prove later that they are there. */
export interface Sender {
  /** For the records that need no sending. */
  readonly notes?: RunWriter;
  send(documents: Placed[]): Promise<Refusal[]>;
  /** Its part of the writer's state. */
  seal(): Promise<Partial<Progress>>;
  close?(): void;
}

export function acceptedOf<T>(documents: T[], refusals: Refusal[]): T[] {
  if (refusals.length === 0) return documents;
  const refused = new Set(refusals.map(({ index }) => index));
  return documents.filter((_, index) => !refused.has(index));
}

/** For a finite load: notes each id and its place. */
export function loadSender(target: Target, channel: Channel, context: WriterContext): Sender {
  const { scope, unit, attempt, state } = context;
  const notes = new RunWriter(scope.store, `${scope.scratch}/ids/${unit}-${attempt.token}`);
  return {
    notes,
    async send(documents) {
      const { refusals } = await target.post(documents, documents[0]?.route, channel);
      for (const { id, seq, nth } of acceptedOf(documents, refusals)) notes.note(id, WRITTEN, unit, seq, nth);
      return refusals;
    },
    async seal() {
      await notes.save();
      const saved = notes.keys.map((key) => key.slice(scope.scratch.length + 1));
      return { runs: [...((state as Progress | undefined)?.runs ?? []), ...saved] };
    },
  };
}

export function resendSender(
  target: Target,
  channel: Channel,
  context: WriterContext,
  audit: Pick<Audit, 'folder' | 'since'>,
): Sender {
  const notes = new RunWriter(context.scope.store, `${audit.folder}/resent/${context.unit}-${context.attempt.token}`);
  return {
    async send(documents) {
      await resend(target, channel, documents, { since: audit.since, notes, shard: documents[0]?.route });
      return [];
    },
    async seal() {
      await notes.save();
      return {};
    },
  };
}

/** Also keeps the documents that Solr takes, for records that cannot be read twice. */
export function spooling(inner: Sender, { scope, unit, attempt, state }: WriterContext): Sender {
  let unsaved: Placed[] = [];
  let spools = 0;
  return {
    ...inner,
    async send(documents) {
      const refusals = await inner.send(documents);
      unsaved.push(...acceptedOf(documents, refusals));
      return refusals;
    },
    async seal() {
      if (unsaved.length > 0) {
        await saveSpool(scope, `${spoolFolder(scope, unit)}/${attempt.token}-${spools}`, unsaved);
        [unsaved, spools] = [[], spools + 1];
      }
      const before = (state as Progress | undefined)?.spools ?? [];
      return { ...(await inner.seal()), spools: [...before, [attempt.token, spools]] };
    },
  };
}

/** For a stream's round: notes where Solr stood before it. */
export function streamSender(target: Target, channel: Channel, context: WriterContext): Sender {
  let since: Baseline | undefined = (context.state as Progress | undefined)?.since;
  return {
    async send(documents) {
      // The fence comes first, so that no request of an attempt that died gets in after the baseline.
      await target.explained(() => channel.open());
      since ??= await target.baseline();
      const refusals: Refusal[] = [];
      for (const [shard, indexes] of byShard(target, documents)) {
        const part = indexes.map((index) => documents[index] as Placed);
        for (const { index, reason } of (await target.post(part, shard, channel)).refusals)
          refusals.push({ index: indexes[index] as number, reason });
      }
      return refusals;
    },
    seal: async () => ({ since }),
  };
}

/** A stream's batch is split by shard only now: shards may change, and routes keep no order among them. */
function byShard({ leaders }: Target, documents: Placed[]): Map<string | undefined, number[]> {
  const parts = new Map<string | undefined, number[]>();
  for (const [index, { id }] of documents.entries()) {
    const shard = leaders?.shardOf(id);
    const part = parts.get(shard);
    if (part) part.push(index);
    else parts.set(shard, [index]);
  }
  return parts;
}
