import type { Fields } from '../../../core/records.ts';
import { fieldsOf, type Posted } from './posted.ts';
import { isSame } from './schema/sameness.ts';
import type { Target } from './target.ts';
import { UPDATED, updatedNames } from './updated.ts';
import { isAfter } from './versions.ts';

/**
 * An in-place update of doc values leaves the mark as it was. Of documents whose marks are unchanged, these are the ones
 * that still have the record's values in such fields. One that this run has written is not, so a retry counts the same.
 */
export async function untouched<T extends Posted>(target: Target, documents: T[]): Promise<Set<T>> {
  const { connection, plan, schema } = target;
  const records = documents.map(fieldsOf);
  const names = [...new Set(records.flatMap(Object.keys))].filter((name) => schema.field(name)?.inPlace);
  const fields = schema.has(UPDATED) ? [...names, UPDATED] : names;
  const ids = documents.map(({ id }) => id);
  const found = await target.explained(() => connection.get(ids, { fields, schema }));
  const stored = new Map(found.map((document) => [document.id, document]));
  const since = plan.since?.version;
  return new Set(
    documents.filter(({ id }, index) => {
      const [record, held] = [records[index] as Fields, stored.get(id)];
      if (!held || isAfter(held.version, since)) return false;
      const updated = updatedNames(held);
      return names.every(
        (name) =>
          !Object.hasOwn(record, name) ||
          updated.includes(name) ||
          isSame(schema, name, record[name], held.fields[name]),
      );
    }),
  );
}
