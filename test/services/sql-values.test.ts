import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { allRows } from '../../connectors/sources/sql/rows.ts';
import { joined, sql } from '../../connectors/sources/sql/statement.ts';
import { toJson } from '../../core/json.ts';
import { DATABASES, testDatabase } from '../support/databases.ts';
import { DRIVERS, recordsOf, sessionOf } from '../support/sql.ts';

/** A type, a value in SQL, and the JSON that must arrive. */
const BOTH = [
  ['smallint', '-32768', '-32768'],
  ['bigint', '9007199254740993', '9007199254740993'],
  ['bigint', '-9223372036854775808', '-9223372036854775808'],
  ['decimal(8, 2)', '19.90', '19.9'],
  ['decimal(8, 2)', '-20', '-20'],
  ['decimal(40, 12)', '12345678901234567890.123456789012', '12345678901234567890.123456789012'],
  ['decimal(30, 0)', '123456789012345678901234567890', '123456789012345678901234567890'],
  ['float4', '0.1', '0.1'],
  ['float4', '1.2345678', '1.2345678'],
  ['double precision', '0.30000000000000004', '0.30000000000000004'],
  ['double precision', '-1e300', '-1e+300'],
  ['boolean', 'true', 'true'],
  ['boolean', 'false', 'false'],
  ['varchar(20)', "''", '""'],
  ['varchar(20)', "'007 '", '"007 "'],
  ['text', `'é😀 "it''s"\n'`, `"é😀 \\"it's\\"\\n"`],
  ['date', "'2026-01-31'", '"2026-01-31"'],
  ['date', "'0099-12-31'", '"0099-12-31"'],
  ['time(6)', "'23:59:58.12'", '"23:59:58.120"'],
  ['time(6)', "'00:00:00'", '"00:00:00"'],
  ['json', `'{"a": [1.5, null, "é😀"], "b": 12345678901234567890}'`, '{"a":[1.5,null,"é😀"],"b":12345678901234567890}'],
  ['json', `'"text"'`, '"text"'],
];

const OWN = {
  postgres: [
    // This hour was skipped in the worker's zone.
    ['timestamp', "'2026-03-08 02:30:00'", '"2026-03-08T02:30:00"'],
    ['timestamp', "'2026-01-31 23:59:59.0004'", '"2026-01-31T23:59:59.000400"'],
    ['timestamptz', "'2026-02-01 05:00:00.12+05:30'", '"2026-01-31T23:30:00.120Z"'],
    ['timestamptz', "'infinity'", '"infinity"'],
    ['date', "'0044-03-15 BC'", '"-000043-03-15"'],
    ['interval', "'1 month 2 days 3.5 seconds'", '"P1M2DT3.5S"'],
    ['numeric', "'NaN'", '"NaN"'],
    ['numeric', '12345678901234567890.1200', '12345678901234567890.1200'],
    ['float8', "'-Infinity'", '"-Infinity"'],
    ['bytea', "'\\x00ff'", '"AP8="'],
    ['uuid', "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", '"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"'],
    ['jsonb', `'[0.1000000000000000000001]'`, '[0.1000000000000000000001]'],
    ['bigint[]', "'{{9007199254740993,null},{1,2}}'", '[[9007199254740993,null],[1,2]]'],
    ['int[]', "'[0:1]={1,2}'", '[1,2]'],
    ['text[]', `array['', 'NULL', null, 'a,"b\\}', 'é']`, '["","NULL",null,"a,\\"b\\\\}","é"]'],
    ['text[]', "'{}'", '[]'],
    ['boolean[]', "'{t,f}'", '[true,false]'],
    ['bytea[]', "array['\\x00ff'::bytea]", '["AP8="]'],
    ['jsonb[]', `array['{"a": 1}'::jsonb]`, '[{"a":1}]'],
    ['timestamptz[]', "array['2026-01-31 00:00+01'::timestamptz]", '["2026-01-30T23:00:00Z"]'],
    ['information_schema.cardinal_number', '7', '7'],
  ],
  mysql: [
    ['datetime', "'2026-03-08 02:30:00'", '"2026-03-08T02:30:00"'],
    ['datetime(6)', "'2026-01-31 23:59:59.0004'", '"2026-01-31T23:59:59.000400"'],
    ['timestamp(2) null', "'2026-02-01 05:00:00.12'", '"2026-01-31T23:30:00.120Z"'],
    ['datetime', "'0000-00-00'", 'null'],
    ['date', "'0000-00-00'", 'null'],
    ['time', "'-838:59:59'", '"-838:59:59"'],
    ['year', '2026', '2026'],
    ['bigint unsigned', '18446744073709551615', '18446744073709551615'],
    ['decimal(20, 1) zerofill', '7.5', '7.5'],
    ['tinyint(1)', '5', '5'],
    ['tinyint', '1', '1'],
    ['bit(1)', '1', 'true'],
    ['bit(64)', '~0', '18446744073709551615'],
    ["enum('b', 'a')", "'a'", '"a"'],
    ["set('a', 'b', 'c')", "'c,a'", '["a","c"]'],
    ["set('a')", "''", '[]'],
    ['varchar(9) charset latin1', "'é€'", '"é€"'],
    ['varchar(9) charset utf16', "'😀'", '"😀"'],
    ['varchar(9) collate utf8mb4_bin', "'é'", '"é"'],
    ['binary(2)', "x'00ff'", '"AP8="'],
    ['blob', "x'00ff'", '"AP8="'],
    ['point', 'point(1, 2)', '"AAAAAAEBAAAAAAAAAAAA8D8AAAAAAAAAQA=="'],
  ],
};

