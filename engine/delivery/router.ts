import { type Counts, type Misses, noCounts } from '../../core/counts.ts';
import type { Checkpoint } from '../../core/protocol.ts';
import { type Fields, type Row, type Rows, rejectedPart } from '../../core/records.ts';
import { Shape } from '../../core/shape.ts';
import type { Outcome, StepContext } from '../../core/step.ts';
import { type Compiled, idText, type Segment } from '../compile/segment.ts';
import type { Flow, Route } from '../pipeline/flow.ts';
import { HEAD_WORDS, Table } from '../reading/table.ts';
import { sinksLacking } from '../replay.ts';
import { pulse } from '../watchdog.ts';
import { reasonOf, runBatchStep } from './batch-step.ts';
import type { FieldWatch } from './field-watch.ts';
import { Tracked } from './item.ts';
import type { Outlet } from './outlet.ts';
import { mayOverlap, Reach, type Reached, RouteSet } from './reach.ts';
import { Rejects } from './rejects.ts';
import type { Tombstones } from './tombstones.ts';

type From = Pick<Tracked, 'row' | 'lane' | 'part' | 'whole'>;

/**
 * Calls a flow's compiled functions for each record, and keeps the ledger. Those functions call back the members that
 * are public, which are about the record in hand.
 */
export class Router {
  readonly counts: Counts;
  /** Records that have come out of each step. */
  readonly passed: number[];
  readonly misses: Misses;
  readonly rejects = new Rejects();
  readonly watches: ReturnType<FieldWatch['over']>;
  /** By route. One that has none is left out. */
  readonly outlets: (Outlet | undefined)[];
  /** Those of them that the record may go to. */
  open: Router['outlets'];
  /** The records that wait for a batch step. */
  waiting: Tracked[] = [];
  readonly tombstones: Tombstones | undefined;
  /** That of the record in hand, once it has come to the routes. Only where those may overlap. */
  private ownReach: Reach | undefined;
  private readonly noRoutes: RouteSet | undefined;
  private readonly flow: Flow;
  private readonly context: StepContext;
  /** By route: the copies that wait for its own steps. */
  private readonly branches: Tracked[][];
  // The record in hand: a part of `current`, or else the row of `table` at `at`.
  private table: Table | undefined;
  private at = 0;
  private current: Row | undefined;
  private part = '';
  private whole: Tracked | undefined;
  private rowLane = '';
  private numbering = { named: false, first: 0 };

  constructor(
    flow: Flow,
    outlets: ReadonlyMap<string, Outlet>,
    watch: FieldWatch,
    context: StepContext,
    before?: Checkpoint,
    tombstones?: Tombstones,
    reached?: Reached,
  ) {
    // A checkpoint that has no such counts cannot be given them.
    this.noRoutes = mayOverlap(flow) && (reached || !before?.counts.delivered) ? RouteSet.of(flow, reached) : undefined;
    this.tombstones = tombstones;
    this.flow = flow;
    this.context = context;
    this.counts = { ...(before?.counts ?? noCounts()) };
    this.passed = flow.steps.map((_, at) => before?.steps[flow.stepEnds.indexOf(at + 1)] ?? 0);
    this.misses = { ...before?.misses };
    this.watches = watch.over(flow);
    this.branches = flow.routes.map(() => []);
    this.open = this.outlets = flow.routes.map((route) => {
      const outlet = outlets.get(route.name);
      if (outlet) outlet.onRefusal = (item, reason) => this.refused(item.whole ?? item, route, route.stage, reason);
      return outlet;
    });
  }

  /** Records that have come out of each step in the pipeline's own file. */
  get steps(): number[] {
    return this.flow.stepEnds.map((end) => this.passed[end - 1] ?? this.counts.read);
  }

  get reached(): Reached | undefined {
    return this.noRoutes?.reached(this.flow);
  }

  /** Rows in a `lane` have their `seq` already. Others get theirs from `seq` on. */
  async route(rows: Rows, lane: string | undefined, seq: number): Promise<void> {
    this.numbering = { named: lane !== undefined, first: lane === undefined ? seq : this.counts.read + 1 };
    this.rowLane = lane ?? '';
    this.counts.read += rows.length;
    if (rows instanceof Table) this.runTable(rows);
    else for (let at = 0; at < rows.length; at++) this.runRow(this.numbered(rows.at(at) as Row, at));
    await this.finish();
  }

