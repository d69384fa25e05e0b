import { messageOf } from '../../core/faults.ts';
import type { Item, Rows } from '../../core/records.ts';
import type { StepContext } from '../../core/step.ts';
import type { Flow, Route } from '../pipeline/flow.ts';
import { FieldWatch } from './field-watch.ts';
import { type KeyEvidence, KeyRules, keyText } from './key-rules.ts';
import { DISCARDING, Outlet } from './outlet.ts';
import { Router } from './router.ts';

/** `sampled`: the run has looked at the source's first records. */
export type TombstoneMemory = { sampled: boolean; sinks: Record<string, KeyEvidence> };

/** A sink's records that are enough to go by, and the most rows that are read in search of them. */
const SAMPLE = { records: 200, rows: 20_000 };

/** Whether conditions that look at no record, such as a parameter's, keep every record from the route. */
function isSwitchedOff({ when, otherwise }: Route, { routes }: Flow, item: Item): boolean {
  const verdict = (condition: Route['when']): boolean | undefined =>
    condition && !condition.reads.rest && condition.reads.fields.size === 0 ? !!condition.evaluate(item) : undefined;
  return otherwise ? routes.some((other) => verdict(other.when)) : verdict(when) === false;
}

/** Knows which document a tombstone deletes in each sink of a flow. */
export class Tombstones {
  /** By route. Only a sink that deletes has any. */
  readonly rules: (KeyRules | undefined)[];
  private readonly flow: Flow;
  private sampled: boolean;

  constructor(flow: Flow, memory: TombstoneMemory | undefined) {
    this.flow = flow;
    this.sampled = memory?.sampled ?? flow.tombstones?.id !== undefined;
    this.rules = flow.routes.map((route) =>
      flow.tombstones?.deletes && route.sink?.takesTombstones
        ? new KeyRules(flow, route, memory?.sinks[route.name])
        : undefined,
    );
  }

  /** If not, each is a reject like any row that holds no record. */
  get areRouted(): boolean {
    return this.rules.some(Boolean) || this.flow.tombstones?.others === 'skip';
  }

  get memory(): TombstoneMemory | undefined {
    const sinks = this.flow.routes.flatMap(({ name }, at) => (this.rules[at] ? [[name, this.rules[at].evidence]] : []));
    return sinks.length > 0 ? { sampled: this.sampled, sinks: structuredClone(Object.fromEntries(sinks)) } : undefined;
  }

  /** The id to delete in the route's sink, or undefined if that passes it over. Throws the reason for a reject. */
  idFor(route: Route, item: Item): string | undefined {
    const { flow } = this;
    const rules = this.rules[flow.routes.indexOf(route)];
    if ((!rules && flow.tombstones?.others === 'skip') || isSwitchedOff(route, flow, item)) return undefined;
    const key = keyText(item.row);
    try {
      if (!rules) throw new Error('this sink cannot delete. Set "tombstones: { others: skip }" to pass these over');
      if (!key) throw new Error('an id is text. Set "tombstones: skip" to pass these over');
      return rules.idOf(key, item.row);
    } catch (error) {
      const which = key ? `for the key ${JSON.stringify(key.slice(0, 200))}` : 'with no key, or a binary one';
      throw new Error(`the message is a tombstone ${which}, and nothing was deleted: ${messageOf(error)}`);
    }
  }

  /** A run may meet a tombstone before it has seen how keys and ids correspond. The source's first records show that. */
  async sampleFor(rows: Rows, context: StepContext): Promise<void> {
    const { flow } = this;
    const isEnough = (): boolean => this.rules.every((own) => !own || own.evidence.records >= SAMPLE.records);
    if (this.sampled || isEnough() || ![...rows].some(({ tombstone }) => tombstone)) return;
    const deleting = flow.routes.filter((_, at) => this.rules[at]);
    await context.retry(async () => {
      const outlets = new Map(deleting.map(({ name }) => [name, new Outlet(DISCARDING, (write) => write())]));
      const router = new Router(flow, outlets, new FieldWatch(), context, undefined, this);
      for await (const batch of flow.tombstones?.peek(context.signal) ?? []) {
        for (let at = 0; at < batch.rows.length; at += SAMPLE.records) {
          await router.route(batch.rows.slice(at, at + SAMPLE.records), batch.lane, 0);
          if (isEnough() || router.counts.read >= SAMPLE.rows) return;
        }
      }
    });
    context.signal.throwIfAborted();
    this.sampled = true;
  }
}
