import type { Refusal, WriterContext } from '../../../core/sink.ts';
import { RunWriter } from '../../notes/runs.ts';
import type { Channel } from './fence/channel.ts';
import { DELETED, WRITTEN } from './ids/fates.ts';
import type { Baseline, Progress } from './plan.ts';
import { Poster } from './poster.ts';
import type { Audit } from './proof/audit.ts';
import { resend } from './proof/resend.ts';
import { type Spooled, saveSpool, spoolFolder } from './proof/spool.ts';
import { refuseIfRebuilt } from './rebuild.ts';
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
  /** Set on a stream's updates. */
  recordId: string | undefined;
}

/** Takes a writer's batches to the engine, and keeps what it takes to prove later that they are there. */
export interface Sender {
  /** For the records that need no sending. */
  readonly notes?: RunWriter;
  send(documents: Placed[]): Promise<Refusal[]>;
  /** Its part of the writer's state. */
  seal(): Promise<Partial<Progress>>;
  close?(): void;
}

function acceptedOf<T>(documents: T[], refusals: Refusal[]): T[] {
  if (refusals.length === 0) return documents;
  const refused = new Set(refusals.map(({ index }) => index));
  return documents.filter((_, index) => !refused.has(index));
}

/** For a finite load: notes each id and its place. */
export function loadSender(target: Target, channel: Channel, context: WriterContext): Sender {
  const { scope, unit, attempt, state } = context;
  const notes = new RunWriter(scope.store, `${scope.scratch}/ids/${unit}-${attempt.token}`);
  const poster = new Poster(target, channel, context);
  return {
    notes,
    async send(documents) {
      const { refusals, made } = await poster.post(documents);
      for (const { id, kind, seq, nth } of made) notes.note(id, kind === 'delete' ? DELETED : WRITTEN, unit, seq, nth);
      return refusals;
    },
    async seal() {
      await notes.save();
      const saved = notes.keys.map((key) => key.slice(scope.scratch.length + 1));
      return { ...poster.figures, runs: [...((state as Progress | undefined)?.runs ?? []), ...saved] };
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
      await resend(target, channel, documents, { since: audit.since, notes, shard: documents[0]?.route || undefined });
      return [];
    },
    async seal() {
      await notes.save();
      return {};
    },
  };
}

/** Also keeps the documents that the engine takes, for records that cannot be read twice. */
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

/** For a stream's round: notes where the engine stood before it. */
export function streamSender(target: Target, channel: Channel, context: WriterContext): Sender {
  let since: Baseline | undefined = (context.state as Progress | undefined)?.since;
  const poster = new Poster(target, channel, context);
  return {
    async send(documents) {
      // The fence comes first, so that no request of an attempt that died gets in after the baseline.
      await target.explained(() => channel.open());
      if (since === undefined) {
        await target.explained(() => refuseIfRebuilt(target.driver, target.plan));
        since = await target.baseline();
      }
      return (await poster.post(documents)).refusals;
    },
    seal: async () => ({ ...poster.figures, since }),
  };
}
