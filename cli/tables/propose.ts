// Writes the pipeline for a database's table.
import { Catalog, type Reference, type Table, type TableColumn } from '../../connectors/sources/sql/catalog.ts';
import { openDatabase } from '../../connectors/sources/sql/database.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { Placeholders } from '../../engine/pipeline/placeholders.ts';
import { asciiName, locateDatabase } from '../../engine/sampling/location.ts';
import { render } from '../../engine/sampling/propose.ts';
import { keyOf, stampOf, tableNamed } from './choices.ts';

const SAMPLE_ROWS = 1000;
const SOLR_DECIMALS = 3;

interface TableOptions {
  directory: string;
  name: string;
  table?: string | undefined;
  key?: string[] | undefined;
}

interface TableProposal {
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

/** The table, or one whose rows become a list in its records. */
interface Part {
  table: Table;
  columns: TableColumn[];
  stamp: TableColumn | undefined;
  /** Solr's types, for columns whose first values could mislead, or may have more digits than Solr keeps. */
  types: [column: string, type: string][];
}

type Child = Part & Reference & { list: string };

const literal = (text: string): string => text.replaceAll('${', () => '$${');

async function partOf(catalog: Catalog, table: Table): Promise<Part> {
  const columns = await catalog.columns(table);
  const rows = columns.some(({ kind }) => kind === 'time') ? await catalog.sample(table, SAMPLE_ROWS) : [];
  const types = columns.flatMap(({ name, kind, type, decimals }, at): Part['types'] => {
    if (kind !== 'time') return decimals > 0 && type !== 'time' ? [[name, 'double']] : [];
    // A column that holds `infinity`, or a year before 1, is better left as text than rejected.
    const areDates = rows.every((row) => /^(\d{4}-.*\d)?$/.test(row[at] ?? ''));
    return areDates && decimals > SOLR_DECIMALS ? [[name, 'date']] : [];
  });
  return { table, columns, stamp: stampOf(table, columns), types };
}

async function childrenOf(catalog: Catalog, parent: Part, tables: Table[]): Promise<Child[]> {
  const references = await catalog.references(parent.table, tables);
  const taken = new Set(['id', '__proto__', ...parent.columns.map(({ name }) => name)]);
  const children: Child[] = [];
  for (const { table, match } of references) {
    const isOnly = table !== parent.table && references.filter((other) => other.table === table).length === 1;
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
  const notices = parts.flatMap(({ table, stamp }) =>
    stamp && !stamp.isStamped
      ? [`Every update of ${table.name} must set ${stamp.name}. If not, remove its "changed".`]
      : [],
  );
  if (parts.every(({ stamp }) => !stamp))
    notices.push('No column is named like updated_at, so each run reads every row. Set "changed" if there is one.');
  return [...new Set(notices)];
}

function filled(url: string): string {
  try {
    return new Placeholders({ given: {}, defaults: {}, properties: {} }).fill(url);
  } catch (error) {
    throw new Fault('pipeline', messageOf(error));
  }
}

/** Only reads the database. */
export async function proposeForTable(url: string, options: TableOptions): Promise<TableProposal> {
  const { name, directory } = options;
  const { address, variables } = locateDatabase(url, name);
  const database = await openDatabase({ url: filled(url) }, directory);
  const { parent, key, children } = await database.withSession(new AbortController().signal, async (session) => {
    const catalog = new Catalog(session, database.driver.catalog);
    const tables = await catalog.tables();
    const parent = await partOf(catalog, tableNamed(options.table, tables));
    const key = keyOf(parent.table, parent.columns, await catalog.uniqueKeys(parent.table), options.key);
    return { parent, key, children: await childrenOf(catalog, parent, tables) };
  });

  const query = ({ table }: Part): string => literal(`select * from ${table.sql}`);
  const changed = ({ stamp }: Part): string | undefined => stamp && literal(stamp.name);
  const filledOnly = <T>(map: Map<string, T>): Map<string, T> | undefined => (map.size > 0 ? map : undefined);
  const lists = children.map((child) => {
    const match = new Map(child.match.map(([own, other]) => [own, literal(other)]));
    return [child.list, { query: query(child), match, changed: changed(child) }] as const;
  });
  const fields = filledOnly(fieldsOf(parent, children, key));
  const sql = {
    ...address,
    query: query(parent),
    key: key.length > 1 ? key.map(literal) : literal(key[0] as string),
    changed: changed(parent),
    children: filledOnly(new Map(lists)),
  };
  const pipeline = {
    name,
    source: { sql },
    sinks: { search: { solr: { collection: asciiName(name), mode: 'sync', fields } } },
  };
  const notices = noticesOf([parent, ...children]);
  if (children.length > 0)
    notices.push('Each table that points at this one is a list. Remove those that search does not need.');
  const text = render(pipeline, 'Written by penstock init from the definitions of the tables.', {
    source: [...Object.entries(variables).map(([variable, meaning]) => `Set ${variable} to ${meaning}.`), ...notices],
  });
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
