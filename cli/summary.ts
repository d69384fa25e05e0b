import prettyMs from 'pretty-ms';
import type { Counts } from '../core/counts.ts';
import type { AggregateResult, Report } from '../core/report.ts';
import { pairsOf } from '../core/start.ts';
import { counted, figure } from './output.ts';
import { table } from './table.ts';

const AGGREGATE_ROWS = 10;

export function ledgerLine({ read, expanded, delivered, filtered, rejected }: Counts): string {
  const gained = expanded > 0 ? ` + ${figure(expanded)} expanded` : '';
  return `${figure(read)} read${gained} = ${figure(delivered)} delivered + ${figure(filtered)} filtered + ${figure(rejected)} rejected`;
}

/** `market=eu day=2` */
export function pairs(params: Record<string, string>): string {
  return pairsOf(params).join(' ');
}

export function elapsed({ startedAt, finishedAt }: Report): string {
  return prettyMs(Date.parse(finishedAt) - Date.parse(startedAt));
}

export function aggregateLines(aggregates: Record<string, AggregateResult>): string[] {
  return Object.entries(aggregates).flatMap(([name, result]) => {
    if (!Array.isArray(result)) return [`${name}: ${counted(result.rows, 'group')}, in the store at ${result.stored}`];
    const shown = result.length > AGGREGATE_ROWS ? `, of which the first ${AGGREGATE_ROWS}` : '';
    const rows = result.length > 0 ? table(result.slice(0, AGGREGATE_ROWS), (process.stdout.columns || 160) - 4) : [];
    return [`${name}: ${counted(result.length, 'group')}${shown}`, ...rows.map((line) => `  ${line}`)];
  });
}

/** `file` is what the user would type to name the pipeline. */
export function summary(report: Report, file: string | undefined, link: string | undefined): string[] {
  const sinks = Object.entries(report.sinks).map(([name, { written, ...others }]) => {
    const more = Object.entries(others).flatMap(([what, count]) => (count > 0 ? [`${figure(count)} ${what}`] : []));
    return `${name}: ${[`${figure(written)} written`, ...more].join(', ')}`;
  });
  const rejects =
    report.rejected > 0
      ? [`${counted(report.rejected, 'record')} rejected. See why: penstock rejects ${file ?? 'FILE'}`]
      : [];
  const links = [...(link ? [['History', link]] : []), ...Object.entries(report.links)].map(
    ([name, url]) => `${name}: ${url}`,
  );
  const misses = Object.entries(report.misses ?? {}).map(
    ([step, count]) => `${step}: ${counted(count, 'record')} matched no row`,
  );
  const notices = report.notices.map((notice) => `Notice: ${notice}`);
  const body = [
    ...(pairs(report.params) ? [`Parameters: ${pairs(report.params)}`] : []),
    ledgerLine(report) + (report.discarded ? ` + ${figure(report.discarded)} discarded` : ''),
    ...misses,
    ...sinks,
    ...aggregateLines(report.aggregates),
    ...rejects,
    ...notices,
    ...links,
  ];
  return [`${report.pipeline} ${report.status} in ${elapsed(report)}`, ...body.map((line) => `  ${line}`)];
}
