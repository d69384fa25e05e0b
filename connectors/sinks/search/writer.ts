import { messageOf } from '../../../core/faults.ts';
import { toJson } from '../../../core/json.ts';
import type { Fields, Item } from '../../../core/records.ts';
import { type BatchWriter, type Entry, type Refusal, SurveyNeeded, type WriterContext } from '../../../core/sink.ts';
import { idHash } from '../../notes/runs.ts';
import { openSnapshot, type SnapshotHandle } from '../../notes/snapshot.ts';
import { hasRecordId } from './copies.ts';
import type { Deleting } from './deletes.ts';
import type { Channel } from './fence/channel.ts';
import { KEPT, UNCHANGED } from './ids/fates.ts';
import { rowMember } from './ids/kept-rows.ts';
import { contentHash, hexOf, MARK, snapshotKey, wordAt } from './ids/marks.ts';
import { loadWinners, placeOf } from './ids/winners.ts';
import { untouched } from './in-place.ts';
import type { Plan, Progress } from './plan.ts';
import { lastAudit } from './proof/review.ts';
import { lateOf } from './replay/past.ts';
import { replaySender } from './replay/sender.ts';
import { Encoder } from './schema/encoder.ts';
import { type Column, OWN_ID } from './schema/flatten.ts';
import { Profiler } from './schema/profile.ts';
import { loadSender, type Placed, resendSender, type Sender, spooling, streamSender } from './senders.ts';
import type { Target } from './target.ts';

interface Document extends Placed, Pick<Entry, 'size'> {
  /** The flat record, in place of `bytes`, for as long as the schema lacks one of its fields. */
  waiting: Fields | undefined;
  /** The index has its mark, but an in-place update may have changed it. */
  marked: boolean;
  /** The members that follow its fields: see `rowMember` and `Encoder.removals`. */
  tail: string;
}

interface Parts {
  channel: Channel;
  sender: Sender;
  /** In a resend pass: the places of the records to send. */
  winners?: Set<string>;
  /** In `sync`: what the index held when the run began. */
  handle?: SnapshotHandle | undefined;
}

const NOTHING = Buffer.alloc(0);

export async function openWriter(target: Target, context: WriterContext, deleting: Deleting): Promise<BatchWriter> {
  return new SearchWriter(target, context, deleting, await partsFor(target, context));
}

async function partsFor(target: Target, context: WriterContext): Promise<Parts> {
  const { scope, unit, pass } = context;
  const channel = target.channel(context);
  if (scope.stream) return { channel, sender: spooling(streamSender(target, channel, context), context) };
  if (pass === 'resend') {
    // With no audit there are no winners. The review that follows makes the first.
    const audit = (await lastAudit(scope)) ?? { folder: `${scope.scratch}/review`, since: {} };
    const winners = await loadWinners(scope.store, audit.folder, unit);
    return { channel, sender: resendSender(target, channel, context, audit), winners };
  }
  const noting = loadSender(target, channel, context);
  const sender = (context.plan as Plan).spooled ? spooling(noting, context) : noting;
  if (scope.run.replays) return { channel, sender: await replaySender(target, sender, context) };
  const sync = (context.plan as Plan).mode === 'sync';
  const handle = sync ? await openSnapshot(scope.store, snapshotKey(scope)) : undefined;
  return { channel, sender, handle };
}

class SearchWriter implements BatchWriter<Document> {
  readonly repeatable = true;
  private readonly target: Target;
  private readonly context: WriterContext;
  private readonly plan: Plan;
  private readonly channel: Channel;
  private readonly sender: Sender;
  private readonly winners: Set<string> | undefined;
  private handle: SnapshotHandle | undefined;
  private readonly before: Progress;
  private readonly deleting: Deleting;
  private encoder: Encoder;
  private unchanged = 0;
  private seq = -1;
  private nth = 0;

  constructor(target: Target, context: WriterContext, deleting: Deleting, { channel, sender, winners, handle }: Parts) {
    this.target = target;
    this.context = context;
    this.plan = context.plan as Plan;
    this.channel = channel;
    this.sender = sender;
    this.winners = winners;
    this.handle = handle;
    this.before = { runs: [], unchanged: 0, displacedId: false, ...(context.state as Progress | undefined) };
    this.deleting = deleting;
    this.encoder = new Encoder(target.schema, this.plan);
  }

  /** Updates and a stream's batches go one after another, so that the later of two records wins. A replay's are judged in order. */
  get limits(): BatchWriter['limits'] {
    const { limits } = this.target.pressure;
    const { stream, run } = this.context.scope;
    return stream || run.replays || this.plan.mode === 'update' ? { ...limits, concurrency: 1 } : limits;
  }

