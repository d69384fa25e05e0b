// Parquet's values as a record holds them: numbers with all their digits, times as ISO text, and bytes as Base64.
import { isUtf8 } from 'node:buffer';
import type { SchemaElement } from 'hyparquet';
import { fromJson } from '../../../core/json.ts';
import { digitsOf, type Numeric, numberOf, shortestFloat, spell } from '../../../core/numbers.ts';

export type Convert = (raw: never) => unknown;

type Whole = number | bigint;

const DAY_MS = 86_400_000;
const DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const JULIAN_1970 = 2_440_588n;

/** Undefined for a type that cannot be read. */
export function converterFor(element: SchemaElement): Convert | undefined {
  const { type, converted_type: converted = '', logical_type: logical } = element;
  const is = (name: string): boolean => converted === name || logical?.type === name;
  const timed = logical?.type === 'TIME' || logical?.type === 'TIMESTAMP' ? logical : undefined;
  const digits = DIGITS[timed?.unit ?? (converted.endsWith('MICROS') ? 'MICROS' : 'MILLIS')];

  if (is('BSON')) return undefined;
  if (is('DECIMAL')) return decimal(logical?.type === 'DECIMAL' ? logical.scale : (element.scale ?? 0));
  if (is('DATE')) return (days: number) => iso(days * DAY_MS).replace(/T.*/, '');
  if (is('TIMESTAMP') || converted.startsWith('TIMESTAMP_'))
    return (count: Whole) => timestamp(BigInt(count), digits, timed?.isAdjustedToUTC === false ? '' : 'Z');
  if (timed || converted.startsWith('TIME_')) return (count: Whole) => timeOfDay(BigInt(count), digits);
  if (is('INTERVAL')) return interval;
  if (is('UUID')) return (raw: Uint8Array) => raw.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  if (is('FLOAT16')) return (raw: Uint8Array) => shortestFloat(viewOf(raw).getFloat16(0, true), Math.f16round, 1);
  if (is('JSON')) return (raw: Uint8Array) => fromJson(text(raw));
  if (is('UTF8') || is('STRING') || is('ENUM')) return text;

  const isUnsigned = converted.startsWith('UINT_') || (logical?.type === 'INTEGER' && !logical.isSigned);
  switch (type) {
    case 'BOOLEAN':
      return Boolean;
    case 'INT32':
      return isUnsigned ? (raw: number) => raw >>> 0 : Number;
    case 'INT64':
      return isUnsigned ? (raw: bigint) => whole(BigInt.asUintN(64, raw)) : whole;
    case 'INT96':
      return (raw: bigint) =>
        timestamp(((raw >> 64n) - JULIAN_1970) * BigInt(DAY_MS * 1e6) + BigInt.asUintN(64, raw), 9, 'Z');
    case 'FLOAT':
      return (raw: number) => shortestFloat(raw, Math.fround, 6);
    case 'DOUBLE':
      return (raw: number) => (Number.isFinite(raw) ? raw : String(raw));
    default:
      return (raw: Uint8Array) => raw.toBase64();
  }
}

const viewOf = ({ buffer, byteOffset, length }: Uint8Array): DataView => new DataView(buffer, byteOffset, length);

function text(raw: Uint8Array): string {
  const value: string = Buffer.prototype.utf8Slice.call(raw);
  if (value.includes('\uFFFD') && !isUtf8(raw)) throw new Error('a text is not UTF-8');
  return value;
}

function whole(raw: bigint): Whole {
  const value = Number(raw);
  return Number.isSafeInteger(value) ? value : raw;
}

function decimal(scale: number): (raw: Whole | Uint8Array) => Numeric {
  const divisor = 10 ** scale;
  return (raw) => {
    const units = typeof raw === 'object' ? BigInt.asIntN(raw.length * 8, BigInt(`0x0${raw.toHex()}`)) : raw;
    // Up to 15 digits, the quotient of two exact doubles is the double that those digits spell.
    if (scale <= 22 && units < 1e15 && units > -1e15) return Number(units) / divisor;
    return numberOf(spell(digitsOf(`${units}e-${scale}`)));
  };
}

/** DuckDB and PostgreSQL write `infinity` as the largest value, which is past any date. */
function iso(ms: number): string {
  if (Math.abs(ms) > 8.64e15) return ms > 0 ? 'infinity' : '-infinity';
  return new Date(ms).toISOString();
}

/** A count of units, `digits` places below a second, as whole seconds and a fraction with no needless zeros. */
function seconds(count: bigint, digits: number): [number, string] {
  const unit = BigInt(10 ** digits);
  const rest = ((count % unit) + unit) % unit;
  return [
    Number((count - rest) / unit),
    rest === 0n
      ? ''
      : `.${String(rest)
          .padStart(digits, '0')
          .replace(/(000)+$/, '')}`,
  ];
}

function timestamp(count: bigint, digits: number, zone: string): string {
  const [whole, fraction] = seconds(count, digits);
  const instant = iso(whole * 1000);
  return instant.endsWith('Z') ? instant.slice(0, -5) + fraction + zone : instant;
}

function timeOfDay(count: bigint, digits: number): string {
  const [whole, fraction] = seconds(count, digits);
  return whole * 1000 === DAY_MS ? '24:00:00' : iso(whole * 1000).slice(11, 19) + fraction;
}

function interval(raw: Uint8Array): string {
  const [months, days, ms = 0] = [0, 4, 8].map((at) => viewOf(raw).getUint32(at, true));
  return `P${months}M${days}DT${ms / 1000}S`;
}
