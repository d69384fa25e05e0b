// Reads what was typed as words, each of which may also be a number, a date or a truth value.

import type { Test } from './api.ts';
import type { Condition, Field, Match, Word } from './driver.ts';
import { fits } from './ranges.ts';
import { type Column, isNumber } from './survey.ts';

/** Both engines refuse a query of more than 1,024 clauses. */
const MOST_CLAUSES = 900;
const APOSTROPHES = /['’‘ʼ]/g;
const NUMBER = /^-?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?$/;
const DAY_MS = 86_400_000;

/** What a document's field must be to show as this word, if it could. */
function testFor(field: Field, word: string): Test | undefined {
  if (field.kind === 'boolean') return /^(true|false)$/i.test(word) ? { value: word.toLowerCase() } : undefined;
  if (field.kind === 'date') {
    const [from, isDay] = [Date.parse(word), word.length === 10];
    const isDate = /^\d{4}-\d\d-\d\d(T[\d:.]+Z)?$/.test(word) && fits(field, from) && fits(field, from + DAY_MS);
    // Date.parse takes 31 February for a day in March.
    const exists = isDate && new Date(from).toISOString().startsWith(word.slice(0, 10));
    return exists ? { from, to: from + (isDay ? DAY_MS : 1) } : undefined;
  }
  if (!isNumber(field) || !NUMBER.test(word)) return undefined;
  const value = word.replace(/,|\.0+$/g, '');
  const isWholeField = field.kind === 'int' || field.kind === 'long';
  return fits(field, Number(value)) && !(isWholeField && value.includes('.')) ? { value } : undefined;
}

/** What to look for, and a notice if an engine would not take all of it. */
export function readWords(typed: string, columns: Column[]): { text?: Match['text']; notice?: string } {
  const value = typed.trim();
  if (!value) return {};
  // Where there are too many fields, those that the sample has come first.
  const usable = columns.toSorted((a, b) => Math.sign(b.filled) - Math.sign(a.filled));
  const allTexts = usable.filter(({ searched }) => searched.length > 0);
  const fields = allTexts.slice(0, MOST_CLAUSES / 4);
  const places = new Set(fields.flatMap(({ searched, list }) => searched.map((name) => `${list} ${name}`))).size;
  const whole = fields.filter(({ kind }) => kind === 'label').map((field) => ({ field, test: { value } }));
  // Signs that stand alone are in no index of words.
  const all = [...new Set(value.split(/\s+/))].filter((word) => /[\p{L}\p{N}]/u.test(word));
  const words: Word[] = [];
  let clauses = whole.length;
  for (const word of all) {
    const spellings = [...new Set([word, word.replace(APOSTROPHES, "'"), word.replace(APOSTROPHES, '’')])];
    const conditions = usable.flatMap((field): Condition[] => {
      const test = testFor(field, word);
      return test ? [{ field, test }] : [];
    });
    const tokens = word.match(/\p{Ideographic}|[^\P{L}\p{Ideographic}]+|\p{N}+/gu)?.length ?? 1;
    clauses += spellings.length * tokens * places + conditions.length;
    if (clauses > MOST_CLAUSES && words.length > 0) break;
    words.push({ spellings, conditions });
  }
  const cuts = [
    ...(words.length < all.length ? [`for the first ${words.length} of the ${all.length} words`] : []),
    ...(fields.length < allTexts.length ? [`in ${fields.length} of the ${allTexts.length} fields of text`] : []),
  ];
  const text = { words, fields, whole };
  return cuts.length > 0 ? { text, notice: `The search is too large, so it looks only ${cuts.join(', ')}.` } : { text };
}
