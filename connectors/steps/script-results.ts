// Checks what users' code returns.
import { LIMITS } from '../../core/limits.ts';
import { ExactNumber } from '../../core/numbers.ts';
import { type Fields, isFields, put } from '../../core/records.ts';
import type { StepResult } from '../../core/step.ts';

function kindOf(value: unknown): string {
  if (typeof value === 'object' && value !== null) return `a value of type ${value.constructor?.name}`;
  return typeof value === 'string' || typeof value === 'function' ? `a ${typeof value}` : String(value);
}

/** A deep copy that holds only what JSON can, so that no sink has to drop or alter part of it. */
function data(value: unknown, field: string, depth: number, who: string): unknown {
  if (depth > LIMITS.depth) throw new Error(`${who}'s result holds itself, or is over ${LIMITS.depth} levels deep`);
  if (value === null || value === undefined || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'bigint' || Number.isFinite(value) || value instanceof ExactNumber) return value;
  if (Array.isArray(value)) return Array.from(value, (element) => data(element ?? null, field, depth + 1, who));
  if (value instanceof Date) {
    if (Number.isNaN(value.getTime())) throw new Error(`${who} gave an invalid date for "${field}"`);
    return value.toISOString();
  }
  if (!isFields(value) || Symbol.toStringTag in value || value instanceof RegExp || value instanceof Error) {
    throw new Error(`${who} gave ${kindOf(value)} for "${field}", which a record cannot hold`);
  }
  if (typeof value.toJSON === 'function') return data(value.toJSON(), field, depth + 1, who);
  const copy: Fields = {};
  for (const name of Object.keys(value)) {
    if (value[name] !== undefined) put(copy, name, data(value[name], name, depth + 1, who));
  }
  return copy;
}

export function checkedRecord(value: unknown, who: string): Fields {
  const record = isFields(value) && !(Symbol.toStringTag in value) && data(value, '', 0, who);
  if (isFields(record)) return record;
  throw new Error(`${who} returned ${kindOf(value)}. Return a record, an array of records, or nothing`);
}

export function checked(result: unknown, who = 'the script'): StepResult {
  if (result === undefined || result === null) return undefined;
  return Array.isArray(result) ? Array.from(result, (one) => checkedRecord(one, who)) : checkedRecord(result, who);
}

/** What a batch's list says of each of the records given. Undefined if that cannot be told. */
export function resultsOf(given: Fields[], list: unknown): StepResult[] | undefined {
  if (!Array.isArray(list)) return undefined;
  const [own, kept] = [new Set<unknown>(given), new Set(list)];
  // The records themselves, as `filter` and `sort` give them.
  if (kept.size === list.length && list.every((record) => own.has(record))) {
    return given.map((record) => (kept.has(record) ? checked(record) : undefined));
  }
  return list.length === given.length ? Array.from(list, (one) => checked(one)) : undefined;
}
