import type { Attempt } from '../../core/attempt.ts';
import { inlined, storeIfLarge } from '../../core/documents.ts';
import { type Json, toJson } from '../../core/json.ts';
import type { Checkpoint } from '../../core/protocol.ts';
import type { Batch } from '../../core/records.ts';
import type { Writer, WriterContext } from '../../core/sink.ts';
import type { Storage } from '../../core/storage.ts';
import { Aggregator, type AggregatorState } from '../aggregates/aggregator.ts';
import type { Flow, Route } from '../pipeline/flow.ts';
import type { Redact } from '../pipeline/redact.ts';
import { placeOfReject } from '../replay.ts';
import { Delivery, type Memory } from './delivery.ts';
import { Outlet } from './outlet.ts';
import { persistent, stepContext } from './persist.ts';

/** The part of a checkpoint that the workflow never looks into. */
export type UnitState = {
  position: Json;
  memory?: Memory | undefined;
  /** By route. */
  writers: Record<string, Json>;
  /** Files of rejects in the store, in order. */
  rejects: string[];
};

export interface UnitOptions {
  flow: Flow;
  /** Units are numbered in source order. */
  number: number;
  store: Storage;
  /** Where this unit's attempts write in the store. */
  folder: string;
  attempt: Attempt<Checkpoint>;
  redact: Redact;
  resume: Checkpoint | undefined;
  /** Where to start if there is nothing to resume. */
  start?: UnitState;
  /** False for a pass that only looks, or only sends again: it keeps no rejects and no aggregates. */
  counted: boolean;
  /** Told how far the unit has come: as it opens, about once a second, and at its last checkpoint. */
  note?: ((checkpoint: Checkpoint | undefined, state: UnitState, open: boolean) => Promise<void>) | undefined;
  /** Undefined leaves the sink out of this pass. */
  open(route: Route, state: Json, attempt: WriterContext['attempt']): Promise<Writer> | undefined;
}

// How long writes that are under way get to finish once the attempt has been told to end.
const GRACE_MS = 3000;
const NOTE_MS = 900;

export function stateOf(store: Storage, checkpoint: Checkpoint): Promise<UnitState> {
  return inlined(store, checkpoint.state) as Promise<UnitState>;
}

/** One attempt at one unit: its writers, and the checkpoints that cover what they have confirmed. */
export class Unit {
  checkpoint: Checkpoint | undefined;
  state!: UnitState;
  readonly aggregators = new Map<string, Aggregator>();
  private readonly options: UnitOptions;
  private readonly writers: Writer[] = [];
  private readonly outlets = new Map<string, Outlet>();
  private readonly rolling = new Set<string>();
  private readonly ended = new AbortController();
  private readonly persist: ReturnType<typeof persistent>;
  private delivery!: Delivery;
  private position: Json;
  private bytes = 0;
  private confirmations: NonNullable<Batch['confirm']>[] = [];
  private files = 0;
  private notedAt = 0;

  constructor(options: UnitOptions) {
    this.options = options;
    this.checkpoint = options.resume;
    this.persist = persistent(options.attempt, this.ended.signal);
    const endSoon = (): unknown => setTimeout(() => this.ended.abort(), GRACE_MS).unref();
    options.attempt.signal.addEventListener('abort', endSoon, { signal: this.ended.signal });
  }

  get hasManyRejects(): boolean {
    return this.delivery.hasManyRejects;
  }

  async open(): Promise<void> {
    const { flow, store, resume, start, redact } = this.options;
    this.state = resume ? await stateOf(store, resume) : (start ?? { position: undefined, writers: {}, rejects: [] });
    this.position = this.state.position;
    this.bytes = resume?.bytes ?? 0;
    for (const route of [...flow.routes, ...(flow.rejects?.routes ?? [])]) {
      const writer = await this.openWriter(route, this.state.writers[route.name]);
      if (writer === undefined) continue;
      const outlet = new Outlet(writer, this.persist);
      outlet.accepted = resume?.sinks[route.name] ?? 0;
      this.writers.push(writer);
      this.outlets.set(route.name, outlet);
      if (route.sink?.roll !== undefined) this.rolling.add(route.name);
    }
    this.delivery = new Delivery({
      flow,
      outlets: this.outlets,
      redact,
      context: stepContext(this.persist, this.ended.signal),
      before: resume,
      memory: this.state.memory,
    });
    await this.note(true);
  }

