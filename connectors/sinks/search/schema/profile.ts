import { Fault } from '../../../../core/faults.ts';
import { ExactNumber } from '../../../../core/numbers.ts';
import { murmur3 } from '../../../murmur3.ts';
import type { Column } from './flatten.ts';
import type { NewField, Schema } from './schema.ts';
import { CONVERTERS, type Scalar } from './values.ts';

const BOOLEAN = 1;
const WHOLE = 2;
const FRACTION = 4;
/** Fits a long, and no double. */
const WIDE = 8;
const DATE = 16;
const TEXT = 32;
/** A whole number past 2^53 that is written with a point: a long among whole numbers, else one more fraction. */
const WIDE_DECIMAL = 64;

const NUMBER_KINDS = ['int', 'long', 'float', 'double'];
const PLAIN_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.(\d+))?$/;

const MOST_NEW_FIELDS = 1000;
const MOST_FIELDS = 5000;
const SKETCH = 24;
const LABEL_CHARACTERS = 256;
const PROSE_WORDS = 8;

/** What one field's values were like. Merging these gives the same whatever the order and the grouping. */
export type Profile = {
  name: string;
  /** A bit for each kind of value. */
  kinds: number;
  list: boolean;
  /** All fit the dynamic field that the name matches. */
  hinted: boolean;
  /** A bit for each count of decimals in texts that a hint would make numbers. Version 0.1 saved none. */
  decimals?: number;
  /** One of those ends in a zero that a number would not keep. */
  padded?: boolean;
  /** See `expectFractions`. */
  fractional?: boolean;
  /** Of a vector: how many records have each number of dimensions. */
  dimensions?: Record<number, number> | undefined;
  count: number;
  spaces: number;
  longest: number;
  /** The smallest hashes of the texts, from which the number of different ones is estimated. */
  sketch: number[];
};

/** Watches the values of fields that the schema lacks, and picks types that fit them all. */
export class Profiler {
  private readonly profiles = new Map<string, Profile>();

  private readonly room: number;

  constructor(schema: Schema) {
    this.room = Math.min(MOST_NEW_FIELDS, MOST_FIELDS - schema.names.length);
  }

  state(): Profile[] {
    return [...this.profiles.values()].map((profile) => structuredClone(profile));
  }

  merge(others: Profile[]): void {
    this.ensureRoom(others.filter(({ name }) => !this.profiles.has(name)));
    for (const other of others) {
      const profile = this.profile(other.name);
      profile.kinds |= other.kinds;
      profile.list ||= other.list;
      profile.hinted &&= other.hinted;
      profile.decimals = (profile.decimals ?? 0) | (other.decimals ?? 0);
      profile.padded ||= other.padded;
      profile.fractional ||= other.fractional;
      for (const [length, records] of Object.entries(other.dimensions ?? {})) noteVectors(profile, +length, records);
      profile.count += other.count;
      profile.spaces += other.spaces;
      profile.longest = Math.max(profile.longest, other.longest);
      for (const hash of other.sketch) remember(profile.sketch, hash);
    }
  }

  /** Throws, having noted nothing, if the record has more new fields than there is room for. */
  see(columns: Column[]): void {
    if (this.profiles.size + columns.length > this.room) {
      this.ensureRoom(columns.filter(({ name, field }) => !field && !this.profiles.has(name)));
    }
    for (const column of columns) {
      if (column.field) continue;
      const profile = this.profile(column.name);
      if (column.vector) {
        noteVectors(profile, column.count, 1);
        continue;
      }
      profile.list ||= column.listed;
      // `ignored_*` is the one dynamic field that takes any value and keeps none.
      profile.hinted &&= column.hint !== undefined && column.hint.type !== 'ignored';
      for (let i = 0; i < column.count; i++) {
        const value = column.values[i] as Scalar;
        profile.hinted &&= column.convert(value) !== undefined;
        if (profile.hinted && typeof value === 'string' && NUMBER_KINDS.includes(column.hint?.kind ?? '')) {
          noteSpelling(profile, value);
        }
        note(profile, value);
      }
    }
  }

  /** Whole numbers in these fields will be followed by fractions some day. */
  expectFractions(names: string[]): void {
    for (const name of names) {
      const profile = this.profiles.get(name);
      if (profile) profile.fractional = true;
    }
  }

