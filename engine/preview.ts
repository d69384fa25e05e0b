import type { Counts } from '../core/counts.ts';
import { EVERYTHING } from '../core/expression.ts';
import { fromJson, toJson } from '../core/json.ts';
import type { Batch, Fields, Item, Reject } from '../core/records.ts';
import { mergeNotices } from '../core/report.ts';
import type { BatchWriter } from '../core/sink.ts';
import { Aggregator } from './aggregates/aggregator.ts';
import { Delivery } from './delivery/delivery.ts';
import { missingFieldNotices } from './delivery/field-watch.ts';
import { bySource, Tracked } from './delivery/item.ts';
import { DISCARDING, Outlet } from './delivery/outlet.ts';
import { previewContext } from './delivery/persist.ts';
import { type Flow, flowOf, type Route } from './pipeline/flow.ts';
import type { Pipeline } from './pipeline/pipeline.ts';
import { redactedFault } from './pipeline/redact.ts';

/** A record as a sink would receive it, or a reject. */
export type Shown = { sink: string; item: Item } | { rejected: Reject; item: Item };

interface PreviewSummary {
  counts: Counts;
  /** The limit was reached before the input's end. */
  cut: boolean;
  aggregates: Record<string, Fields[]>;
  notices: string[];
}

/** Runs the delivery with writers that only collect. `show` gets what comes of the first `limit` records that give anything.
 * `read` stands in for the source. */
export async function preview(
  pipeline: Pipeline,
  limit: number,
  show: (shown: Shown[]) => void | Promise<void>,
  read?: AsyncIterable<Batch> | Batch[],
  signal?: AbortSignal,
): Promise<PreviewSummary> {
  const stop = new AbortController();
  const ended = AbortSignal.any(signal ? [signal, stop.signal] : [stop.signal]);
  try {
    const flow = await pipeline.flow();
    const batches = read ?? pipeline.source.peek(pipeline.reading(flow.need), ended);
    const summary = await previewFlow(pipeline, flow, batches, limit, show);
    for (const [name, rows] of Object.entries(summary.aggregates)) {
      const text = Buffer.from(rows.map((row) => `${toJson(row)}\n`).join(''));
      const results = {
        rows:
          rows.length > 0
            ? pipeline.reading(EVERYTHING, pipeline.plainInputs).message({ name: `${name}.jsonl` }, text)
            : [],
        position: 0,
      };
      await previewFlow(pipeline, await pipeline.flow(name), [results], limit, show);
    }
    return summary;
  } catch (error) {
    throw redactedFault(error, pipeline.redact);
  } finally {
    stop.abort();
  }
}

/** The flow with each sink taking whole records. */
function collecting(flow: Flow): Flow {
  const routes = flow.routes.map((route) => (route.sink ? { ...route, compile: undefined } : route));
  return flowOf({ ...flow, routes, rejects: flow.rejects && collecting(flow.rejects) });
}

export async function previewFlow(
  { redact }: Pipeline,
  written: Flow,
  batches: AsyncIterable<Batch> | Batch[],
  limit: number,
  show: (shown: Shown[]) => void | Promise<void>,
): Promise<PreviewSummary> {
  const flow = collecting(written);
  const collected = new Map<string, Shown[]>();
  const totals = new Map<Route, { aggregator: Aggregator; closed: string[] }>();
  const outlets = new Map<string, Outlet>();
  for (const route of [...flow.routes, ...(flow.rejects?.routes ?? [])]) {
    const closed: string[] = [];
    const aggregator =
      route.aggregate && new Aggregator(route.aggregate, undefined, async (lines) => String(closed.push(lines.join())));
    const own: Shown[] = [];
    collected.set(route.name, own);
    if (aggregator) totals.set(route, { aggregator, closed });
    outlets.set(route.name, new Outlet(aggregator ?? collector(route.name, own), (write) => write()));
  }
  const context = previewContext();
  const delivery = new Delivery({ flow, outlets, redact, context });
  const left = (): number => limit - delivery.counts.delivered - delivery.counts.rejected;

  let cut = false;
  for await (const batch of batches) {
    let at = 0;
    do {
      const rows = batch.rows.slice(at, at + left());
      at += rows.length;
      await delivery.accept({ ...batch, rows });
      const rejected = (await delivery.settle()).map(({ reject, item }): Shown => ({ rejected: reject, item }));
      await show(
        [...rejected, ...[...collected.values()].flatMap((own) => own.splice(0))].sort((a, b) =>
          bySource(a.item, b.item),
        ),
      );
    } while (at < batch.rows.length && left() > 0);
    cut = left() <= 0;
    if (cut) break;
  }

  const aggregates: Record<string, Fields[]> = {};
  for (const [{ name, aggregate }, { aggregator, closed }] of totals) {
    const { open } = await aggregator.seal();
    const last = aggregate?.newGroups().merge(open).rows() ?? [];
    aggregates[name.slice('aggregates.'.length)] = [...(fromJson(`[${closed}]`) as Fields[]), ...last];
  }
  const { notices, fields } = delivery.memory;
  return { counts: delivery.counts, cut, aggregates, notices: mergeNotices(notices, missingFieldNotices([fields])) };
}

function collector(sink: string, collected: Shown[]): BatchWriter {
  return {
    ...DISCARDING,
    encode({ record, row, lane, part, id }): undefined {
      collected.push({ sink, item: new Tracked(record, row, lane, part, id) });
    },
  };
}
