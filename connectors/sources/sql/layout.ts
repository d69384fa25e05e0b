// What the queries give, and which of their columns the settings name.
import { Fault } from '../../../core/faults.ts';
import type { Column, Driver, Session } from './driver.ts';
import { parseQuery, selecting, termName, type UserQuery } from './query-text.ts';
import type { SqlSettings } from './settings.ts';

/** The pipeline's queries: the parents' first, and then each child's. */
export type UserQueries = (UserQuery & { place: string })[];

export type Relation = { columns: Column[]; changed: Column | undefined };

export type Child = Relation & {
  name: string;
  match: [child: Column, parent: Column][];
  order: { column: Column; direction: string }[];
  /** The terms of its order that are none of its columns, and have to be selected beside them. */
  added: number[];
};

type Order = Pick<Child, 'order' | 'added'>;

/** It is saved with the run's plan. */
export type Layout = { parent: Relation; key: Column[]; children: Child[] };

export function userQueries({ query, children }: SqlSettings, driver: Driver): UserQueries {
  const all = [
    ['query', query],
    ...Object.entries(children).map(([name, one]) => [`children.${name}.query`, one.query]),
  ];
  return (all as [string, string][]).map(([place, text]) => ({ ...parseQuery(text, driver, place), place }));
}

export async function describe(session: Session, settings: SqlSettings, queries: UserQueries): Promise<Layout> {
  const results: Column[][] = [];
  for (const query of queries) results.push(await columnsOf(session, query));
  const [columns = [], ...ofChildren] = results;
  const orders: Order[] = [];
  for (const [at, own] of ofChildren.entries())
    orders.push(await orderOf(session, queries[at + 1] as UserQueries[number], own));
  const key = settings.key.map((name) => pick(columns, name, 'key'));
  const unfit = key.find(({ kind }) => kind === 'other');
  if (unfit) {
    throw mistake(
      'key',
      `the type of ${unfit.name} cannot be cut into ranges. Use a whole or decimal number, a text or a UUID`,
    );
  }
  const children = Object.entries(settings.children).map(([name, { match, changed }], at): Child => {
    const [own, place] = [ofChildren[at] as Column[], `children.${name}`];
    if (columns.some((column) => column.name === name))
      throw mistake(place, 'query has a column of this name too. Give the list another');
    return {
      name,
      columns: own,
      changed: changed === undefined ? undefined : pick(own, changed, `${place}.changed`),
      match: Object.entries(match).map(([child, parent]) => [
        pick(own, child, `${place}.match`, "the child's query"),
        pick(columns, parent, `${place}.match`, "the parent's query"),
      ]),
      ...(orders[at] as Order),
    };
  });
  const changed = settings.changed === undefined ? undefined : pick(columns, settings.changed, 'changed');
  return { parent: { columns, changed }, key, children };
}

async function orderOf(session: Session, query: UserQueries[number], own: Column[]): Promise<Order> {
  const named = query.order.map(({ column }) =>
    typeof column === 'number' ? own[column - 1] : find(own, column ?? ''),
  );
  const added = [...named.keys()].filter((term) => !named[term]);
  const all = added.length > 0 ? await columnsOf(session, { ...query, statement: selecting(query, added) }) : own;
  const order = query.order.map(({ direction }, term) => ({
    column: named[term] ?? pick(all, termName(term), query.place),
    direction,
  }));
  return { order, added };
}

async function columnsOf(session: Session, { statement, place }: UserQueries[number]): Promise<Column[]> {
  const columns = await session.columns(statement).catch((error: unknown) => {
    if (!(error instanceof Fault) || error.kind !== 'permanent') throw error;
    const isBound = statement.some((part) => typeof part !== 'string') && /syntax/i.test(error.message);
    const advice = isBound
      ? ' A placeholder is bound as a value, and cannot stand for a table, a column or other SQL.'
      : '';
    throw new Fault('permanent', `source.sql.${place}: ${error.message}${advice}`);
  });
  if (columns.length === 0) throw mistake(place, 'it must be a select');
  const twice = columns.find(({ name }, at) => columns.findIndex((other) => other.name === name) < at);
  if (twice) throw mistake(place, `two of its columns are called ${twice.name}. Give one another name with "as"`);
  return columns;
}

function find(columns: Column[], name: string): Column | undefined {
  return (
    columns.find((one) => one.name === name) ?? columns.find((one) => one.name.toLowerCase() === name.toLowerCase())
  );
}

function pick(columns: Column[], name: string, place: string, query = 'the query'): Column {
  const column = find(columns, name);
  if (column) return column;
  throw mistake(place, `${query} has no column ${name}. It has ${columns.map((one) => one.name).join(', ')}`);
}

const mistake = (place: string, problem: string): Fault => new Fault('pipeline', `source.sql.${place}: ${problem}.`);
