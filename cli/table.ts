import { toJson } from '../core/json.ts';
import type { Fields } from '../core/records.ts';
import { printable } from './output.ts';

const GAP = '  ';
const NARROWEST = 14;

function cell(value: unknown): string {
  if (value === undefined) return '';
  return printable((typeof value === 'string' ? value : toJson(value)).replace(/\s*[\r\n\t]\s*/g, ' '));
}

function fit(text: string, width: number): string {
  return text.length > width ? `${text.slice(0, width - 1)}…` : text.padEnd(width);
}

/** Rows as aligned columns within the terminal's width. Wide cells are cut, and columns that do not fit are named below. */
export function table(rows: Fields[], room = process.stdout.columns || 160): string[] {
  const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const grid = [names.map(cell), ...rows.map((row) => names.map((name) => cell(row[name])))];
  const natural = names.map((_, at) => grid.reduce((most, line) => Math.max(most, line[at]?.length ?? 0), 1));
  const total = (widths: number[]): number => widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);
  const capped = (cap: number): number[] => natural.map((width) => Math.min(width, cap));
  let cap = Math.min(room, Math.max(...natural));
  while (cap > NARROWEST && total(capped(cap)) > room) cap--;
  const widths = capped(cap);
  while (widths.length > 1 && total(widths) > room) widths.pop();
  const lines = grid.map((line) =>
    widths
      .map((width, at) => fit(line[at] ?? '', width))
      .join(GAP)
      .trimEnd(),
  );
  lines.splice(1, 0, widths.map((width) => '─'.repeat(width)).join(GAP));
  const hidden = names.slice(widths.length);
  if (hidden.length > 0)
    lines.push(
      fit(`and ${hidden.length} more fields (--json shows all): ${hidden.map(cell).join(', ')}`, room).trimEnd(),
    );
  return lines;
}
