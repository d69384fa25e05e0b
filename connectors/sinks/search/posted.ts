import { fromJson } from '../../../core/json.ts';
import type { Fields } from '../../../core/records.ts';

/** A record, as it is to change its document. By default it replaces it. */
export interface Posted {
  id: string;
  kind?: 'update' | 'delete' | undefined;
  /** A comma, then its JSON. In an update, null removes a field. A delete has none. */
  bytes: Buffer;
  /** The index is not expected to have its document. */
  isNew?: boolean;
}

export const fieldsOf = ({ bytes }: Pick<Posted, 'bytes'>): Fields => fromJson(bytes.toString('utf8', 1)) as Fields;
