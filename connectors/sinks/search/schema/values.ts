import { toJson } from '../../../../core/json.ts';
import { ExactNumber, type Numeric, spelledDouble } from '../../../../core/numbers.ts';

/** A record's value once it is flattened. Dates are ISO text by then. */
export type Scalar = string | boolean | Numeric;

/** How a field stores a value. `other` is left to the engine: enums, currencies and the like. */
export type Kind = keyof typeof CONVERTERS;

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON escapes exactly these.
const NEEDS_ESCAPE = /["\\\x00-\x1f\ud800-\udfff]/;
const HALF_A_PAIR = /\p{Surrogate}/u;
const DECIMAL = /^[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?$/;
const WHOLE = /^[+-]?(?:0|[1-9]\d{0,18})(?=(?:\.0*)?$)/;
const ISO_DATE =
  /^(\d{4})-(\d\d)-(\d\d)(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,3})0*)?)?(Z|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?)?$/;
/** One that is sent as it is, on a day that every month has. */
const PLAIN_DATE = /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,3})?Z$/;
const POINT = /^\s*([+-]?\d+(?:\.\d+)?(?:e-\d+)?)\s*,\s*([+-]?\d+(?:\.\d+)?(?:e-\d+)?)\s*$/;

function text(value: Scalar): string | undefined {
  if (typeof value !== 'string' || !NEEDS_ESCAPE.test(value)) return `"${value}"`;
  return HALF_A_PAIR.test(value) ? undefined : JSON.stringify(value);
}

function integer(value: Scalar, bits: 32 | 64): string | undefined {
  if (typeof value === 'number' && (bits === 32 ? (value | 0) === value : Number.isSafeInteger(value)))
    return `${value}`;
  const digits = WHOLE.exec(String(value).trim())?.[0];
  if (digits === undefined) return undefined;
  const whole = BigInt(digits);
  return BigInt.asIntN(bits, whole) === whole ? `${whole}` : undefined;
}

/** The double that the value spells, if there is one. A leading zero, as in a zip code, is a digit too. */
function exactly(value: Scalar): number | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? value : undefined;
  const decimal = String(value).trim();
  if (!DECIMAL.test(decimal)) return undefined;
  const number = Number(decimal);
  if (decimal.length < 16 && number !== 0 && Number.isFinite(number) && Math.abs(number) > 1e-300) return number;
  return spelledDouble(value instanceof ExactNumber ? value.literal : decimal);
}

/** For a field that is declared as a double: rounds a longer number, but not one that is out of range. */
export function nearestDouble(value: Scalar): string | undefined {
  const number = exactly(value);
  if (number !== undefined) return `${number}`;
  const decimal = String(value).trim();
  const nearest = DECIMAL.test(decimal) ? Number(decimal) : 0;
  return nearest !== 0 && Number.isFinite(nearest) ? `${nearest}` : undefined;
}

function float(value: Scalar): string | undefined {
  const number = exactly(value);
  if (number === undefined) return undefined;
  const stored = Math.fround(number);
  if (stored === number) return `${number}`;
  // Solr gives back the shortest decimal that names the float.
  for (let digits = 1; digits <= 9; digits++) {
    const shown = Number(stored.toPrecision(digits));
    if (Math.fround(shown) === stored) return shown === number ? `${number}` : undefined;
  }
  return undefined;
}

function boolean(value: Scalar): string | undefined {
  if (typeof value === 'boolean') return `${value}`;
  const word = String(value).trim();
  if (/^(true|t|yes|y|1)$/i.test(word)) return 'true';
  return /^(false|f|no|n|0)$/i.test(word) ? 'false' : undefined;
}

/** For a field that is a boolean only by its name. T, N and F may as well be three codes. */
export function trueOrFalse(value: Scalar): string | undefined {
  return /^(true|false)$/i.test(String(value)) ? boolean(value) : undefined;
}

function date(value: Scalar): string | undefined {
  if (typeof value === 'string' && PLAIN_DATE.test(value)) return `"${value}"`;
  const parts = typeof value === 'string' ? ISO_DATE.exec(value) : null;
  if (!parts) return undefined;
  const [, year, month, day, hour = '00', minute = '00', second = '00', fraction, zone = 'Z'] = parts;
  if (Number(day) < 1 || Number(day) > daysIn(Number(year), Number(month))) return undefined;
  const local = `${year}-${month}-${day}T${hour}:${minute}:${second}${fraction ? `.${fraction}` : ''}`;
  if (zone === 'Z') return `"${local}Z"`;
  return `"${new Date(`${local}${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}`).toISOString()}"`;
}

/** For a field that is declared as a date: drops the digits that Solr has no room for. */
export function wholeMilliseconds(value: Scalar): string | undefined {
  return date(typeof value === 'string' && value.length > 23 ? value.replace(/(?<=:\d\d\.\d{3})\d+/, '') : value);
}

function daysIn(year: number, month: number): number {
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  return [31, leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1] ?? 0;
}

function location(value: Scalar): string | undefined {
  const [, lat, lon] = POINT.exec(String(value)) ?? [];
  return Math.abs(Number(lat)) <= 90 && Math.abs(Number(lon)) <= 180 ? `"${lat},${lon}"` : undefined;
}

/** A vector is a direction, and no measurement, so it may be rounded to the engine's floats. */
function component(value: Scalar): string | undefined {
  const number = typeof value === 'number' ? value : Number(nearestDouble(value));
  return Number.isFinite(Math.fround(number)) ? `${number}` : undefined;
}

/** Each gives the JSON to send, or undefined if the field would not store the value unchanged. */
export const CONVERTERS = {
  text,
  int: (value: Scalar): string | undefined => integer(value, 32),
  long: (value: Scalar): string | undefined => integer(value, 64),
  float,
  double: (value: Scalar): string | undefined => exactly(value)?.toString(),
  boolean,
  date,
  location,
  shape: text,
  /** An object is one value here, and comes as it is in place of a Scalar. */
  object: (value: Scalar): string | undefined => toJson(value),
  vector: component,
  other: (value: Scalar): string | undefined => (typeof value === 'string' ? text(value) : `${value}`),
};

export const EXPECTED: Record<Kind, string> = {
  text: 'well-formed Unicode text',
  int: 'whole numbers of 32 bits',
  long: 'whole numbers of 64 bits',
  float: 'numbers of about 7 digits',
  double: 'numbers of up to 17 digits',
  boolean: 'true or false',
  date: 'ISO dates, to the millisecond',
  location: 'points, as "lat,lon" or { lat, lon }',
  shape: 'points and shapes',
  object: 'objects',
  vector: 'a list of numbers',
  other: 'well-formed Unicode text',
};
