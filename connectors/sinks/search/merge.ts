// What one id's records make of the document that the index has. The change holds only if that is still the same.
import { toJson } from '../../../core/json.ts';
import { type Fields, put } from '../../../core/records.ts';
import type { Change, Current } from './driver.ts';
import { ROW } from './ids/kept-rows.ts';
import { MARK } from './ids/marks.ts';
import { fieldsOf, type Posted } from './posted.ts';
import { UPDATED, updatedFields, updatedNames } from './updated.ts';

export interface Merged {
  change: Change | undefined;
  /** The updates that found no document. */
  missing?: Posted[];
}

function wholeOf(fields: Fields): Buffer {
  return Buffer.from(`,${toJson(Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)))}`);
}

/** The last record wins, but for the fields that updates have set. A delete takes those too. */
export function mergeReplacements(records: Posted[], current: Current | undefined, conditional: boolean): Merged {
  const last = records.at(-1) as Posted;
  const { id, bytes } = last;
  if (last.kind === 'delete') return { change: { id, kind: 'delete' } };
  if (!conditional || records.some(({ kind }) => kind === 'delete')) return { change: { id, bytes } };
  const revision = current?.revision ?? null;
  if (current?.fields[UPDATED] === undefined) return { change: { id, bytes, revision } };
  const fields = { ...fieldsOf(last), ...updatedFields(current), [UPDATED]: current.fields[UPDATED] };
  return { change: { id, bytes: wholeOf(fields), revision } };
}

export function mergeUpdates(records: Posted[], current: Current | undefined, creates: boolean, key: string): Merged {
  const { id } = records[0] as Posted;
  const missing: Posted[] = [];
  let fields: Fields | undefined;
  let [base, deletes] = [current, false];
  for (const record of records) {
    if (record.kind === 'delete') [fields, base, deletes] = [undefined, undefined, true];
    else if (base || fields || creates) fields = fields ? { ...fields, ...fieldsOf(record) } : fieldsOf(record);
    else missing.push(record);
  }
  if (!fields) return { change: deletes ? { id, kind: 'delete' } : undefined, missing };
  const names = new Set([...updatedNames(base), ...Object.keys(fields)]);
  names.delete(key);
  fields[UPDATED] = JSON.stringify([...names].sort());
  const revision = current?.revision ?? null;
  if (!base) return { change: { id, bytes: wholeOf(fields), revision }, missing };
  // The document stays its catalogue's, and unchanged as far as that feed goes.
  for (const name of [MARK, ROW]) if (base.fields[name] !== undefined) put(fields, name, base.fields[name]);
  return { change: { id, kind: 'update', fields, revision }, missing };
}
