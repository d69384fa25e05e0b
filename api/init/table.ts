// Writes the pipeline for a database's table, or for a query.
import { Catalog, type Reference, type Table, type TableColumn } from '../../connectors/sources/sql/catalog.ts';
import { openDatabase } from '../../connectors/sources/sql/database.ts';
import type { Driver, Session } from '../../connectors/sources/sql/driver.ts';
import { parseQuery } from '../../connectors/sources/sql/query-text.ts';
import { allRows } from '../../connectors/sources/sql/rows.ts';
import { sql } from '../../connectors/sources/sql/statement.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { Placeholders } from '../../engine/pipeline/placeholders.ts';
import { asciiName, type Given, locateDatabase } from '../../engine/sampling/location.ts';
import { render } from '../../engine/sampling/propose.ts';
import { keyOf, stampOf, tableNamed } from './choices.ts';

const SAMPLE_ROWS = 1000;
const SOLR_DECIMALS = 3;

interface TableOptions extends Given {
  directory: string;
  name: string;
  table?: string | undefined;
  query?: string | undefined;
  key?: string[] | undefined;
  signal?: AbortSignal | undefined;
}

export interface TableProposal {
  name: string;
  /** The pipeline file. It holds no secret. */
  text: string;
  key: string[];
  changed: string | undefined;
  children: string[];
  /** Environment variables that must be set before it runs, each with what it stands for. */
  variables: Record<string, string>;
  notices: string[];
}

/** The table or query, or a table whose rows become a list in its records. */
interface Part {
  /** As the file has it. */
  query: string;
  columns: TableColumn[];
  stamp: (TableColumn & { table: string }) | undefined;
  /** Solr's types, for columns whose first values could mislead, or may have more digits than Solr keeps. */
  types: [column: string, type: string][];
}

type Child = Part & Pick<Reference, 'match'> & { list: string };

type Found = { parent: Part; key: string[]; children: Child[] };

const literal = (text: string): string => text.replaceAll('${', () => '$${');

async function typesOf(columns: TableColumn[], sample: () => Promise<(string | null)[][]>): Promise<Part['types']> {
  const rows = columns.some(({ kind }) => kind === 'time') ? await sample() : [];
  return columns.flatMap(({ name, kind, type, decimals }, at): Part['types'] => {
    if (kind !== 'time') return decimals > 0 && type !== 'time' ? [[name, 'double']] : [];
    // A column that holds `infinity`, or a year before 1, is better left as text than rejected.
    const areDates = rows.every((row) => /^(\d{4}-.*\d)?$/.test(row[at] ?? ''));
    return areDates && decimals > SOLR_DECIMALS ? [[name, 'date']] : [];
  });
}

async function partOf(catalog: Catalog, table: Table): Promise<Part> {
  const columns = await catalog.columns(table);
  const stamp = stampOf(table, columns);
  const types = await typesOf(columns, () => catalog.sample(table, SAMPLE_ROWS));
  return {
    query: literal(`select * from ${table.sql}`),
    columns,
    stamp: stamp && { ...stamp, table: table.name },
    types,
  };
}

async function childrenOf(catalog: Catalog, parent: Table, columns: TableColumn[], tables: Table[]): Promise<Child[]> {
  const references = await catalog.references(parent, tables);
  const taken = new Set(['id', '__proto__', ...columns.map(({ name }) => name)]);
  const children: Child[] = [];
  for (const { table, match } of references) {
    const isOnly = table !== parent && references.filter((other) => other.table === table).length === 1;
    let list = isOnly ? table.name : `${table.name}_by_${match.map(([own]) => own).join('_')}`;
    while (taken.has(list)) list += '_list';
    taken.add(list);
    children.push({ ...(await partOf(catalog, table)), match, list });
  }
  return children;
}

function fieldsOf(parent: Part, children: Child[], key: string[]): Map<string, unknown> {
  return new Map<string, unknown>([
    ...parent.types.filter(([name]) => name !== 'id' && !key.includes(name)),
    ...children.flatMap(({ list, types }) => types.map(([name, type]) => [`${list}.${name}`, [type]] as const)),
  ]);
}

