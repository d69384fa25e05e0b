import { registry } from '../../connectors/registry.ts';
import { toJson } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import { readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { openFile } from '../../engine/pipeline/open.ts';
import { preview as previewPipeline, type Shown } from '../../engine/preview.ts';
import { counted, type Options, print, printable, say } from '../output.ts';
import { aggregateLines, ledgerLine } from '../summary.ts';
import { table } from '../table.ts';

interface PreviewOptions extends Options {
  param?: Record<string, string>;
  limit: number;
  all?: boolean;
}

// A table is printed once it has this many rows, so that --all needs no more memory than a page.
const PAGE_ROWS = 1000;

export default async function preview(path: string, { param = {}, limit, all, json }: PreviewOptions): Promise<void> {
  const pipeline = await openFile(await readPipelineFile(path), param, registry);
  const page: Shown[] = [];
  const show = async (shown: Shown[]): Promise<void> => {
    if (json) return print(shown.map((one) => `${toJson(asJson(one))}\n`).join(''));
    for (const one of shown) page.push(one);
    if (page.length >= PAGE_ROWS) await printTables(page.splice(0));
  };
  const { counts, cut, aggregates, notices } = await previewPipeline(
    pipeline,
    all ? Number.POSITIVE_INFINITY : limit,
    show,
  ).finally(() => printTables(page));
  const totals = aggregateLines(aggregates).map((line) => `${printable(line)}\n`);
  if (json) process.stderr.write(totals.join(''));
  else await print(totals.join(''));
  for (const notice of notices) say(`Notice: ${notice}`);
  say(`${ledgerLine(counts)}${cut ? '. Stopped at the limit; --all reads on.' : ''}`);
}

function asJson(shown: Shown): object {
  if ('sink' in shown && shown.item.row.tombstone) return { sink: shown.sink, id: shown.item.id, tombstone: true };
  if ('sink' in shown) return { sink: shown.sink, id: shown.item.id ?? shown.item.recordId, record: shown.item.record };
  const { reason, file, line } = shown.rejected;
  return { rejected: { reason, file, line } };
}

async function printTables(page: Shown[]): Promise<void> {
  const tables = new Map<string, Fields[]>();
  for (const shown of page) {
    const title = 'sink' in shown ? `${shown.item.row.tombstone ? 'To delete in' : 'To'} ${shown.sink}` : 'Rejected';
    const rows = tables.get(title) ?? [];
    tables.set(title, rows);
    if ('sink' in shown)
      rows.push(
        shown.item.id === undefined || 'id' in shown.item.record
          ? shown.item.record
          : { '(id)': shown.item.id, ...shown.item.record },
      );
    else
      rows.push({
        file: shown.rejected.file,
        line: shown.rejected.line,
        stage: shown.rejected.stage,
        reason: shown.rejected.reason,
      });
  }
  for (const [title, rows] of tables)
    await print(`${title}: ${counted(rows.length, 'record')}\n${table(rows).join('\n')}\n\n`);
}