  /** For records that have been on their way before. */
  async routeItems(items: Tracked[]): Promise<void> {
    for (const item of items) this.run(this.flow.start, item.record, item);
    await this.finish();
  }

  row(): Row {
    this.current ??= this.numbered((this.table as Table).place(this.at), this.at);
    return this.current;
  }

  item(record: Fields | undefined, id?: string): Tracked {
    const item = new Tracked(record as Fields, this.row(), this.rowLane, this.part, id, this.whole);
    item.reach = this.ownReach;
    if (item.reach) item.reach.isKept = true;
    return item;
  }

  /** The record in hand has passed the flow's own steps. */
  beginRouting(): void {
    const { ownReach, noRoutes } = this;
    if (ownReach?.isKept === false) ownReach.set = noRoutes;
    else this.ownReach = noRoutes && new Reach(noRoutes);
  }

  /** It is about to be given to this route. */
  arrive(route: number): void {
    (this.whole ? this.whole.reach : this.ownReach)?.add(route);
  }

  /** Rejects a record that has reached no sink. */
  reject(stage: string, error: unknown, id?: string): void {
    const item = this.item(undefined, id);
    this.rejects.add(item, stage, reasonOf(error), sinksLacking(item.row, item.part));
    this.counts.rejected++;
  }

  /** The id that a record of these fields has. */
  earlyId(fields: Fields | undefined): string | undefined {
    try {
      return fields && idText(this.flow.id.evaluate(this.item(fields)));
    } catch {
      return undefined;
    }
  }

  /** A route, or one of its steps, would not take the record. */
  refuse(route: number, stage: string, error: unknown, id?: string): void {
    const reason = reasonOf(error);
    this.reach();
    this.refused(this.whole ?? this.item(undefined, id), this.flow.routes[route] as Route, stage, reason);
  }

  branch(route: number, whole: Tracked, copy: Fields): void {
    this.branches[route]?.push(new Tracked(copy, whole.row, whole.lane, whole.part, whole.id, whole));
  }

  /** A record that had gone only to routes with steps counts as filtered until one of them gives it to a sink. */
  reach(): void {
    const { whole, counts } = this;
    if (whole === undefined || whole.reached) return;
    whole.reached = true;
    counts.filtered--;
    counts.delivered++;
  }

  /** A sink's own steps may make several records of one, which must not share an id. */
  partId(): string | undefined {
    const { id, part } = this.whole as Tracked;
    return id === undefined ? undefined : id + this.part.slice(part.length);
  }

  /** The hot loop. It is in no async function, which V8 would optimise slowly, and many times. */
  private runTable(table: Table): void {
    const segment = this.flow.start;
    const { chunk, words, offsets, contents } = table;
    [this.table, this.part, this.whole, this.open] = [table, '', undefined, this.outlets];
    let shape: unknown;
    let compiled: Compiled | undefined;
    for (let at = 0; at < offsets.length; at++) {
      const content = contents[at] as Fields | Shape | string;
      this.at = at;
      this.current = undefined;
      (pulse[0] as number)++;
      if (content !== shape && content instanceof Shape) [shape, compiled] = [content, segment.compiled(content)];
      if (content === shape) (compiled as Compiled)(this, chunk, words, (offsets[at] as number) + HEAD_WORDS);
      else if (typeof content === 'string') this.reject('read', content);
      else segment.compiled()(this, content as Fields);
    }
  }

  private runRow(row: Row): void {
    const from = { row, lane: this.rowLane, part: '', whole: undefined };
    const { record, problem } = row;
    // Outlets keep the row until it is confirmed, and have no use for its record.
    row.record = undefined;
    if (problem === undefined) this.run(this.flow.start, record as Fields, from);
    else if (row.tombstone && this.tombstones?.areRouted) this.run(this.flow.start, {}, from);
    else {
      this.take(from);
      this.reject('read', problem);
    }
  }

  private run(segment: Segment, record: Fields, from: From, part?: string): void {
    this.take(from, part);
    (pulse[0] as number)++;
    if (from.row.tombstone) this.passBy(segment);
    else segment.compiled()(this, record);
  }

