import { Client } from 'pg';
import { EDITION, type Size } from './cache.ts';

const PREFIX = 'penstock_bench_';

export async function withDatabase<T>(url: string, use: (database: Client) => Promise<T>): Promise<T> {
  const database = await new Client(url).connect();
  return use(database).finally(() => database.end());
}

const urlOf = (server: string, name: string): string => new URL(`/${name}`, server).href;

/** The URL of a generated database, which is filled unless these same generators have filled it before. */
export function cachedDatabase(
  server: string,
  name: string,
  size: Size,
  fill: (database: Client) => Promise<unknown>,
): Promise<string> {
  const wanted = `${PREFIX}${EDITION}_${size.shape}_${size.count}_${name}`;
  const unfinished = `${PREFIX}new`;
  return withDatabase(server, async (admin) => {
    const { rows } = await admin.query('select datname from pg_database where starts_with(datname, $1)', [PREFIX]);
    const names: string[] = rows.map(({ datname }) => datname);
    if (names.includes(wanted)) return urlOf(server, wanted);
    console.error(`Generating the database ${wanted}`);
    for (const old of names.filter((one) => !one.includes(EDITION))) await admin.query(`drop database ${old} (force)`);
    await admin.query(`create database ${unfinished}`);
    await withDatabase(urlOf(server, unfinished), async (database) => {
      await fill(database);
      // Otherwise the first contender, or the server during its run, would do this work.
      await database.query('vacuum (freeze, analyze)');
      await database.query('checkpoint');
    });
    await admin.query(`alter database ${unfinished} rename to ${wanted}`);
    return urlOf(server, wanted);
  });
}

/** Lends a copy of a database, which may be changed. */
export function withCopy<T>(server: string, url: string, use: (copy: string) => Promise<T>): Promise<T> {
  const copy = `${PREFIX}copy`;
  return withDatabase(server, async (admin) => {
    await admin.query(`drop database if exists ${copy} (force)`);
    await admin.query(`create database ${copy} template ${new URL(url).pathname.slice(1)} strategy file_copy`);
    return use(urlOf(server, copy)).finally(() => admin.query(`drop database ${copy} (force)`));
  });
}
