// What a database says of its own tables.
import type { Column, Session } from './driver.ts';
import { allRows } from './rows.ts';
import type { Statement } from './statement.ts';

export interface Table {
  schema: string;
  name: string;
  /** Its name as a query has it. */
  sql: string;
  /** It is found without its schema. */
  isNear: boolean;
}

export interface TableColumn extends Column {
  isNullable: boolean;
  /** How many digits it may have after the point, as a number or as seconds. */
  decimals: number;
  /** The server sets it at each update. */
  isStamped: boolean;
}

/** A foreign key of `table`. */
export type Reference = { table: Table; match: [child: string, parent: string][] };

/** Each query's cells are listed beside it. A truth is 1 or 0. */
export interface CatalogQueries {
  /** The tables and views that the user may read: schema, name, name as SQL, whether it is near. */
  tables: Statement;
  /** Name, whether it is nullable, decimals, whether it is stamped. */
  columns(table: Table): Statement;
  /** The index's name, and a column. The primary key comes first, and each index's columns in their order. */
  uniqueKeys(table: Table): Statement;
  /** The foreign keys that point at it: schema, table, the key's name, a column, and the column that it points at. */
  references(table: Table): Statement;
}

export class Catalog {
  private readonly session: Session;
  private readonly queries: CatalogQueries;

  constructor(session: Session, queries: CatalogQueries) {
    this.session = session;
    this.queries = queries;
  }

  async tables(): Promise<Table[]> {
    const rows = await this.ask(this.queries.tables);
    return rows.map(([schema = '', name = '', sql = '', isNear]) => ({ schema, name, sql, isNear: isNear === '1' }));
  }

  /** Those that `select *` gives. */
  async columns(table: Table): Promise<TableColumn[]> {
    const facts = new Map((await this.ask(this.queries.columns(table))).map(([name, ...rest]) => [name, rest]));
    return (await this.session.columns([`select * from ${table.sql}`])).map((column) => {
      const [isNullable, decimals, isStamped] = facts.get(column.name) ?? [];
      return { ...column, isNullable: isNullable !== '0', decimals: Number(decimals), isStamped: isStamped === '1' };
    });
  }

  async uniqueKeys(table: Table): Promise<string[][]> {
    const keys = Map.groupBy(await this.ask(this.queries.uniqueKeys(table)), ([index]) => index);
    return [...keys.values()].map((rows) => rows.map(([, column = '']) => column));
  }

  /** Only those of tables that are among `readable`. */
  async references(table: Table, readable: Table[]): Promise<Reference[]> {
    const keys = Map.groupBy(await this.ask(this.queries.references(table)), (row) => row.slice(0, 3).join('\0'));
    return [...keys.values()].flatMap((rows) => {
      const child = readable.find(({ schema, name }) => schema === rows[0]?.[0] && name === rows[0][1]);
      return child ? [{ table: child, match: rows.map((row) => row.slice(3)) as Reference['match'] }] : [];
    });
  }

  /** The cells of some rows, in the order of `columns`. */
  sample(table: Table, rows: number): Promise<(string | null)[][]> {
    return allRows(this.session.rows([`select * from ${table.sql} limit ${rows}`]));
  }

  private async ask(query: Statement): Promise<string[][]> {
    return (await allRows(this.session.rows(query))) as string[][];
  }
}
