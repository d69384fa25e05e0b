import { registry } from '../connectors/registry.ts';
import { readPipelineFile } from '../engine/pipeline/catalog.ts';
import { openFile } from '../engine/pipeline/open.ts';
import { preview as previewPipeline, type Shown } from '../engine/preview.ts';
import { unlessAborted } from './abort.ts';
import { assertCounts, paramsOf } from './arguments.ts';
import type { Preview, Previewed, PreviewOptions } from './types.ts';

export async function preview(path: string, options: PreviewOptions = {}): Promise<Preview> {
  const { limit = 10, signal, onBatch = collect } = options;
  if (limit !== Number.POSITIVE_INFINITY) assertCounts({ limit });
  signal?.throwIfAborted();
  const pipeline = await openFile(await readPipelineFile(path), paramsOf(options), registry);
  const sinks: Preview['sinks'] = Object.fromEntries([...pipeline.sinks.keys()].map((name) => [name, []]));
  const rejects: Preview['rejects'] = [];

  function collect(batch: Previewed[]): void {
    for (const one of batch) {
      if ('rejected' in one) rejects.push(one.rejected);
      else if (!one.tombstone) sinks[one.sink]?.push(one.record);
    }
  }
  function show(shown: Shown[]): void | Promise<void> {
    signal?.throwIfAborted();
    return onBatch(shown.map(previewed));
  }
  const previewing = previewPipeline(pipeline, limit, show, undefined, signal);
  const { counts, ...summary } = await unlessAborted(previewing, signal);
  return { ...counts, sinks, rejects, ...summary };
}

function previewed(shown: Shown): Previewed {
  if ('rejected' in shown) return { rejected: shown.rejected };
  const { record, id, recordId, row } = shown.item;
  return { sink: shown.sink, record, id, recordId, tombstone: Boolean(row.tombstone) };
}
