import { hash } from 'node:crypto';
import type { RunScope } from '../../../../core/run.ts';
import type { NewField } from '../schema/additions.ts';
import { OWN_ID } from '../schema/flatten.ts';
import type { Schema } from '../schema/schema.ts';

/**
 * Who wrote the document, the hash of its id, and the hash of its content. Searches do not return it and an atomic
 * update drops it, so a document that someone else has written since has none.
 */
export const MARK = '_penstock_mark_';

export const MARK_FIELD: NewField = { name: MARK, type: 'string', list: false, hidden: true };

/** The run of notes that has the marks which Solr held when the run began. */
export const snapshotKey = (scope: RunScope): string => `${scope.scratch}/snapshot`;

/**
 * Version 0.1 left a record's own id out of the document and its mark. Where it made the mark's field, which then has no
 * `omitNorms`, such a mark counts as unchanged until the collection has a field for those ids.
 */
export function marksCoverOwnIds(schema: Schema): boolean {
  return schema.has(OWN_ID) || !schema.document.fields.some(({ name, omitNorms }) => name === MARK && !omitNorms);
}

export const TAG_DIGITS = 16;
const CONTENT_DIGITS = 24;

export function contentHash(json: string): string {
  return hash('sha1', json).slice(0, CONTENT_DIGITS);
}

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

export function hexOf(...words: number[]): string {
  let hex = '';
  for (const word of words)
    hex += `${HEX[word >>> 24]}${HEX[(word >>> 16) & 255]}${HEX[(word >>> 8) & 255]}${HEX[word & 255]}`;
  return hex;
}

export function wordAt(hex: string, index: number): number {
  let word = 0;
  for (let at = index * 8; at < index * 8 + 8; at++) {
    const code = hex.charCodeAt(at);
    word = (word << 4) | (code > 57 ? code - 87 : code - 48);
  }
  return word >>> 0;
}
