/** A number as `sign × 0.digits × 10^point`. `digits` has no zero at either end, and is empty for zero. */
export interface Digits {
  sign: -1 | 0 | 1;
  digits: string;
  point: bigint;
}

/** Any double can be told from all others by this many digits. */
const DOUBLE_DIGITS = 17;
const SMALLEST_NORMAL = 2 ** -1022;

/** A number that no double spells. JavaScript computes with the nearest double, and Penstock writes all its digits. */
class Exact extends Number {
  /** While `toJson` runs, what stands in for a literal. */
  static standIn: ((literal: string) => string) | undefined;
  /** Its JSON, as it was read. */
  readonly literal: string;

  constructor(literal: string) {
    super(literal);
    this.literal = literal;
  }

  /** One spelling for each value, as for any number, so it can serve as a key. */
  override toString(radix = 10): string {
    return radix === 10 ? spell(digitsOf(this.literal)) : super.toString(radix);
  }

  /** `JSON.stringify` can write no more digits than a double has, except as text. */
  toJSON(): number | string {
    return Exact.standIn?.(this.literal) ?? spelledDouble(this.literal) ?? this.toString();
  }
}

// A user's script is bundled with its own copy of this module, and both must know each other's numbers.
const SHARED = Symbol.for('penstock.ExactNumber');
const realm = globalThis as { [SHARED]?: typeof Exact };
realm[SHARED] ??= Exact;
export const ExactNumber: typeof Exact = realm[SHARED];
export type ExactNumber = Exact;

/** A number in a record. An integer past 2^53 that is written without a point or an exponent is a bigint. */
export type Numeric = number | bigint | ExactNumber;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || typeof value === 'bigint' || value instanceof ExactNumber;
}

/** The value of a JSON number, with no digit lost. */
export function numberOf(literal: string): Numeric {
  const nearest = Number(literal);
  if (!/[.eE]/.test(literal)) return Number.isSafeInteger(nearest) ? nearest : BigInt(literal);
  if (literal.length <= 16 && !/e/i.test(literal)) return nearest;
  const shortest = String(nearest);
  const mayBeRespelt = literal.endsWith('0') || shortest.includes('e') || /e/i.test(literal);
  return shortest === (mayBeRespelt ? spell(digitsOf(literal)) : literal) ? nearest : new ExactNumber(literal);
}

export function digitsOf(decimal: string): Digits {
  const [, minus, whole = '', fraction = '', exponent = '0'] =
    /^(?:(-)|\+)?(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i.exec(decimal) ?? [];
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first < 0) return { sign: 0, digits: '', point: 0n };
  let end = all.length;
  while (all[end - 1] === '0') end--;
  const point = BigInt(whole.length - first) + BigInt(exponent);
  return { sign: minus ? -1 : 1, digits: all.slice(first, end), point };
}

/** As JavaScript lays a number out, but with no exponent while the point lies among the digits. */
export function spell({ sign, digits, point }: Digits): string {
  if (sign === 0) return '0';
  const minus = sign < 0 ? '-' : '';
  const at = Number(point);
  if (at > 0 && at < digits.length) return `${minus}${digits.slice(0, at)}.${digits.slice(at)}`;
  if (at > 0 && at <= Math.max(21, digits.length)) return minus + digits.padEnd(at, '0');
  if (at <= 0 && at > -6) return `${minus}0.${'0'.repeat(-at)}${digits}`;
  return `${minus}${digits[0]}${digits.length > 1 ? '.' : ''}${digits.slice(1)}e${at > 0 ? '+' : ''}${point - 1n}`;
}

/**
 * The double that a decimal stands for: C and Java print 0.1 as 0.10000000000000001. There is none for more than 17
 * digits, outside a double's range, or for a whole number, written out, that would become another.
 */
export function spelledDouble(decimal: string): number | undefined {
  const nearest = Number(decimal);
  const parts = digitsOf(decimal);
  if (parts.digits.length > DOUBLE_DIGITS || !Number.isFinite(nearest)) return undefined;
  if (spell(parts) === String(nearest)) return nearest;
  if (Math.abs(nearest) < SMALLEST_NORMAL) return undefined;
  if (parts.point < parts.digits.length || /e/i.test(decimal)) return nearest;
  return BigInt(decimal.replace(/\..*/, '')) === BigInt(nearest) ? nearest : undefined;
}

/** Orders numbers by all their digits. */
export function compareNumbers(a: Numeric, b: Numeric): number {
  const x = Number(a);
  const y = Number(b);
  if (x !== y) return x < y ? -1 : 1;
  if (a === b) return 0;
  const [left, right] = [digitsOf(String(a)), digitsOf(String(b))];
  const order = <T>(p: T, q: T): number => (p < q ? -1 : p > q ? 1 : 0);
  if (left.sign !== right.sign) return order(left.sign, right.sign);
  return left.sign * (order(left.point, right.point) || order(left.digits, right.digits)) + 0;
}

/** The shortest decimal that stands for a narrow float, since 0.1 as a float is the double 0.10000000149011612. */
export function shortestFloat(value: number, round: (value: number) => number, leastDigits: number): number | string {
  if (!Number.isFinite(value)) return String(value);
  for (let digits = leastDigits; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (round(short) === value) return short;
  }
}
