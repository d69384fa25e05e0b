// Picks a table, its key and its timestamp.
import type { Table, TableColumn } from '../../connectors/sources/sql/catalog.ts';
import { Fault } from '../../core/faults.ts';
import { suggest } from '../../engine/nearest.ts';
import { words } from '../../engine/sampling/columns.ts';

const MOST_LISTED = 200;

/** The whole name, without spaces: `price_changed_at` does not move when the rest of its row does. */
const STAMP_NAME =
  /^(?:last|date|time|row|record|sys|dt|ts)*(?:updated?|upd|modified|modify|modification|mod|changed?|write|m(?=time))(?:at|on|date|time|stamp|ts|dt|utc|gmt)*$/;

const shown = ({ schema, name, isNear }: Table): string => (isNear ? name : `${schema}.${name}`);

function listing(tables: Table[]): string {
  if (tables.length === 0) return ' This user can read none in this database.';
  const names = tables.toSorted((a, b) => Number(b.isNear) - Number(a.isNear)).map(shown);
  if (names.length > MOST_LISTED) names.splice(MOST_LISTED, names.length, `and ${names.length - MOST_LISTED} more`);
  return ` There are:${names.map((name) => `\n  ${name}`).join('')}`;
}

export function tableNamed(wanted: string | undefined, tables: Table[]): Table {
  if (wanted === undefined)
    throw new Fault('pipeline', `Name a table with --table, or give --query.${listing(tables)}`);
  for (const fold of [(name: string) => name, (name: string) => name.toLowerCase()]) {
    const found = tables.filter((table) =>
      [shown(table), table.sql, `${table.schema}.${table.name}`].map(fold).includes(fold(wanted)),
    );
    if (found.length === 1) return found[0] as Table;
  }
  const elsewhere = tables.filter(({ name }) => name.toLowerCase() === wanted.toLowerCase());
  const advice = elsewhere.length > 0 ? listing(elsewhere) : suggest(wanted, tables.map(shown)) || listing(tables);
  throw new Fault('pipeline', `There is no table "${wanted}" that this user can read.${advice}`);
}

/** `given` is what `--key` names. With no table, the columns are a query's. */
export function keyOf(
  table: Table | undefined,
  columns: TableColumn[],
  uniqueKeys: string[][],
  given?: string[],
): string[] {
  const names = columns.map(({ name }) => name);
  const unknown = given?.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new Fault(
      'pipeline',
      `${table ? shown(table) : 'The query'} has no column ${unknown}. It has ${names.join(', ')}.`,
    );
  const fit = new Set(columns.filter((one) => !one.isNullable && one.kind !== 'other').map(({ name }) => name));
  const key = given ?? uniqueKeys.find((one) => one.every((name) => fit.has(name)));
  if (key) return key;
  const lack = table
    ? `${shown(table)} has no primary key or unique index of numbers, texts, UUIDs or dates that cannot be null`
    : 'The query has no column named id';
  throw new Fault(
    'pipeline',
    `${lack}. Name the columns that tell its rows apart with --key. It has ${names.join(', ')}.`,
  );
}

/** A column that should move whenever its row is updated. */
export function stampOf(table: Table, columns: TableColumn[]): TableColumn | undefined {
  const joined = (name: string): string => words(name).replaceAll(' ', '');
  const prefixes = ['', joined(table.name), joined(table.name).replace(/s$/, '')];
  const isNamed = ({ name }: TableColumn): boolean =>
    prefixes.some((prefix) => joined(name).startsWith(prefix) && STAMP_NAME.test(joined(name).slice(prefix.length)));
  const named = columns.filter(isNamed);
  return (
    columns.find(({ isStamped }) => isStamped) ??
    named.find(({ kind }) => kind === 'time') ??
    // A count of seconds.
    named.find(({ kind, type }) => kind === 'number' && type !== 'flag')
  );
}
