// A Delta Lake or Iceberg table is known by its log, which alone says which rows of its Parquet files still count.
import { Fault } from './faults.ts';

const LOG = /(?<=^|\/)(_delta_log\/|metadata\/[^/]+\.metadata\.json$)/;

export const isParquet = (name: string): boolean => /\.parquet$/i.test(name);

/** The folder of the table whose log this file is a part of, if it is. */
export function tableOf(name: string): string | undefined {
  const found = LOG.exec(name);
  return found ? name.slice(0, found.index) : undefined;
}

export function refuseTableLog(name: string): void {
  if (tableOf(name) === undefined) return;
  const what = `${name} belongs to a Delta Lake or Iceberg table, whose files also hold rows that were deleted or replaced`;
  throw new Fault('permanent', `${what}. Export the table as plain Parquet.`);
}
