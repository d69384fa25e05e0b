// Makes a user's query fit to stand inside ours.
import { Fault } from '../../../core/faults.ts';
import { queryParts } from '../../../core/settings.ts';
import type { Driver } from './driver.ts';
import type { Statement } from './statement.ts';

/** One term of an `order by`. `column` is undefined unless it is a plain name or a column's number. */
export type OrderTerm = { column: string | number | undefined; direction: string };

export interface UserQuery {
  /** With no `order by` at its end, unless a `limit` needs it. A database cannot use an index through one. */
  statement: Statement;
  order: OrderTerm[];
}

const VALUE = '\0';
const NAME = String.raw`(?:[\p{L}_][\p{L}\p{N}_$]*|"(?:[^"]|"")+"|\x60(?:[^\x60]|\x60\x60)+\x60)`;
const TERM = new RegExp(
  String.raw`^(?:(\d+)|(?:${NAME}\s*\.\s*)*(${NAME}))((?:\s+(?:asc|desc))?(?:\s+nulls\s+(?:first|last))?)$`,
  'iu',
);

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
  let at = before.length + words.length;
  const order = (words ? terms.split(',') : []).map(({ length }) => {
    at += length + 1;
    return termOf(text.slice(at - length - 1, at - 1).trim());
  });
  // `distinct on` picks a row by the order.
  const needsOrder = rest !== '' || /\bdistinct\s+on\b/i.test(top);
  const stretches = text.slice(0, needsOrder ? top.length : before.length).split(VALUE);
  return {
    statement: stretches.flatMap((stretch, nth) => (nth > 0 ? [kept[nth - 1] ?? '', stretch] : stretch)),
    order,
  };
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

function termOf(text: string): OrderTerm {
  const [, number, name, direction = ''] = TERM.exec(text) ?? [];
  const bare = name?.replace(/^(["`])(.*)\1$/s, (_, quote, inner) => inner.replaceAll(quote + quote, quote));
  return { column: number ? Number(number) : bare, direction };
}

function insideQuotes(place: string): Fault {
  return new Fault(
    'pipeline',
    `${place} has a placeholder inside quotes. It is bound as a whole value, so write concat('%', \${name}, '%') for a part of a text. It cannot stand for a table or a column.`,
  );
}
