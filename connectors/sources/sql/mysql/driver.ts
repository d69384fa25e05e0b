// MySQL 8 and later, and MariaDB.
import type { Column, Driver } from '../driver.ts';
import { bound, type Statement, sql } from '../statement.ts';
import { catalog } from './catalog.ts';
import { connect } from './session.ts';
import { converter } from './values.ts';

const name = (text: string): string => `\`${text.replaceAll('`', '``')}\``;

/** A number that is compared with a text is compared as a double. */
function numberType(text: string): string {
  const scale = text.split('.')[1]?.length ?? 0;
  const whole = scale === 0 ? BigInt(text) : undefined;
  if (whole === undefined || whole < -(2n ** 63n) || whole >= 2n ** 64n) return `decimal(65, ${scale})`;
  return whole < 2n ** 63n ? 'signed' : 'unsigned';
}

function value({ kind }: Column, text: string): Statement {
  if (kind === 'number') return sql`cast(${bound(text)} as ${numberType(text)})`;
  if (kind === 'time') return sql`cast(${bound(text)} as datetime(6))`;
  return kind === 'bytes' ? sql`from_base64(${bound(text)})` : bound(text);
}

/** Hex digits, or a dash for null. */
function hashed(table: string, column: Column): string {
  // As text a FLOAT has only six digits.
  const bytes = `cast(${table}.${name(column.name)}${column.type === 'float' ? ' + 0e0' : ''} as binary)`;
  // A text that grows past max_allowed_packet becomes null.
  return `ifnull(${column.type === 'long' || column.type === 'json' ? `sha2(${bytes}, 256)` : `hex(${bytes})`}, '-')`;
}

export const mysql: Driver = {
  connect,
  catalog,
  quoted: /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|(?:#|--(?!\S))[^\n]*|\/\*.*?\*\//gs,
  name,
  value,
  // SHA-2 is the one digest that every server has. Sums of CRC-32 collide when two rows swap values.
  hash(table, columns, seed) {
    const parts = [`'${seed}'`, ...columns.map((column) => hashed(table, column))];
    return `cast(conv(left(sha2(concat_ws(',', ${parts.join(', ')}), 256), 15), 16, 10) as unsigned)`;
  },
  converter,
};
