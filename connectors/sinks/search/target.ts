import { Fault } from '../../../core/faults.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Refusal, WriterContext } from '../../../core/sink.ts';
import { type Change, type Connection, type Current, type Driver, IDS_A_QUERY } from './driver.ts';
import { Channel } from './fence/channel.ts';
import { ROW } from './ids/kept-rows.ts';
import { MARK } from './ids/marks.ts';
import { mergeReplacements, mergeUpdates } from './merge.ts';
import type { Baseline, Plan } from './plan.ts';
import type { Posted } from './posted.ts';
import { Pressure } from './pressure.ts';
import { takeBaseline } from './proof/inquiry.ts';
import { ReplyError } from './reply-error.ts';
import type { NewField, Schema } from './schema/schema.ts';
import { FIRST_UPDATE_WAITS_MS, LOOK_EVERY_MS, UPDATED } from './updated.ts';

/** Of one document, before the batch is put off. */
const MOST_CONFLICTS = 20;

export interface Posting {
  refusals: Refusal[];
  /** See `Outcome`. */
  declined: Map<Posted, bigint>;
  /** Updates that were not made, for want of a document. */
  missing: Set<Posted>;
}

/** A batch on its way. */
interface Sending extends Omit<Posting, 'refusals'> {
  reasons: Map<Posted, string>;
  shard: string | undefined;
  channel: Channel;
  beforeWrite: BeforeWrite | undefined;
}

/** Is given each id's records, once it is known which updates find no document. */
type BeforeWrite = (groups: Posted[][], missing: Set<Posted>) => Promise<void>;

/** The index that a run writes to. The writers of one thread share it. */
export class Target {
  readonly pressure = new Pressure();
  readonly driver: Driver;
  readonly connection: Connection;
  readonly plan: Plan;
  schema: Schema;
  /** When the schema was last asked for. */
  private lookedAt = 0;
  private changing: Promise<unknown> = Promise.resolve();

  static async open(driver: Driver, plan: Plan, scope: RunScope): Promise<Target> {
    try {
      return new Target(
        driver,
        plan,
        ...(await Promise.all([driver.schema(plan.collection), driver.open(plan, scope)])),
      );
    } catch (error) {
      throw await driver.explain(error, plan.collection, true);
    }
  }

  private constructor(driver: Driver, plan: Plan, schema: Schema, connection: Connection) {
    this.driver = driver;
    this.plan = plan;
    this.schema = schema;
    this.connection = connection;
  }

  add(fields: NewField[]): Promise<void> {
    return this.changeSchema(() => this.driver.addFields(this.plan, this.schema, fields));
  }

  channel(context: WriterContext): Channel {
    return new Channel(this.driver, context, context.pass === 'resend' ? 'resend' : 'load');
  }

  /** For a stream's round. It commits only where the epoch will not do. */
  async baseline(): Promise<Baseline> {
    return this.explained(async () => {
      const epoch = this.plan.routed ? undefined : await this.driver.epoch(this.plan);
      return epoch === undefined ? takeBaseline(this.driver, this.plan) : { epoch };
    });
  }

  /** Those of the ids that have a committed document. */
  async present(ids: string[]): Promise<Set<string>> {
    const found = new Set<string>();
    for (const rest = [...new Set(ids)]; rest.length > 0;) {
      const filter = { ids: rest.splice(0, IDS_A_QUERY) };
      const pages = await this.explained(() => Array.fromAsync(this.driver.ids(this.plan.collection, filter)));
      for (const id of pages.flat()) found.add(id);
    }
    return found;
  }

  /** Has the effect of sending the records one by one, in order. */
  async post(
    records: Posted[],
    shard: string | undefined,
    channel: Channel,
    beforeWrite?: BeforeWrite,
  ): Promise<Posting> {
    const sending: Sending = {
      reasons: new Map(),
      declined: new Map(),
      missing: new Set(),
      shard,
      channel,
      beforeWrite,
    };
    const lookedAt = Date.now() - this.lookedAt > LOOK_EVERY_MS ? await this.noticeSharing() : this.lookedAt;
    const isBlind = !this.conditional;
    await this.explained(async () => {
      if (!isBlind || records.some(({ kind }) => kind !== undefined))
        return this.settle([...Map.groupBy(records, ({ id }) => id).values()], sending, 0);
      const { refused, declined } = await this.connection.write(records as Change[], {
        ...sending,
        schema: this.schema,
      });
      Object.assign(sending, { reasons: refused, declined });
    });
    // An update run cannot see, and so does not wait for, one that could have an alias and has none.
    const grace = this.plan.cloud && this.plan.fence === undefined ? 0 : FIRST_UPDATE_WAITS_MS;
    if (isBlind && Date.now() - lookedAt >= grace) await this.refuseIfOvertaken();
    this.pressure.succeeded();
    const { reasons, declined, missing } = sending;
    const refusals: Refusal[] = [];
    for (const [index, record] of reasons.size > 0 ? records.entries() : []) {
      const reason = reasons.get(record);
      if (reason !== undefined) refusals.push({ index, reason });
    }
    return { refusals, declined, missing };
  }