  /** A `sample` is not all there is, so its whole numbers may be followed by fractions. */
  fields(sample: boolean): NewField[] {
    return [...this.profiles.values()].map((profile): NewField => {
      const { name, list, fractional, dimensions } = profile;
      if (dimensions) return { name, type: 'vector', list: false, dimensions: commonest(dimensions) };
      return { name, type: takesHint(profile) ? 'dynamic' : typeOf(profile, sample || fractional === true), list };
    });
  }

  private ensureRoom(added: { name: string }[]): void {
    const last = added.at(-1);
    if (!last || this.profiles.size + added.length <= this.room) return;
    throw new Fault(
      'permanent',
      `Too many new fields, such as ${last.name.slice(0, 100)}: Penstock adds ${MOST_NEW_FIELDS} at once, to a schema of ${MOST_FIELDS} at most. If an object's keys are data, drop it or turn it into a list.`,
    );
  }

  private profile(name: string): Profile {
    let profile = this.profiles.get(name);
    if (profile) return profile;
    profile = { name, kinds: 0, list: false, hinted: true, count: 0, spaces: 0, longest: 0, sketch: [] };
    this.profiles.set(name, profile);
    return profile;
  }
}

function note(profile: Profile, value: Scalar): void {
  profile.count++;
  if (typeof value === 'boolean') profile.kinds |= BOOLEAN;
  else if (typeof value === 'number') profile.kinds |= Number.isSafeInteger(value) ? WHOLE : FRACTION;
  else if (typeof value === 'bigint') profile.kinds |= bigKind(value);
  else if (value instanceof ExactNumber) profile.kinds |= CONVERTERS.long(value) ? WIDE_DECIMAL : FRACTION;
  else {
    if (!(profile.kinds & TEXT)) profile.kinds |= CONVERTERS.date(value) ? DATE : TEXT;
    profile.longest = Math.max(profile.longest, value.length);
    if (profile.longest > LABEL_CHARACTERS) return;
    for (let at = value.indexOf(' '); at >= 0; at = value.indexOf(' ', at + 1)) profile.spaces++;
    remember(profile.sketch, murmur3(value) >>> 0);
  }
}

function noteVectors(profile: Profile, length: number, records: number): void {
  profile.dimensions ??= {};
  profile.dimensions[length] = (profile.dimensions[length] ?? 0) + records;
}

/** Of equally common ones, the longest. */
function commonest(dimensions: Record<number, number>): number {
  return Number(Object.entries(dimensions).reduce((best, one) => (one[1] >= best[1] ? one : best))[0]);
}

/** Text becomes a number only if it could be written back: not "+5" or "1e3". */
function noteSpelling(profile: Profile, text: string): void {
  const [plain, fraction = ''] = PLAIN_NUMBER.exec(text) ?? [];
  profile.hinted = plain !== undefined;
  profile.decimals = (profile.decimals ?? 0) | (1 << Math.min(fraction.length, 30));
  profile.padded ||= fraction.endsWith('0');
}

/** Prices such as 9.90 and 12.25 all have as many decimals. The chapters 2.10 and 2.1 are two. */
function takesHint({ hinted, padded, decimals = 0 }: Profile): boolean {
  return hinted && !(padded && (decimals & (decimals - 1)) !== 0);
}

function bigKind(value: bigint): number {
  if (!CONVERTERS.long(value)) return TEXT;
  return Number.isSafeInteger(Number(value)) ? WHOLE : WIDE;
}

function remember(sketch: number[], hash: number): void {
  if ((sketch.length === SKETCH && hash >= (sketch[SKETCH - 1] as number)) || sketch.includes(hash)) return;
  sketch.push(hash);
  sketch.sort((a, b) => a - b).length = Math.min(sketch.length, SKETCH);
}

function typeOf({ kinds, count, spaces, longest, sketch }: Profile, sample: boolean): NewField['type'] {
  if (kinds === BOOLEAN) return 'boolean';
  if (kinds === DATE) return 'date';
  if (kinds === WHOLE) return sample ? 'double' : 'long';
  if ((kinds & ~(WHOLE | WIDE | WIDE_DECIMAL)) === 0) return 'long';
  if ((kinds & ~(WHOLE | FRACTION | WIDE_DECIMAL)) === 0) return 'double';
  if (longest > LABEL_CHARACTERS || spaces + count >= count * PROSE_WORDS) return 'text';
  const different = sketch.length < SKETCH ? sketch.length : ((SKETCH - 1) * 2 ** 32) / (sketch.at(-1) as number);
  return spaces === 0 || different <= count / 2 ? 'string' : 'title';
}