  encode(item: Item): Document | undefined {
    const { record, row, part, id = '' } = item;
    this.nth = row.seq === this.seq ? this.nth + 1 : 0;
    this.seq = row.seq;
    const { seq, nth } = this;
    if (this.winners && !this.winners.has(placeOf(seq, nth))) return undefined;
    const { stream } = this.context.scope;
    const { plan, before, encoder } = this;
    const updates = plan.mode === 'update';
    const document: Document = {
      size: id.length,
      route: (stream || updates ? undefined : this.target.connection.shardOf(id)) ?? '',
      id,
      kind: this.deleting(item) ? 'delete' : updates ? 'update' : undefined,
      bytes: NOTHING,
      isNew: false,
      waiting: undefined,
      marked: false,
      tail: '',
      seq,
      nth,
      turn: row.turn ?? seq,
      late: row.replay && lateOf(row.replay, part),
      recordId: stream && updates ? item.recordId : undefined,
    };
    if (document.kind === 'delete') return document;
    if (plan.mayCopy && !plan.surveyed && hasRecordId(item)) throw new SurveyNeeded();
    if (plan.mode === 'rebuild') before.recordIds ||= hasRecordId(item);
    const columns = encoder.flatten(record, id);
    document.tail = updates ? encoder.removals(record, columns) : this.madeFrom(id, row.key);
    const open = encoder.serialize(record, id, columns)?.concat(document.tail);
    if (this.handle) {
      const held = this.handle.snapshot.find(idHash(id, 0), idHash(id, 1));
      document.isNew = held.length === 0;
      document.marked = this.isHeld(id, held, open) || this.isHeldWithoutOwnId(item, held, columns);
    }
    if (document.marked && (open === undefined || !columns.some(({ field }) => field?.inPlace)))
      return void this.leave(document);
    if (!plan.surveyed && ((open === undefined && !stream) || plan.suspect)) throw new SurveyNeeded();
    if (open === undefined) document.waiting = encoder.keep(record, columns);
    else document.bytes = this.finish(id, open);
    document.size = document.waiting ? toJson(document.waiting).length : document.bytes.length;
    return document;
  }

  async send(entries: Document[]): Promise<Refusal[]> {
    const reasons = entries.some(({ waiting }) => waiting) ? await this.admit(entries) : new Map<Document, string>();
    const marked = entries.filter((entry) => entry.marked);
    const same = marked.length > 0 ? await untouched(this.target, marked) : new Set<Document>();
    const ready =
      reasons.size + same.size > 0 ? entries.filter((entry) => !reasons.has(entry) && !same.has(entry)) : entries;
    const refusals = ready.length > 0 ? await this.sender.send(ready) : [];
    for (const entry of same) this.leave(entry);
    if (ready === entries) return refusals;
    for (const { index, reason } of refusals) reasons.set(ready[index] as Document, reason);
    return [...reasons].map(([entry, reason]) => ({ index: entries.indexOf(entry), reason }));
  }

  async seal(): Promise<Progress> {
    return {
      runs: [],
      unchanged: this.before.unchanged + this.unchanged,
      displacedId: this.before.displacedId,
      recordIds: this.before.recordIds ?? false,
      ...(this.before.idsDiffer && { idsDiffer: true }),
      ...(await this.sender.seal()),
    };
  }

  async close(): Promise<void> {
    this.handle?.release();
    this.handle = undefined;
    this.sender.close?.();
    await this.channel.close();
  }

  private leave({ id, seq, nth }: Pick<Placed, 'id' | 'seq' | 'nth'>): void {
    this.unchanged++;
    this.sender.notes?.note(id, UNCHANGED, this.context.unit, seq, nth);
  }

  private madeFrom(id: string, key: string | undefined): string {
    const { tag } = this.plan;
    if (key === undefined || key === id || !tag || !this.context.scope.incremental) return '';
    this.before.idsDiffer = true;
    return rowMember(tag, id, key);
  }

  /** Whether the snapshot has the document's mark. */
  private isHeld(id: string, held: number[][], open: string | undefined): boolean {
    if (open === undefined || held.length === 0) return false;
    const content = contentHash(open);
    for (const note of held) {
      if (note[3] !== wordAt(content, 0) || note[4] !== wordAt(content, 1) || note[5] !== wordAt(content, 2)) continue;
      if (held.length > 1) this.sender.notes?.note(id, KEPT, note[3], note[4], note[5]);
      return true;
    }
    return false;
  }

  private isHeldWithoutOwnId({ record, id = '' }: Item, held: number[][], columns: Column[]): boolean {
    if (this.plan.coversOwnIds) return false;
    const others = columns.filter(({ name, path }) => name !== OWN_ID || path?.dotted !== 'id');
    const isHeld = others.length < columns.length && this.isHeld(id, held, this.encoder.serialize(record, id, others));
    this.before.displacedId ||= isHeld;
    return isHeld;
  }

  /** Closes the document, with its mark if it gets one. */
  private finish(id: string, open: string): Buffer {
    const { tag } = this.plan;
    if (tag === undefined) return Buffer.from(`,${open}}`);
    return Buffer.from(`,${open},"${MARK}":"${tag}${hexOf(idHash(id, 0), idHash(id, 1))}${contentHash(open)}"}`);
  }

  /** Adds the fields that waiting documents need, typed by these alone, and gives the reasons of any that still misfit. */
  private async admit(entries: Document[]): Promise<Map<Document, string>> {
    const reasons = new Map<Document, string>();
    const eachWaiting = (action: (record: Fields, entry: Document) => void): void => {
      for (const entry of entries) {
        try {
          if (entry.waiting && !reasons.has(entry)) action(entry.waiting, entry);
        } catch (error) {
          reasons.set(entry, messageOf(error));
        }
      }
    };
    const profiler = new Profiler(this.encoder.schema);
    eachWaiting((record, { id }) => this.encoder.visit(record, id, (columns) => profiler.see(columns)));
    this.context.attempt.assertLive();
    await this.target.add(profiler.fields(true));
    this.encoder = new Encoder(this.target.schema, this.plan);
    eachWaiting((record, entry) => {
      entry.bytes = this.finish(entry.id, this.encoder.serialize(record, entry.id) + entry.tail);
      entry.waiting = undefined;
    });
    return reasons;
  }
}