  async explained<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      this.connection.forget();
      if (error instanceof ReplyError && [429, 503].includes(error.status)) this.pressure.ease();
      throw await this.driver.explain(error, this.plan.collection, true);
    }
  }

  /** Whether a replacement must keep what updates have set. That costs Solr a quarter more, so not before it must. */
  private get conditional(): boolean {
    const { mode, routed, since } = this.plan;
    if (mode === 'rebuild' || routed || since?.version === undefined) return false;
    return this.schema.has(UPDATED);
  }

  /** An update feed may begin to share the documents at any time. Gives a moment at which it had not, if it has not. */
  private async noticeSharing(): Promise<number> {
    const now = Date.now();
    if (this.plan.mode !== 'rebuild' && !this.schema.has(UPDATED))
      await this.changeSchema(() => this.driver.schema(this.plan.collection));
    this.lookedAt = now;
    return now;
  }

  private async refuseIfOvertaken(): Promise<void> {
    await this.noticeSharing();
    if (!this.conditional) return;
    throw new Fault(
      'permanent',
      `The first update of ${this.plan.collection} began while a request of this run was under way, which may have replaced what it set. Run both pipelines again.`,
    );
  }

  /** Each group has one id's records, and makes one change. */
  private async settle(groups: Posted[][], sending: Sending, conflicts: number): Promise<void> {
    const { conditional, plan } = this;
    const updates = groups.some((group) => group.some(({ kind }) => kind === 'update'));
    const needsCurrent = (group: Posted[]): boolean =>
      updates || (conditional && group.every(({ kind }) => !kind) && (conflicts > 0 || !group[0]?.isNew));
    const current = await this.read(
      groups.flatMap((group) => (needsCurrent(group) ? (group[0]?.id ?? []) : [])),
      updates,
    );
    const made = new Map<Change, Posted[]>();
    for (const group of groups) {
      const held = current.get(group[0]?.id as string);
      const { change, missing } = updates
        ? mergeUpdates(group, held, plan.missing === 'create', this.schema.uniqueKey)
        : mergeReplacements(group, held, conditional);
      if (sending.missing.size > 0) for (const record of group) sending.missing.delete(record);
      for (const record of missing ?? []) sending.missing.add(record);
      if (change) made.set(change, group);
    }
    if (made.size === 0) return;
    await sending.beforeWrite?.(groups, sending.missing);
    const outcome = await this.connection.write([...made.keys()], { ...sending, schema: this.schema });
    for (const [change, version] of outcome.declined)
      for (const record of made.get(change) ?? []) sending.declined.set(record, version);
    for (const [change, reason] of outcome.refused) {
      const group = made.get(change) as Posted[];
      if (group.length === 1) sending.reasons.set(group[0] as Posted, reason);
      else for (const part of halves(group)) await this.settle([part], sending, 1);
    }
    const again = outcome.conflicts.map((change) => made.get(change) as Posted[]);
    if (again.length === 1 && conflicts > MOST_CONFLICTS)
      throw new Fault('transient', `Another client keeps changing a document in ${plan.collection}.`);
    // One conflict may have cost the whole request, and a smaller one is less likely to meet another.
    for (const part of conflicts > 0 ? halves(again) : [again])
      if (part.length > 0) await this.settle(part, sending, conflicts + 1);
  }

  /** For an update, the hidden fields. For a replacement, also the values that updates have set. */
  private async read(ids: string[], updates: boolean): Promise<Map<string, Current>> {
    const get = async (some: string[], whole: boolean): Promise<Current[]> => {
      const { schema } = this;
      const fields = (updates ? [UPDATED, MARK, ROW] : [UPDATED]).filter((name) => schema.has(name));
      return some.length > 0 ? this.connection.get(some, { fields, whole, schema }) : [];
    };
    const found = new Map((await get(ids, false)).map((one) => [one.id, one]));
    const shared = updates ? [] : [...found.values()].filter(({ fields }) => UPDATED in fields).map(({ id }) => id);
    for (const id of shared) found.delete(id);
    for (const one of await get(shared, true)) found.set(one.id, one);
    return found;
  }

  private async changeSchema(load: () => Promise<Schema>): Promise<void> {
    const change = this.changing.then(async () => {
      this.schema = await load();
    });
    this.changing = change.catch(() => undefined);
    await change.catch(async (error: unknown) => {
      throw await this.driver.explain(error, this.plan.collection, true);
    });
  }
}

function halves<T>(list: T[]): T[][] {
  const middle = list.length >> 1;
  return [list.slice(0, middle), list.slice(middle)];
}
