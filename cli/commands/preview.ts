import { preview as previewFile } from '../../api/preview.ts';
import type { Previewed } from '../../api/types.ts';
import { toJson } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import { counted, fail, type Options, print, printable, say } from '../output.ts';
import { aggregateLines, ledgerLine } from '../summary.ts';
import { table } from '../table.ts';

interface PreviewOptions extends Options {
  param?: Record<string, string>;
  limit: number;
  all?: boolean;
}

// A table is printed once it has this many rows, so that --all needs no more memory than a page.
const PAGE_ROWS = 1000;

export default async function preview(path: string, { param = {}, limit, all, json }: PreviewOptions): Promise<number> {
  const page: Previewed[] = [];
  const show = async (shown: Previewed[]): Promise<void> => {
    if (json) return print(shown.map((one) => `${toJson(asJson(one))}\n`).join(''));
    for (const one of shown) page.push(one);
    if (page.length >= PAGE_ROWS) await printTables(page.splice(0));
  };
  const { cut, aggregates, notices, ...counts } = await previewFile(path, {
    params: param,
    limit: all ? Number.POSITIVE_INFINITY : limit,
    onBatch: show,
  }).finally(() => printTables(page));
  const totals = aggregateLines(aggregates).map((line) => `${printable(line)}\n`);
  if (json) process.stderr.write(totals.join(''));
  else await print(totals.join(''));
  for (const notice of notices) say(`Notice: ${notice}`);
  say(`${ledgerLine(counts)}${cut ? '. Stopped at the limit; --all reads on.' : ''}`);
  if (counts.rejected === 0 || counts.delivered > 0) return 0;
  fail('Records were rejected, and none would be delivered.', false);
  return 1;
}

function asJson(shown: Previewed): object {
  if ('sink' in shown && shown.tombstone) return { sink: shown.sink, id: shown.id, tombstone: true };
  if ('sink' in shown) return { sink: shown.sink, id: shown.id ?? shown.recordId, record: shown.record };
  const { reason, file, line } = shown.rejected;
  return { rejected: { reason, file, line } };
}

async function printTables(page: Previewed[]): Promise<void> {
  const tables = new Map<string, Fields[]>();
  for (const shown of page) {
    const title = 'sink' in shown ? `${shown.tombstone ? 'To delete in' : 'To'} ${shown.sink}` : 'Rejected';
    const rows = tables.get(title) ?? [];
    tables.set(title, rows);
    if ('sink' in shown)
      rows.push(shown.id === undefined || 'id' in shown.record ? shown.record : { '(id)': shown.id, ...shown.record });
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