/** Gives the server's later sessions other defaults, and returns what must run before the values are written. */
async function unsettle(kind, database) {
  if (kind === 'postgres') {
    const defaults = [
      "timezone = 'Asia/Kolkata'",
      "datestyle = 'German'",
      'extra_float_digits = -3',
      "bytea_output = 'escape'",
    ];
    for (const one of defaults) await database.query(`alter database ${database.name} set ${one}`);
    return '';
  }
  // That server is always in another zone.
  return "set sql_mode = '', time_zone = '+05:30';";
}

describe.each(DATABASES)('%s', (kind) => {
  const driver = DRIVERS[kind];

  test('every type arrives unchanged, in a row and in a child, whatever the zones of the server and the worker', async () => {
    const database = await testDatabase(kind);
    const cases = [...BOTH, ...OWN[kind]];
    await database.query(`${await unsettle(kind, database)}
      create table t (id int primary key, ${cases.map(([type], at) => `c${at} ${type}`)});
      insert into t values (1, ${cases.map(([, value]) => value)});
      insert into t (id) values (2)`);
    vi.stubEnv('TZ', 'America/New_York');
    onTestFinished(() => void vi.unstubAllEnvs());
    const children = { same: { query: 'select * from t', match: { id: 'id' } } };
    const [full, empty] = await recordsOf({ url: database.url, query: 'select * from t', children });
    for (const record of [full, full.same[0]])
      expect(cases.map(([type, value], at) => [type, value, toJson(record[`c${at}`])])).toEqual(cases);
    expect(cases.map((_, at) => empty[`c${at}`])).toEqual(cases.map(() => null));

    const session = await sessionOf(database);
    const hashes = (await session.columns(['select * from t'])).map((column) => driver.hash('t', [column], 0));
    const [ofValues, ofNulls] = await allRows(session.rows([`select ${hashes} from t order by id`]));
    expect(ofValues.filter((hash, at) => !/^-?\d+$/.test(hash) || hash === ofNulls[at])).toEqual([]);
  });

  test('a hash tells apart rows that differ in case, in a last digit, or in where a value ends', async () => {
    const database = await testDatabase(kind);
    await database.query(`create table t (a varchar(9), b text, f float4);
      insert into t values ('ab', '', 1), ('a', 'b', 1), ('A', 'b', 1), ('a ', 'b', 1), ('a', 'b', 1.0000001),
        ('', null, 1), (null, '', 1), (null, null, 1), ('-', '-', 1), ('a,', 'b', 1), ('a', ',b', 1)`);
    const session = await sessionOf(database);
    const columns = await session.columns(['select * from t']);
    const hashes = await allRows(
      session.rows([`select ${[0, 1].map((seed) => driver.hash('t', columns, seed))} from t`]),
    );
    expect(new Set(hashes.flat()).size).toBe(22);
  });

  const [time, bytes] = kind === 'mysql' ? ['datetime(6)', 'varbinary(9)'] : ['timestamptz', 'bytea'];
  const hex = (digits) => (kind === 'mysql' ? `x'${digits}'` : `'\\x${digits}'`);
  test.each([
    ['bigint', '9223372036854775805', '9223372036854775806', '9223372036854775807'],
    ['decimal(40, 20)', '-1.00000000000000000003', '-1.00000000000000000002', '-1.00000000000000000001'],
    ['varchar(9)', "'1'", "'1.0'", "'1.0'' or 1'"],
    [time, ...[1, 2, 3].map((micros) => `'2026-01-31 00:00:00.00000${micros}'`)],
    [bytes, hex('fe'), hex('ff'), hex('ff00')],
    ...(kind === 'mysql' ? [['date', "'0000-00-00'", "'2026-00-00'", "'2026-01-31'"]] : []),
  ])('a key of %s is told from its neighbours', async (type, ...values) => {
    const database = await testDatabase(kind);
    await database.query(`${kind === 'mysql' ? "set sql_mode = '';" : ''}
      create table t (id ${type} primary key); insert into t values ${values.map((value) => `(${value})`)}`);
    const session = await sessionOf(database);
    const [column] = await session.columns(['select * from t']);
    const keys = async (where) =>
      (await allRows(session.rows(sql`select id from t where ${where} order by id`))).flat();
    const all = await keys('1 = 1');
    const [first, second, third] = all.map((text) => driver.value(column, text));
    expect(await keys(sql`id > ${first} and id <= ${second}`)).toEqual([all[1]]);
    expect(await keys(sql`id in (${joined([first, third], ', ')})`)).toEqual([all[0], all[2]]);
  });

  test('a row past the limit is refused by name', async () => {
    const { url } = await testDatabase(kind);
    await expect(recordsOf({ url, query: "select 1 as id, repeat('x', 34000000) as body" })).rejects.toMatchObject({
      kind: 'permanent',
      message: expect.stringContaining('limit of 32 MB'),
    });
  });
});
