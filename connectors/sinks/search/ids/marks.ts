import { hash } from 'node:crypto';
import type { RunScope } from '../../../../core/run.ts';
import type { NewField } from '../schema/schema.ts';

/**
 * Who wrote the document, the hash of its id, and the hash of its content. Searches do not return it and another
 * client's update drops it, so a document that someone else has written since has none.
 */
export const MARK = '_penstock_mark_';

export const MARK_FIELD: NewField = { name: MARK, type: 'string', list: false, hidden: true };

/** The run of notes that has the marks which the index held when the run began. */
export const snapshotKey = (scope: RunScope): string => `${scope.scratch}/snapshot`;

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
