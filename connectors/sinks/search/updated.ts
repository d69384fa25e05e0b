import type { Fields } from '../../../core/records.ts';
import type { Stored } from './driver.ts';
import type { NewField } from './schema/schema.ts';

/**
 * The names of the fields that updates have set on a document or removed from it, as a sorted JSON list. A record that
 * replaces the document leaves those as they are. It is one value, since Solr's real-time get shows no hidden list.
 */
export const UPDATED = '_penstock_updated_';

export const UPDATED_FIELD: NewField = { name: UPDATED, type: 'string', list: false, hidden: true };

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