  /** False if the batch brought nothing that a checkpoint should cover. */
  async accept(batch: Batch): Promise<boolean> {
    const moved = batch.rows.length > 0 || Boolean(batch.confirm) || toJson(batch.position) !== toJson(this.position);
    await this.delivery.accept(batch);
    this.position = batch.position;
    this.bytes += batch.bytes ?? 0;
    if (batch.confirm) this.confirmations.push(batch.confirm.bind(batch));
    return moved;
  }

  /**
   * Moves the checkpoint past all that was accepted. The order is the guarantee: sinks confirm, then their states are
   * saved, then Temporal hears of it, and only then may the source forget. Returns the milliseconds that saving took.
   */
  async commit(moment: 'busy' | 'idle' | 'end'): Promise<number> {
    const { store, folder, attempt, counted, number } = this.options;
    const rejected = await this.delivery.settle();
    const began = Date.now();
    const { rejects } = this.state;
    const lines = counted
      ? rejected.map(({ reject, item }) => toJson({ ...reject, place: placeOfReject(item.row, number) }))
      : [];
    const seal = async ([name, outlet]: [string, Outlet]): Promise<[string, Json]> => [
      name,
      await outlet.seal(moment === 'end' || (moment === 'idle' && !this.rolling.has(name))),
    ];
    const [file, ...sealed] = await Promise.all([
      lines.length > 0 && this.saveLines(lines),
      ...[...this.outlets].map(seal),
    ]);
    const writers = Object.fromEntries(sealed);
    const state = {
      position: this.position,
      memory: this.delivery.memory,
      writers,
      rejects: file ? [...rejects, file] : rejects,
    };
    const saved = await this.persist(() => storeIfLarge<Json>(store, `${folder}/${this.newName()}.json`, state), true);
    const sinks = Object.fromEntries([...this.outlets].map(([name, { accepted }]) => [name, accepted]));
    this.state = state;
    this.checkpoint = {
      counts: this.delivery.counts,
      steps: this.delivery.steps,
      misses: this.delivery.misses,
      bytes: this.bytes,
      sinks,
      state: saved,
    };
    attempt.checkpoint(this.checkpoint);
    const took = Date.now() - began;
    if (this.confirmations.length > 0) await this.persist(() => attempt.persist(), true);
    for (const confirm of this.confirmations.splice(0)) await confirm();
    if (moment === 'end' || began - this.notedAt >= NOTE_MS) await this.note(moment !== 'end');
    return took;
  }

  async close(): Promise<void> {
    this.ended.abort();
    await Promise.allSettled(this.writers.map((writer) => writer.close()));
  }

  private async note(open: boolean): Promise<void> {
    const { note } = this.options;
    this.notedAt = Date.now();
    if (note) await this.persist(() => note(this.checkpoint, this.state, open), true);
  }

  private openWriter(route: Route, state: Json): Promise<Writer> | Writer | undefined {
    const { attempt } = this.options;
    const lent = { token: attempt.token, signal: this.ended.signal, assertLive: () => attempt.assertLive() };
    if (route.aggregate === undefined) return this.options.open(route, state, lent);
    if (!this.options.counted) return undefined;
    const aggregator = new Aggregator(route.aggregate, state as AggregatorState | undefined, (lines) =>
      this.saveLines(lines),
    );
    this.aggregators.set(route.name, aggregator);
    return aggregator;
  }

  private async saveLines(lines: string[]): Promise<string> {
    const key = `${this.options.folder}/${this.newName()}.jsonl`;
    await this.persist(
      () => this.options.store.write(key, Buffer.concat(lines.map((line) => Buffer.from(`${line}\n`)))),
      true,
    );
    return key;
  }

  private newName(): string {
    return `${this.options.attempt.token}-${this.files++}`;
  }
}
