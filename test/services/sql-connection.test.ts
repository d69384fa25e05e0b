import { describe, expect, test } from 'vitest';
import { allRows } from '../../connectors/sources/sql/rows.ts';
import { DATABASES, testDatabase } from '../support/databases.ts';
import { recordsOf, sessionOf } from '../support/sql.ts';

const DIGITS = `(${[...'0123456789'].map((digit) => `select ${digit} as d`).join(' union all ')})`;
/** A gigabyte. */
const HUGE = `select repeat('x', 100000) as x from ${[...'abcd'].map((name) => `${DIGITS} ${name}`).join(', ')}`;

const OWN_ID = { postgres: 'select pg_backend_pid()', mysql: 'select connection_id()' };
const KILL = { postgres: (id) => `select pg_terminate_backend(${id}, 5000)`, mysql: (id) => `kill ${id}` };

const failure = (work: Promise<unknown>) =>
  work.then(
    () => expect.unreachable(),
    ({ kind, message }) => ({ kind, message }),
  );

describe.each(DATABASES)('%s', (kind) => {
  test('a wrong password, database or table fails at once, by name and without the password', async () => {
    const database = await testDatabase(kind);
    const url = new URL(database.url);
    for (const [settings, said] of [
      [{ password: 'not-the-0ne' }, /password authentication failed|Access denied/],
      [
        { url: Object.assign(new URL(url), { password: 'not-the-0ne' }).href },
        /password authentication failed|Access denied/,
      ],
      [{ url: new URL('absent', url).href }, /database.*absent/i],
      [{ query: 'select * from absent' }, /absent.* (does not|doesn't) exist/],
    ]) {
      const fault = await failure(recordsOf({ url: url.href, query: 'select 1 as id', ...settings }));
      expect(fault).toEqual({ kind: 'permanent', message: expect.stringMatching(said) });
      expect(fault.message).not.toMatch(new RegExp(`not-the-0ne|${url.password}`));
    }
  });

  test('a query that writes is refused, also through a function', async () => {
    const database = await testDatabase(kind);
    const body = 'begin delete from t; return 1; end';
    await database.query('create table t (id int primary key); insert into t values (1)');
    await database.query(
      `create function wipe() returns int ${kind === 'mysql' ? `deterministic ${body}` : `language plpgsql as '${body}'`}`,
    );
    for (const query of [
      'delete from t',
      'drop table t',
      'select 1 as id; delete from t',
      'with gone as (delete from t returning id) select * from gone',
    ])
      expect((await failure(recordsOf({ url: database.url, query }))).kind).not.toBe('transient');
    expect(await failure(recordsOf({ url: database.url, query: 'select 1 as id, wipe() as wiped' }))).toEqual({
      kind: 'permanent',
      message: expect.stringMatching(/read.only transaction/i),
    });
    expect(await database.query('select * from t')).toEqual([{ id: 1 }]);
  });

  test('a session sees the tables as they were at its first read', async () => {
    const database = await testDatabase(kind);
    await database.query('create table a (id int); create table b (id int)');
    const session = await sessionOf(database);
    await allRows(session.rows(['select * from a']));
    await database.query('insert into b values (1)');
    expect(await allRows(session.rows(['select * from b']))).toEqual([]);
  });

  test('a connection that is lost in the middle of a result, or while idle, is a transient fault', async () => {
    const database = await testDatabase(kind);
    for (const isBusy of [true, false]) {
      const session = await sessionOf(database);
      const [[id]] = await allRows(session.rows([OWN_ID[kind]]));
      const chunks = session.rows([HUGE])[Symbol.asyncIterator]();
      if (isBusy) await chunks.next();
      await database.query(KILL[kind](id));
      expect((await failure(Array.fromAsync({ [Symbol.asyncIterator]: () => chunks }))).kind).toBe('transient');
    }
  });

  test('the server waits for a reader that has paused, and a signal ends the wait for a query', async () => {
    const database = await testDatabase(kind);
    const stop = new AbortController();
    const [paused, waiting] = [await sessionOf(database), await sessionOf(database, stop.signal)];
    const [[id]] = await allRows(paused.rows([OWN_ID[kind]]));
    await paused.rows([HUGE])[Symbol.asyncIterator]().next();
    const state = {
      postgres: 'select wait_event as state from pg_stat_activity where pid = ?',
      mysql: 'select state from information_schema.processlist where id = ?',
    }[kind];
    await expect
      .poll(() => database.query(state, [id]), { timeout: 20_000 })
      .toEqual([{ state: expect.stringMatching(/ClientWrite|Sending to client|Writing to net/) }]);

    const sleeping = failure(allRows(waiting.rows([`select ${kind === 'mysql' ? 'sleep' : 'pg_sleep'}(600)`])));
    setImmediate(() => stop.abort());
    await sleeping;
  });
});