  /** A tombstone passes the steps by. It waits wherever records do, and so keeps its place among them. */
  private passBy({ first, cut, route }: Segment): void {
    if (!route) for (let at = first; at < (cut?.index ?? this.passed.length); at++) (this.passed[at] as number)++;
    if (cut) this.waiting.push(this.item({}));
    else if (route) this.deliverTombstone(route);
    else {
      this.beginRouting();
      this.whole = this.item({});
      this.counts.filtered++;
      for (const [at, own] of this.flow.routes.entries()) {
        if (!own.sink || !this.open[at]) continue;
        if (own.steps.length > 0) this.branch(at, this.whole, {});
        else this.deliverTombstone(own);
      }
    }
  }

  private deliverTombstone(route: Route): void {
    const at = this.flow.routes.indexOf(route);
    try {
      const id = this.tombstones?.idFor(route, this.item({}));
      if (id === undefined) return;
      this.reach();
      this.arrive(at);
      this.outlets[at]?.take(this.item({}, id));
    } catch (error) {
      this.refuse(at, route.stage, error);
    }
  }

  private take(from: From, part = from.part): void {
    this.current = from.row;
    this.rowLane = from.lane;
    this.part = part;
    this.whole = from.whole;
    const lacking = from.whole ? undefined : sinksLacking(from.row, part);
    this.open = lacking
      ? this.flow.routes.map(({ name }, at) => (lacking.includes(name) ? this.outlets[at] : undefined))
      : this.outlets;
  }

  private numbered(row: Row, at: number): Row {
    const { named, first } = this.numbering;
    if (named) row.turn = first + at;
    else row.seq = first + at;
    return row;
  }

  /** Takes what waits through the batch steps, and through the routes' own steps. */
  private async finish(): Promise<void> {
    await this.afterCuts(this.flow.start);
    for (const [at, start] of this.flow.branches.entries()) {
      for (const item of this.branches[at]?.splice(0) ?? []) this.run(start, item.record, item);
      if (this.waiting.length > 0) await this.afterCuts(start);
    }
  }

  private async afterCuts(first: Segment): Promise<void> {
    for (let { cut } = first; cut && this.waiting.length > 0; cut = cut.next.cut) {
      const items = this.waiting;
      this.waiting = [];
      const records = items.filter(({ row }) => !row.tombstone);
      const outcomes = (await runBatchStep(cut.name, cut.step, records, this.context)).values();
      for (const item of items) this.goOn(item, item.row.tombstone ? item.record : outcomes.next().value, cut);
    }
  }

  /** Takes what a batch step made of a record through the next segment. */
  private goOn(item: Tracked, outcome: Outcome, cut: NonNullable<Segment['cut']>): void {
    const { row, part } = item;
    const { name, index, next } = cut;
    if (typeof outcome === 'string') {
      const idFields = next.idSources(index)?.map(([field, source]) => [field, item.record[source]]);
      this.take(item);
      if (next.route) this.refuse(this.flow.routes.indexOf(next.route), name, outcome);
      else this.reject(name, outcome, this.earlyId(idFields && Object.fromEntries(idFields)));
      return;
    }
    let count = 0;
    for (const [at, record] of Array.isArray(outcome) ? outcome.entries() : outcome ? [[-1, outcome] as const] : []) {
      const own = at < 0 ? part : `${part}.${at}`;
      // A replay takes only the parts that were rejected: their siblings were delivered the first time.
      if (row.replay && at >= 0 && rejectedPart(row.replay, own) === undefined && !row.replay.above.has(own)) continue;
      count++;
      this.run(next, record, item, own);
    }
    if (next.route) return;
    (this.passed[index] as number) += count;
    if (count === 0) this.counts.filtered++;
    else this.counts.expanded += count - 1;
  }

  /** However many sinks refuse a record, it moves from delivered to rejected once. */
  private refused(whole: Tracked, { name }: Route, stage: string, reason: string): void {
    const reject = this.rejects.find(whole);
    if (reject === undefined) {
      this.rejects.add(whole, stage, reason, [name]);
      this.counts.rejected++;
      this.counts.delivered--;
      whole.reach?.end();
    } else if (!reject.sinks?.includes(name)) {
      reject.sinks?.push(name);
      if (reject.reason !== reason) reject.reason += `; ${stage}: ${reason}`;
    }
  }
}
