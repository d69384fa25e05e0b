// What differs between databases. All other SQL that the source writes is understood by each of them.
import type { Address } from './address.ts';
import type { CatalogQueries } from './catalog.ts';
import type { Statement } from './statement.ts';

/** A column of a query's result. It is saved with the run's plan. */
export type Column = {
  name: string;
  /**
   * `other` is a type that cannot be a key, since the database may sort it otherwise than it compares it, or not at all.
   * A `number` is exact, and `time` is a date or a timestamp, whose text begins as 2026-01-31 does.
   */
  kind: 'number' | 'text' | 'uuid' | 'time' | 'bytes' | 'other';
  /** Its values are numbers, or lists of them, that may have fractions. */
  fractional: boolean;
  /** The driver's own name for what it needs to know of the type. */
  type: string;
};

/**
 * One connection, in one transaction that only reads, sees one snapshot, and has UTC for its zone. It does one thing at a
 * time. What it throws is a Fault, transient if the server may be restarting or busy, and never holds the password.
 */
export interface Session {
  /** Reads no rows. */
  columns(query: Statement): Promise<Column[]>;
  /** The result in the form of `rows.ts`, some whole rows at a time, in bytes that are the caller's. The server waits while they are not asked for. */
  rows(query: Statement): AsyncIterable<Buffer>;
  /** Whether an index begins with this column of the query. Undefined if the server does not show where it is from. */
  isIndexed(query: Statement, column: string): Promise<boolean | undefined>;
  /** Never throws, and does not wait for a query to end. */
  close(): void;
}

export interface Driver {
  /** Once `signal` fires, the session's calls throw. */
  connect(address: Address, signal: AbortSignal): Promise<Session>;
  catalog: CatalogQueries;
  /** Finds the next quoted text, quoted name or comment in a query. It is global. */
  quoted: RegExp;
  /** A name as SQL. */
  name(name: string): string;
  /** A cell's text, bound so that it compares with its column as the cell itself would, and by an index. */
  value(column: Column, text: string): Statement;
  /** SQL for an integer of 60 bits or more that stands for these columns' values, and that `sum` adds exactly. */
  hash(table: string, columns: Column[], seed: number): string;
  /** Gives a cell's text as a record holds it. Undefined if that is the text itself. */
  converter(column: Column): ((text: string) => unknown) | undefined;
}
