import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { folder } from './cli.ts';

/** Runs statements in a new database, and gives the rows of the last. */
export async function duckdb(sql: string) {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false', threads: '1' });
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(sql)).getRowObjectsJS();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/** The Parquet file that DuckDB writes for a query. */
export async function parquetOf(query, options = '') {
  const file = join(folder(), 'a.parquet');
  await duckdb(`copy (${query}) to '${file}' (format parquet ${options})`);
  return readFileSync(file);
}
