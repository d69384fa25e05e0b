// Makes a user's query fit to stand inside ours.
import { Fault } from '../../../core/faults.ts';
import { queryParts } from '../../../core/settings.ts';
import type { Driver } from './driver.ts';
import { type Statement, sql } from './statement.ts';

/** One term of an `order by`. It has a `column` if it is just a name, or a column's number. */
export type OrderTerm = { expression: Statement; column: string | number | undefined; direction: string };

export interface UserQuery {
  /** With no `order by` at its end, unless a `limit` needs it. A database cannot use an index through one. */
  statement: Statement;
  order: OrderTerm[];
  /** How many of the statement's parts come before its `from`. */
  selected: number;
}

const VALUE = '\0';
const NAME = /^(?:(\d+)|([\p{L}_][\p{L}\p{N}_$]*)|"((?:[^"]|"")+)"|`((?:[^`]|``)+)`)$/u;
const DIRECTION = /(?:\s+(?:asc|desc))?(?:\s+nulls\s+(?:first|last))?\s*$/i;

export const termName = (term: number): string => `penstock_order_${term}`;

/** The query with these terms of its order as further columns. */
export function selecting({ statement, order, selected }: UserQuery, terms: number[]): Statement {
  const more = terms.flatMap((term) => sql`, ${order[term]?.expression ?? []} as ${termName(term)} `);
  return statement.toSpliced(selected, 0, ...more);
}

export function parseQuery(filled: string, { quoted }: Pick<Driver, 'quoted'>, place: string): UserQuery {
  const parts = queryParts(filled);
  const values = parts.filter((part) => typeof part !== 'string');
  const kept: typeof values = [];
  const written = parts.map((part) => (typeof part === 'string' ? part : VALUE)).join('');
  let [text, plain, from] = ['', '', 0];
  const add = (piece: string, masked = piece): void => {
    [text, plain] = [text + piece, plain + masked];
    kept.push(...values.splice(0, piece.split(VALUE).length - 1));
  };
  for (const { 0: found, index } of written.matchAll(quoted)) {
    add(written.slice(from, index));
    from = index + found.length;
    if (/^(--|#|\/\*)/.test(found)) {
      values.splice(0, found.split(VALUE).length - 1);
      // A hint for the optimiser is written as a comment.
      add(/^\/\*[+!]/.test(found) ? found.replaceAll(VALUE, '') : ' ', undefined);
    } else if (found === `'${VALUE}'`) add(VALUE);
    else if (found.includes(VALUE)) throw insideQuotes(place);
    else add(found, '_'.repeat(found.length));
  }
  add(written.slice(from));

  plain = plain.replace(/[\s;]+$/, '');
  if (plain.includes(';')) throw new Fault('pipeline', `${place} must be one select, and has a semicolon inside it.`);
  const top = outermost(plain);
  const [, before = top, words = '', terms = '', rest = ''] =
    /^(.*)(\border\s+by\b)(.*?)(\b(?:limit|offset|fetch)\b.*)?$/is.exec(top) ?? [];
  const slice = (start: number, end: number): Statement => {
    const first = text.slice(0, start).split(VALUE).length - 2;
    const stretches = text.slice(start, end).split(VALUE);
    return stretches.flatMap((stretch, nth) => (nth > 0 ? [kept[first + nth] ?? '', stretch] : stretch));
  };
  let at = before.length + words.length;
  const order = (words ? terms.split(',') : []).map((term): OrderTerm => {
    const { 0: direction = '', index = 0 } = DIRECTION.exec(term) ?? {};
    const [start, end] = [at, at + index];
    at += term.length + 1;
    return {
      expression: slice(start, end),
      column: columnOf(text.slice(start, end).trim()),
      direction: direction.trimEnd(),
    };
  });
  // `distinct on` picks a row by the order.
  const end = rest !== '' || /\bdistinct\s+on\b/i.test(top) ? top.length : before.length;
  const list = /(?<!\bdistinct\s+)\bfrom\b/i.exec(before)?.index ?? before.length;
  const head = slice(0, list);
  return { statement: [...head, ...slice(list, end)], order, selected: head.length };
}

/** With all that is inside brackets blotted out. */
function outermost(text: string): string {
  let depth = 0;
  return text.replace(/[()[\]]|[^()[\]]+/g, (piece) => {
    if (piece === ')' || piece === ']') depth--;
    const shown = depth > 0 ? '_'.repeat(piece.length) : piece;
    if (piece === '(' || piece === '[') depth++;
    return shown;
  });
}

function columnOf(term: string): OrderTerm['column'] {
  const [, number, bare, quoted, ticked] = NAME.exec(term) ?? [];
  return number ? Number(number) : (bare ?? quoted?.replaceAll('""', '"') ?? ticked?.replaceAll('``', '`'));
}

function insideQuotes(place: string): Fault {
  return new Fault(
    'pipeline',
    `${place} has a placeholder inside quotes. It is bound as a whole value, so write concat('%', \${name}, '%') for a part of a text. It cannot stand for a table or a column.`,
  );
}
