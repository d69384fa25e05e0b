// PostgreSQL's texts as a record holds them: numbers with all their digits, times as ISO text, and bytes as Base64.
import { parse as parseArray } from 'postgres-array';
import { fromJson } from '../../../../core/json.ts';
import { plainNumber } from '../../../../core/number-text.ts';
import { numberOf } from '../../../../core/numbers.ts';
import type { Column } from '../driver.ts';

type Convert = (text: string) => unknown;

/** JSON has no NaN or Infinity, so those stay text. */
const isDigits = (text: string): boolean => text.charCodeAt(text.length - 1) <= 57;

function float(text: string): unknown {
  return plainNumber(text, 0, text.length) ?? (isDigits(text) ? Number(text) : text);
}

const decimal = (text: string): unknown =>
  plainNumber(text, 0, text.length) ?? (isDigits(text) ? numberOf(text) : text);

/** A fraction of a second comes in groups of three digits, as in the other formats. */
function isoTime(text: string, dot: number, end: number): string {
  return end <= dot ? text.slice(0, end) : text.slice(0, end).padEnd(dot + (end > dot + 4 ? 7 : 4), '0');
}

function isoDate(text: string): string {
  if (text[4] === '-' && !text.endsWith('BC')) return text;
  const [, digits, rest, era] = /^(\d+)(.*?)( BC)?$/.exec(text) ?? [];
  if (digits === undefined) return text;
  const year = era ? 1 - Number(digits) : Number(digits);
  return `${year === 0 ? '0000' : (year < 0 ? '-' : '+') + String(Math.abs(year)).padStart(6, '0')}${rest}`;
}

/** The session's zone is UTC, so an offset is always +00. */
function timestamp(zone: 'Z' | ''): Convert {
  return (written) => {
    const text = isoDate(written);
    const space = text.indexOf(' ');
    if (space < 0) return text;
    const time = text.slice(space + 1);
    return `${text.slice(0, space)}T${isoTime(time, 8, time.length - (zone ? 3 : 0))}${zone}`;
  };
}

const TYPES: Record<string, [Column['kind'], Convert?]> = {
  int2: ['number', numberOf],
  int4: ['number', numberOf],
  int8: ['number', numberOf],
  oid: ['number', numberOf],
  numeric: ['number', decimal],
  float4: ['other', float],
  float8: ['other', float],
  bool: ['text', (text) => text === 't'],
  text: ['text'],
  varchar: ['text'],
  bpchar: ['text'],
  name: ['text'],
  citext: ['text'],
  enum: ['text'],
  inet: ['text'],
  uuid: ['uuid'],
  date: ['time', isoDate],
  timestamp: ['time', timestamp('')],
  timestamptz: ['time', timestamp('Z')],
  time: ['other', (text) => isoTime(text, 8, text.length)],
  json: ['other', fromJson],
  jsonb: ['other', fromJson],
  vector: ['other', fromJson],
  bytea: ['bytes', (text) => Buffer.from(text.slice(2), 'hex').toString('base64')],
};

const entryOf = (type: string): (typeof TYPES)[string] => (Object.hasOwn(TYPES, type) && TYPES[type]) || ['other'];

export const kindOf = (type: string): Column['kind'] => entryOf(type)[0];

/** An array's `type` is its element's, followed by `[]`. */
export function converterFor(type: string): Convert | undefined {
  if (!type.endsWith('[]')) return entryOf(type)[1];
  const element = converterFor(type.slice(0, -2)) ?? String;
  return (text) => parseArray(text, element);
}