function noticesOf(parts: Part[]): string[] {
  const notices = parts.flatMap(({ stamp }) =>
    stamp && !stamp.isStamped
      ? [`Every update of ${stamp.table} must set ${stamp.name}. If not, remove its "changed".`]
      : [],
  );
  if (parts.every(({ stamp }) => !stamp))
    notices.push('No column is named like updated_at, so each run reads every row. Set "changed" if there is one.');
  return [...new Set(notices)];
}

function filled(text: string, kind?: string): string {
  try {
    return new Placeholders({ given: {}, defaults: {}, properties: {} }).fill(text, kind);
  } catch (error) {
    throw new Fault('pipeline', messageOf(error));
  }
}

async function ofTable(session: Session, driver: Driver, options: TableOptions): Promise<Found> {
  const catalog = new Catalog(session, driver.catalog);
  const tables = await catalog.tables();
  const table = tableNamed(options.table, tables);
  const parent = await partOf(catalog, table);
  const key = keyOf(table, parent.columns, await catalog.uniqueKeys(table), options.key);
  return { parent, key, children: await childrenOf(catalog, table, parent.columns, tables) };
}

/** It gets no `changed`, since one table's timestamp does not move with the tables that are joined to it. */
async function ofQuery(session: Session, driver: Driver, query: string, key?: string[]): Promise<Found> {
  const { statement } = parseQuery(filled(query, 'query'), driver, '--query');
  const all = sql`select * from (${statement}) as query`;
  const columns = (await session.columns(all)).map((column) => {
    const decimals = column.fractional || column.kind === 'time' ? Number.POSITIVE_INFINITY : 0;
    return { ...column, decimals, isNullable: false, isStamped: false };
  });
  const types = await typesOf(columns, () => allRows(session.rows([...all, ` limit ${SAMPLE_ROWS}`])));
  return {
    parent: { query, columns, stamp: undefined, types },
    key: keyOf(undefined, columns, [['id']], key),
    children: [],
  };
}

/** Only reads the database. */
export async function proposeForTable(url: string, options: TableOptions): Promise<TableProposal> {
  const { name, directory, query, signal = new AbortController().signal } = options;
  if (query !== undefined && options.table !== undefined)
    throw new Fault('pipeline', 'Give --table or --query, not both.');
  const { address, variables, password } = locateDatabase(url, name, options);
  const database = await openDatabase(
    { url: filled(address.url), password: password ?? (address.password && filled(address.password)) },
    directory,
  );
  const { driver } = database;
  const { parent, key, children } = await database.withSession(signal, (session) =>
    query === undefined ? ofTable(session, driver, options) : ofQuery(session, driver, query, options.key),
  );

  const changed = ({ stamp }: Part): string | undefined => stamp && literal(stamp.name);
  const filledOnly = <T>(map: Map<string, T>): Map<string, T> | undefined => (map.size > 0 ? map : undefined);
  const lists = children.map((child) => {
    const match = new Map(child.match.map(([own, other]) => [own, literal(other)]));
    return [child.list, { query: child.query, match, changed: changed(child) }] as const;
  });
  const fields = filledOnly(fieldsOf(parent, children, key));
  const settings = {
    ...address,
    query: parent.query,
    key: key.length > 1 ? key.map(literal) : literal(key[0] as string),
    changed: changed(parent),
    children: filledOnly(new Map(lists)),
  };
  const pipeline = {
    name,
    source: { sql: settings },
    sinks: { search: { solr: { collection: asciiName(name), mode: 'sync', fields } } },
  };
  const notices =
    query === undefined
      ? noticesOf([parent, ...children])
      : ['Each run reads every row. Set "changed" if a column moves whenever any part of its row does.'];
  if (children.length > 0)
    notices.push('Each table that points at this one is a list. Remove those that search does not need.');
  const text = render(
    pipeline,
    `Written by penstock init from the ${query === undefined ? 'definitions of the tables' : 'columns of the query'}.`,
    {
      source: [...Object.entries(variables).map(([variable, meaning]) => `Set ${variable} to ${meaning}.`), ...notices],
    },
  );
  return {
    name,
    text,
    key,
    changed: parent.stamp?.name,
    children: children.map(({ list }) => list),
    variables,
    notices,
  };
}
