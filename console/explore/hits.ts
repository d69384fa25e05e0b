import type { Fields } from '../../core/records.ts';
import type { Highlighted, Hit } from './api.ts';
import { type Answer, type Condition, type Index, MARK, type Match, SNIPPET_CHARACTERS } from './driver.ts';
import { type Column, childrenIn, isHidden } from './survey.ts';

/** The parents' texts, which results show. */
export const textsOf = (columns: Column[]): Column[] =>
  columns.filter(({ kind, list, filled }) => (kind === 'prose' || kind === 'title') && !list && filled > 0);

const opening = (text: string): string =>
  text.length > SNIPPET_CHARACTERS ? `${text.slice(0, SNIPPET_CHARACTERS).replace(/\s\S*$/, '')}…` : text;

function meets(document: Fields, { field: { name, kind }, test }: Condition): boolean {
  return [document[name] ?? []].flat().some((value) => {
    if ('value' in test)
      return kind === 'boolean' ? String(value) === test.value : Number(value) === Number(test.value);
    const time = Date.parse(String(value));
    return 'from' in test && time >= Number(test.from) && time < Number(test.to);
  });
}

export function hitsOf(found: Answer['hits'], index: Index, columns: Column[], { text }: Match): Hit[] {
  const texts = textsOf(columns);
  const named = columns.find(({ name, filled }) => /^(name|title)$/i.test(name) && filled > 0);
  const heading = (named ?? texts.find(({ kind }) => kind === 'title'))?.name;
  const others = texts.filter(({ name }) => name !== heading);
  const conditions = text?.words.flatMap((word) => word.conditions) ?? [];
  const shown = (document: Fields, list?: string): [string, unknown][] =>
    Object.entries(document).filter(([name]) => !isHidden(name) && index.field(name, list)?.kind !== 'vector');

  return found.map(({ id, document, marked }) => {
    const withMarks = (name = ''): Highlighted | undefined => marked[name]?.[0]?.split(MARK);
    const plain = (name = ''): Highlighted | undefined =>
      Object.hasOwn(document, name) ? [opening(String(document[name]))] : undefined;
    const snippet =
      others.map(({ name }) => withMarks(name)).find(Boolean) ??
      plain(others.find(({ kind }) => kind === 'prose')?.name) ??
      [];
    const entries = shown(document).map(([name, value]) => ({ name, value, children: childrenIn(index, name, value) }));
    return {
      id,
      title: withMarks(heading) ?? plain(heading) ?? [id],
      snippet,
      fields: Object.fromEntries(entries.flatMap(({ name, value, children }) => (children ? [] : [[name, value]]))),
      matched: conditions.filter((condition) => meets(document, condition)).map(({ field }) => field.name),
      children: Object.fromEntries(
        entries.flatMap(({ name, children }) =>
          children ? [[name, children.map((child) => Object.fromEntries(shown(child, name)))]] : [],
        ),
      ),
    };
  });
}
