import { Fault } from '../../core/faults.ts';
import { type Filter, HITS_PER_PAGE, type Highlighted, type Hit, type Search } from './api.ts';
import { bound } from './axes.ts';
import type { Column, Survey } from './collection.ts';

type Params = [string, string | number][];

export interface HitsReply {
  response: { numFound: number; docs: Record<string, unknown>[] };
  highlighting?: Record<string, Record<string, string[]>>;
}

// Marks a match. It is a character for private use, so no markup ever comes from Solr.
const MATCH = '\uE5C1';
const SNIPPET_CHARACTERS = 240;

const escaped = (word: string): string => word.replace(/[^\p{L}\p{N}]/gu, '\\$&').replace(/^(AND|OR|NOT|TO)$/, '\\$&');

/** What the user typed and clicked, as words and values. None of it is read as Solr's syntax. */
export function matching({ q, filters }: Search, { columns, searched }: Survey): Params {
  const words = q.split(/\s+/).filter(Boolean).map(escaped).join(' ');
  const weighted = searched.map((name) =>
    columns.some((column) => column.name === name && column.kind === 'title') ? `${name}^4` : name,
  );
  const text: Params = [
    ['defType', 'edismax'],
    ['q', words],
    ['qf', weighted.join(' ')],
    ['uf', '-*'],
    ['mm', '100%'],
    ['sow', 'true'],
    ['mm.autoRelax', 'true'],
  ];
  const narrowing = filters.flatMap((filter, at) => {
    const column = columns.find(({ name }) => name === filter.field);
    if (column === undefined)
      throw new Fault('pipeline', `The collection has no field "${filter.field}" to filter by.`);
    return filterParams(filter, column, `value${at}`);
  });
  return [...(words ? text : ([['q', '*:*']] as Params)), ...narrowing];
}

function filterParams(filter: Filter, column: Column, param: string): Params {
  const { name } = column;
  if ('value' in filter) {
    // A title is indexed by word, and only its doc values hold the whole of it.
    const parser =
      column.kind === 'title' ? `frange l=$${param} u=$${param} v='field("${name}")'` : `term f=${name} v=$${param}`;
    return [
      ['fq', `{!${parser}}`],
      [param, filter.value],
    ];
  }
  if ('box' in filter) return [['fq', `${escaped(name)}:[${filter.box.slice(0, 2)} TO ${filter.box.slice(2)}]`]];
  return [['fq', `${escaped(name)}:[${bound(column, filter.from)} TO ${bound(column, filter.to)}}`]];
}

export function hitParams({ q, start }: Search, { columns }: Survey): Params {
  const texts = columns.filter(({ kind }) => kind === 'prose' || kind === 'title').map(({ name }) => name);
  const marks: Params = [
    ['hl', 'true'],
    ['hl.method', 'unified'],
    ['hl.fl', texts.join(',')],
    ['hl.tag.pre', MATCH],
    ['hl.tag.post', MATCH],
    ['hl.fragsize', SNIPPET_CHARACTERS],
    ['hl.bs.type', 'WORD'],
  ];
  return [['start', start], ['rows', HITS_PER_PAGE], ...(q.trim() && texts.length > 0 ? marks : [])];
}

export function hitsOf({ response, highlighting }: HitsReply, { columns, uniqueKey }: Survey): Hit[] {
  const heading = (
    columns.find(({ name }) => /^(name|title)$/i.test(name)) ?? columns.find(({ kind }) => kind === 'title')
  )?.name;
  const others = columns.filter(({ kind, name }) => (kind === 'prose' || kind === 'title') && name !== heading);
  return response.docs.map((document) => {
    const id = String(document[uniqueKey]);
    const marked = (name = ''): Highlighted | undefined => highlighting?.[id]?.[name]?.[0]?.split(MATCH);
    const plain = (name = ''): Highlighted | undefined =>
      name in document ? [String(document[name]).slice(0, SNIPPET_CHARACTERS)] : undefined;
    const snippet =
      others.map(({ name }) => marked(name)).find(Boolean) ??
      plain(others.find(({ kind }) => kind === 'prose')?.name) ??
      [];
    const fields = Object.fromEntries(Object.entries(document).filter(([name]) => !/^_.*_$/.test(name)));
    return { id, title: marked(heading) ?? plain(heading) ?? [id], snippet, fields };
  });
}
