import type { Fields } from '../../../core/records.ts';
import type { Stored } from './driver.ts';
import type { NewField } from './schema/schema.ts';

/**
 * The names of the fields that updates have set on a document or removed from it, as a sorted JSON list. A record that
 * replaces the document leaves those as they are. It is one value, since Solr's real-time get shows no hidden list.
 */
export const UPDATED = '_penstock_updated_';

export const UPDATED_FIELD: NewField = { name: UPDATED, type: 'string', list: false, hidden: true };

/** Until the schema has that field, a writer replaces documents blindly, and looks this often whether it has come. */
export const LOOK_EVERY_MS = 1000;
/** So the run that adds it gives other writers this long to notice, and for their blind requests to end. */
export const FIRST_UPDATE_WAITS_MS = 10_000;

export function updatedNames(stored: Stored | undefined): string[] {
  const names = stored?.fields[UPDATED];
  return names === undefined ? [] : JSON.parse(String(names));
}

/** With null for each that was removed. */
export function updatedFields(stored: Stored): Fields {
  return Object.fromEntries(
    updatedNames(stored).map((name) => [name, Object.hasOwn(stored.fields, name) ? stored.fields[name] : null]),
  );
}
