import type { Counts, Misses } from '../../core/counts.ts';
import type { Checkpoint } from '../../core/protocol.ts';
import type { Batch, Rows } from '../../core/records.ts';
import { mergeNotices } from '../../core/report.ts';
import type { StepContext } from '../../core/step.ts';
import type { Flow } from '../pipeline/flow.ts';
import type { Redact } from '../pipeline/redact.ts';
import { type FieldsSeen, FieldWatch } from './field-watch.ts';
import { Tracked } from './item.ts';
import type { Outlet } from './outlet.ts';
import type { Reached } from './reach.ts';
import type { Rejected } from './rejects.ts';
import { resend } from './resend.ts';
import { Router } from './router.ts';
import { type TombstoneMemory, Tombstones } from './tombstones.ts';

/** What a delivery must remember to go on in another attempt. */
export type Memory = {
  /** The next number for rows that their source does not number. */
  seq: number;
  notices: string[];
  fields: FieldsSeen;
  tombstones?: TombstoneMemory | undefined;
  /** Of the records that its checkpoint counts. */
  reached?: Reached | undefined;
};

interface DeliveryOptions {
  flow: Flow;
  outlets: ReadonlyMap<string, Outlet>;
  redact: Redact;
  context: StepContext;
  before?: Checkpoint | undefined;
  memory?: Memory | undefined;
}

/** Takes batches to the sinks of a flow, and their rejects to the sinks that want those. */
export class Delivery {
  private readonly router: Router;
  private readonly rejectRouter: Router | undefined;
  private readonly outlets: Outlet[];
  private readonly watch: FieldWatch;
  private readonly context: StepContext;
  private readonly redact: Redact;
  private readonly resend: (rows: Rows) => Promise<void>;
  private seq: number;
  private notices: string[];

  constructor({ flow, outlets, redact, context, before, memory }: DeliveryOptions) {
    this.watch = new FieldWatch(memory?.fields);
    this.context = context;
    const tombstones = flow.tombstones && new Tombstones(flow, memory?.tombstones);
    this.router = new Router(flow, outlets, this.watch, context, before, tombstones, before && memory?.reached);
    this.rejectRouter = flow.rejects && new Router(flow.rejects, outlets, new FieldWatch(), context);
    this.outlets = [...outlets.values()];
    this.redact = redact;
    this.resend = (rows) => resend(rows, flow, outlets, context);
    this.seq = memory?.seq ?? 0;
    this.notices = memory?.notices ?? [];
  }

  /** Exact once `settle` has resolved. */
  get counts(): Counts {
    return { ...this.router.counts };
  }

  get steps(): number[] {
    return this.router.steps;
  }

  get misses(): Misses {
    return { ...this.router.misses };
  }

  get memory(): Memory {
    return {
      seq: this.seq,
      notices: this.notices,
      fields: { ...this.watch.seen },
      tombstones: this.router.tombstones?.memory,
      reached: this.router.reached,
    };
  }

  get hasManyRejects(): boolean {
    return this.router.rejects.areMany;
  }

  /** Resolves once the sinks have room for more, which is before they have confirmed these. */
  async accept({ rows, lane, names, notices, resent }: Batch): Promise<void> {
    if (notices?.length) this.note(notices);
    if (resent) {
      await this.drain();
      return this.resend(rows);
    }
    this.watch.names = names ?? [];
    await this.router.tombstones?.sampleFor(rows, this.context);
    await this.router.route(rows, lane, this.seq);
    if (lane === undefined) this.seq += rows.length;
    for (const outlet of this.outlets) await outlet.dispatch();
  }

  /** Waits until the sinks have confirmed all that was accepted, and returns the rejects since the last time. */
  async settle(): Promise<Rejected[]> {
    await this.drain();
    const rejected = await this.router.rejects.take();
    for (const { reject } of rejected) reject.reason = this.redact(reject.reason);
    if (this.rejectRouter && rejected.length > 0) await this.forward(this.rejectRouter, rejected);
    return rejected;
  }

  private async forward(router: Router, rejected: Rejected[]): Promise<void> {
    const items = rejected.map(({ reject, item: { row, lane, part } }) => {
      const { format, part: _, parts, ...shown } = reject;
      const origin = { ...row.origin, original: () => shown, fetchOriginal: undefined };
      return new Tracked(
        { ...shown },
        { ...row, problem: undefined, tombstone: false, origin, replay: undefined },
        lane,
        part,
      );
    });
    await router.routeItems(items);
    await this.drain();
    const [first] = await router.rejects.take();
    if (first) this.note([`${first.reject.stage} refused a reject, which the store still has: ${first.reject.reason}`]);
  }

  private async drain(): Promise<void> {
    await Promise.all(this.outlets.map((outlet) => outlet.drain()));
  }

  private note(notices: readonly string[]): void {
    this.notices = mergeNotices(this.notices, notices.map(this.redact));
  }
}
