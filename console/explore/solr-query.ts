// Conditions and words in Solr's syntax. What a user typed or a record held only ever stands in quotes.

import { escaped, NEST_PATH, PARENTS } from '../../connectors/sinks/solr/cluster/documents.ts';
import type { Part } from './api.ts';
import { type Condition, type Field, HAIR, MARK, type Match, type Word } from './driver.ts';

type Options = Record<string, string | string[]>;

function parser(type: string, options: Options): string {
  const pairs = Object.entries(options).flatMap(([name, values]) =>
    [values].flat().map((value) => ` ${name}='${value.replace(/['\\]/g, '\\$&')}'`),
  );
  return `{!${type}${pairs.join('')}}`;
}

const anyOf = (should: string[]): string => (should.length > 0 ? parser('bool', { should }) : '-*:*');
const not = (query: string): string => parser('bool', { must_not: query });

export const childrenIn = (list: string): string => parser('field', { f: NEST_PATH, v: `/${list}` });

export const childrenOutside = (lists: string[]): string =>
  parser('bool', { must: `${NEST_PATH}:*`, must_not: lists.map(childrenIn) });

function ofParents(list: string | undefined, must: string): string {
  if (list === undefined) return must;
  return parser('parent', { which: PARENTS, score: 'max', v: parser('bool', { filter: childrenIn(list), must }) });
}

function bound({ kind }: Field, value: number | undefined): string {
  if (value === undefined) return '*';
  return kind === 'date'
    ? new Date(value).toISOString()
    : value.toLocaleString('en', { useGrouping: false, maximumFractionDigits: 20 });
}

function within(field: Field, part: Part): string {
  const { path: f, kind } = field;
  if ('value' in part) {
    // A title is indexed by word, and only its doc values hold the whole of it.
    const whole = { method: 'docValuesTermsFilterPerSegment', separator: MARK };
    return kind === 'title' ? parser('terms', { f, ...whole, v: part.value }) : parser('field', { f, v: part.value });
  }
  if (!('box' in part)) return `${escaped(f)}:[${bound(field, part.from)} TO ${bound(field, part.to)}}`;
  // Solr gives a point on an edge to the cell that is south or west of it.
  const [south, west, north, east] = part.box;
  const corner = [south > -90 ? south + HAIR : south, west > -180 ? west + HAIR : west];
  return `${escaped(f)}:[${corner.map((one) => one.toFixed(10))} TO ${north},${east}]`;
}

/** Queries that must all match. They are kept apart, since Solr caches each. */
export function clausesOf({ field, test }: Condition): string[] {
  const has = (part: Part): string => ofParents(field.list, within(field, part));
  const hasValue = ofParents(field.list, `${escaped(field.path)}:*`);
  if ('missing' in test) return [not(hasValue)];
  return 'except' in test ? [hasValue, ...test.except.map((part) => not(has(part)))] : [has(test)];
}

/** A word as text: neither operators nor fields are read in it. */
const literal = (word: string): string => word.replace(/[^\p{L}\p{N}]|^(?=(AND|OR|NOT|TO)$)/gu, '\\$&');

/** Every document if one of the fields drops the word, since Solr then leaves out both its clauses. Otherwise none. */
export const ifDropped = (word: string, paths: string[]): string =>
  anyOf(paths.map((df) => parser('lucene', { df, v: `+*:* +(${literal(word)}) -(${literal(word)})` })));

export function inTexts(words: string[], fields: Field[], needs: 'all' | 'any' = 'all'): string {
  const places = fields.flatMap(({ searched, path, kind }) =>
    searched.map((name) => (kind === 'title' && name === path ? `${name}^4` : name)),
  );
  const options = { qf: [...new Set(places)].join(' '), uf: '-*', sow: 'true', 'q.op': 'OR' };
  return parser('edismax', { ...options, mm: needs === 'all' ? '100%' : '0', v: words.map(literal).join(' ') });
}

function textQuery({ words, fields, whole }: NonNullable<Match['text']>, stopWords: Word[]): string {
  const lists = Map.groupBy(fields, ({ list }) => list);
  const hasWord = ({ spellings, conditions }: Word): string =>
    anyOf([
      ...[...lists].flatMap(([list, own]) => spellings.map((one) => ofParents(list, inTexts([one], own)))),
      ...conditions.flatMap(clausesOf),
    ]);
  // Among other words, a stop word only adds to the rank.
  const optional = stopWords.length < words.length ? stopWords : [];
  const [must, should] = [words.filter((word) => !optional.includes(word)).map(hasWord), optional.map(hasWord)];
  return anyOf([...(must.length > 0 ? [parser('bool', { must, should })] : []), ...whole.flatMap(clausesOf)]);
}

export function queryOf({ text, ids }: Match, uniqueKey: string, stopWords: Word[]): string {
  const ranked = (id: string, at: number): string =>
    `${escaped(uniqueKey)}:"${id.replace(/["\\]/g, '\\$&')}"^=${1000 - at}`;
  if (ids) return anyOf(ids.map(ranked));
  return text ? textQuery(text, stopWords) : '*:*';
}

export const nearestTo = ({ path }: Field, vector: number[], count: number): string =>
  parser('knn', { f: path, topK: String(count), v: JSON.stringify(vector) });
