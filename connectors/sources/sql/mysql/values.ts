// MySQL's types: the text of a cell, and the value that a record holds for it.
import mysql2, { type FieldPacket } from 'mysql2';
import { fromJson } from '../../../../core/json.ts';
import { numberOf, shortestFloat } from '../../../../core/numbers.ts';
import type { Column } from '../driver.ts';

const { Types, Charsets } = mysql2;

const ENUM_FLAG = 256;
const SET_FLAG = 2048;

const KINDS: Record<string, Column['kind']> = {
  integer: 'number',
  flag: 'number',
  decimal: 'number',
  date: 'time',
  datetime: 'time',
  timestamp: 'time',
  uuid: 'uuid',
};

const TYPES = new Map<number | undefined, string>([
  ...[Types.TINY, Types.SHORT, Types.INT24, Types.LONG, Types.LONGLONG, Types.YEAR].map(
    (type) => [type, 'integer'] as const,
  ),
  ...[Types.TINY_BLOB, Types.BLOB, Types.MEDIUM_BLOB, Types.LONG_BLOB, Types.GEOMETRY].map(
    (type) => [type, 'long'] as const,
  ),
  [Types.DECIMAL, 'decimal'],
  [Types.NEWDECIMAL, 'decimal'],
  [Types.FLOAT, 'float'],
  [Types.DOUBLE, 'double'],
  [Types.BIT, 'bits'],
  [Types.DATE, 'date'],
  [Types.NEWDATE, 'date'],
  [Types.DATETIME, 'datetime'],
  [Types.TIMESTAMP, 'timestamp'],
  [Types.TIME, 'time'],
  [Types.JSON, 'json'],
  [Types.VECTOR, 'vector'],
]);

function typeOf({ columnType, columnLength, flags, extendedFormat, extendedTypeName }: FieldPacket): string {
  // MariaDB sends these as texts, and names their type beside them.
  if (extendedFormat === 'json') return 'json';
  if (extendedTypeName === 'uuid') return 'uuid';
  if (Number(flags) & ENUM_FLAG) return 'enum';
  if (Number(flags) & SET_FLAG) return 'set';
  if (columnLength === 1 && columnType === Types.TINY) return 'flag';
  if (columnLength === 1 && columnType === Types.BIT) return 'bit';
  return TYPES.get(columnType) ?? 'short';
}

export function columnOf(field: FieldPacket): Column {
  const type = typeOf(field);
  const isString = (type === 'short' || type === 'long') && field.columnType !== Types.GEOMETRY;
  const stringKind = field.characterSet === Charsets.BINARY ? 'bytes' : 'text';
  const fractional = type === 'float' || type === 'double' || (type === 'decimal' && field.decimals > 0);
  return { name: field.name, kind: isString ? stringKind : (KINDS[type] ?? 'other'), type, fractional };
}

/** The text of what the library gives for a cell that is not null. */
export function cellText(value: unknown, field: FieldPacket): string {
  if (typeof value === 'string') return value;
  if (!Buffer.isBuffer(value)) return typeof value === 'number' ? String(value) : JSON.stringify(value);
  return field.columnType === Types.BIT ? String(BigInt(`0x0${value.toString('hex')}`)) : value.toString('base64');
}

function trimmed(time: string): string {
  const [whole, fraction = ''] = time.split('.');
  const digits = fraction.padEnd(6, '0').replace(/(000)+$/, '');
  return digits ? `${whole}.${digits}` : (whole as string);
}

const isZero = (text: string): boolean => text.startsWith('0000-00-00');
const float = (value: unknown): unknown => shortestFloat(Number(value), Math.fround, 6);

const CONVERTERS: Record<string, (text: string) => unknown> = {
  integer: numberOf,
  bits: numberOf,
  // BOOLEAN is only a name for TINYINT(1), which holds other numbers too.
  flag: (text) => (text === '0' || text === '1' ? text === '1' : Number(text)),
  bit: (text) => text !== '0',
  // ZEROFILL puts zeros before it.
  decimal: (text) => numberOf(text[0] === '0' ? text.replace(/^0+(?=\d)/, '') : text),
  float,
  double: Number,
  vector: (text) => (JSON.parse(text) as number[]).map(float),
  date: (text) => (isZero(text) ? null : text),
  datetime: (text) => (isZero(text) ? null : trimmed(text).replace(' ', 'T')),
  timestamp: (text) => (isZero(text) ? null : `${trimmed(text).replace(' ', 'T')}Z`),
  time: trimmed,
  json: fromJson,
  set: (text) => (text === '' ? [] : text.split(',')),
};

export const converter = ({ type }: Column): ((text: string) => unknown) | undefined => CONVERTERS[type];
