// biome-ignore lint/style/noRestrictedImports: a thread begins here
import { registry } from '../../connectors/registry.ts';
import { EVERYTHING, NOTHING } from '../../core/expression.ts';
import { messageOf } from '../../core/faults.ts';
import { withNumbersAsText } from '../../core/json.ts';
import type { Row } from '../../core/records.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import type { Flow } from '../../engine/pipeline/flow.ts';
import { openFile } from '../../engine/pipeline/open.ts';
import type { Pipeline } from '../../engine/pipeline/pipeline.ts';
import { preview, previewFlow } from '../../engine/preview.ts';
import { respelt } from '../../engine/replay.ts';
import type { Sampled, Samples } from './api.ts';
import type { Secret } from './secrets/find.ts';
import { withoutSecrets } from './secrets/samples.ts';

const RECORDS = 20;
// Typing in a step should not fetch the feed again.
const KEEP_MS = 120_000;

interface Request {
  file: PipelineFile;
  /** Those that are typed into the file. */
  secrets?: Secret[];
  reading?: string | undefined;
}

type Read = { rows: Row[]; notices: string[] };

let kept: { key: string; at: number; read: Read } | undefined;

/** The first records before and after each step, and as each sink would get them. Runs users' code. */
export default async function sample({ file, secrets = [], reading }: Request): Promise<Samples> {
  const pipeline = await openFile(file, {}, registry);
  try {
    const flow = await pipeline.flow();
    const { rows, notices: ofSource } = await firstRows(pipeline, reading);
    const stages = await throughSteps(pipeline, flow, fresh(rows, flow));
    const sinks = Object.fromEntries(
      [...pipeline.sinks.keys()].map((name): [string, Sampled] => [name, { records: [], filtered: 0, rejects: [] }]),
    );
    const batches = [{ rows: fresh(rows, flow), position: 0, notices: ofSource }];
    const { notices } = await preview(
      pipeline,
      Number.POSITIVE_INFINITY,
      (shown) => {
        for (const one of shown) {
          if ('sink' in one) sinks[one.sink]?.records.push(withNumbersAsText(one.item.record));
          else
            for (const name of one.rejected.sinks ?? [])
              sinks[name]?.rejects.push({ line: one.rejected.line, reason: one.rejected.reason });
        }
      },
      batches,
    );
    return withoutSecrets({ stages, sinks, notices }, secrets, pipeline.redact);
  } catch (error) {
    throw new Error(pipeline.redact(messageOf(error)));
  }
}

async function firstRows(pipeline: Pipeline, reading: string | undefined): Promise<Read> {
  const { settings, directory } = pipeline.definition;
  const key = JSON.stringify([directory, settings.source, settings.format, reading]);
  if (kept?.key === key && Date.now() - kept.at < KEEP_MS) return kept.read;
  const stop = new AbortController();
  const { rows, notices }: Read = { rows: [], notices: [] };
  for await (const batch of pipeline.source.peek(pipeline.reading(EVERYTHING), stop.signal)) {
    notices.push(...(batch.notices ?? []));
    if (rows.push(...batch.rows.slice(0, RECORDS - rows.length)) === RECORDS) break;
  }
  stop.abort();
  kept = { key, at: Date.now(), read: { rows, notices } };
  return kept.read;
}

function fresh(rows: Row[], { need }: Flow): Row[] {
  return rows.map((row) => {
    const record = row.problem === undefined ? row.origin.original(row) : undefined;
    return { ...row, record: record && respelt(record, row.origin.format, need) };
  });
}

/** Runs each step as a pipeline of its own, on what the one before gave. */
async function throughSteps(pipeline: Pipeline, flow: Flow, read: Row[]): Promise<Sampled[]> {
  const id = pipeline.compiler.value('null');
  const routes = [{ name: 'out', stage: 'out', when: undefined, otherwise: false, steps: [], reads: NOTHING }];
  const stages: Sampled[] = [];
  let rows = read;
  for (const steps of [[], ...flow.stepEnds.map((end, at) => flow.steps.slice(flow.stepEnds[at - 1] ?? 0, end))]) {
    const batches = [{ rows, position: 0 }];
    const rejects: Sampled['rejects'] = [];
    rows = [];
    const alone = { ...flow, steps, routes, id, idSource: undefined, rejects: undefined };
    const { counts } = await previewFlow(pipeline, alone, batches, Number.POSITIVE_INFINITY, (shown) => {
      for (const { item, ...one } of shown) {
        if ('sink' in one) rows.push({ ...item.row, record: item.record, id: item.recordId });
        else rejects.push({ line: item.row.line, reason: one.rejected.reason });
      }
    });
    const records = rows.slice(0, RECORDS).map(({ record }) => withNumbersAsText(record ?? {}));
    stages.push({ records, filtered: counts.filtered, rejects });
  }
  return stages;
}
