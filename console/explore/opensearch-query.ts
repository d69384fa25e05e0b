// Conditions and words in OpenSearch's query language.

import type { Part } from './api.ts';
import { type Condition, type Field, HAIR, type Match, type Word } from './driver.ts';

const anyOf = (should: object[]): object => (should.length > 0 ? { bool: { should } } : { match_none: {} });

const ofParents = (path: string | undefined, query: object): object =>
  path === undefined ? query : { nested: { path, query, score_mode: 'max' } };

function within({ path, kind }: Field, part: Part): object {
  if ('value' in part) return { term: { [path]: part.value } };
  if ('box' in part) {
    // OpenSearch gives a point on an edge to the cell that is north or east of it.
    const [bottom, left, north, east] = part.box;
    return { geo_bounding_box: { [path]: { bottom, left, top: north - HAIR, right: east - HAIR } } };
  }
  if (kind !== 'date') return { range: { [path]: { gte: part.from, lt: part.to } } };
  const [gte, lt] = [part.from, part.to].map((end) => (end === undefined ? end : new Date(end).toISOString()));
  return { range: { [path]: { gte, lt, format: 'strict_date_optional_time' } } };
}

export function clauseOf({ field, test }: Condition): object {
  const has = (part: Part): object => ofParents(field.list, within(field, part));
  const hasValue = ofParents(field.list, { exists: { field: field.name } });
  if ('missing' in test) return { bool: { must_not: hasValue } };
  return 'except' in test ? { bool: { filter: hasValue, must_not: test.except.map(has) } } : has(test);
}

/** A word that a field's analyzer drops, such as a stop word, is not asked for. */
function inTexts(query: string, own: Field[]): object {
  const fields = own.flatMap(({ searched, kind }) => searched.map((name) => (kind === 'title' ? `${name}^4` : name)));
  return { multi_match: { query, fields, operator: 'and', zero_terms_query: 'all' } };
}

function textQuery({ words, fields, whole }: NonNullable<Match['text']>): object {
  const lists = [...Map.groupBy(fields, ({ list }) => list)];
  const hasWord = ({ spellings, conditions }: Word): object =>
    anyOf([
      ...lists.flatMap(([list, own]) => spellings.map((one) => ofParents(list, inTexts(one, own)))),
      ...conditions.map(clauseOf),
    ]);
  return anyOf([...(words.length > 0 ? [{ bool: { must: words.map(hasWord) } }] : []), ...whole.map(clauseOf)]);
}

export const queryOf = ({ text, conditions }: Match): object => ({
  bool: { must: text ? textQuery(text) : { match_all: {} }, filter: conditions.map(clauseOf) },
});
