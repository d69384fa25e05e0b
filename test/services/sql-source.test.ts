import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sql } from '../../connectors/sources/sql/index.ts';
import { settingsSchema } from '../../connectors/sources/sql/settings.ts';
import { sqlSource } from '../../connectors/sources/sql/source.ts';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { EVERYTHING } from '../../core/expression.ts';
import { sourceContract } from '../../testing/index.ts';
import { folder, penstock, project, published, run } from '../support/cli.ts';
import { DATABASES, testDatabase } from '../support/databases.ts';
import { TestAttempt } from '../support/http-scope.ts';
import { createShop, numbers, shopSource } from '../support/shop.ts';
import { historiesOf, textsIn } from '../support/temporal.ts';

const asJson = (value) => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

async function newTable() {
  const { url, query } = await testDatabase('postgres');
  await query('create table feed (n int primary key)');
  const add = (records) => query(`insert into feed values ${records.map(({ n }) => `(${n})`)}`);
  return { settings: { url, query: 'select * from feed', key: 'n' }, add };
}

sourceContract(test, sql, newTable);

/** Plans and cuts a run as the engine does. */
async function cut(settings, size) {
  const source = await sqlSource(settingsSchema.parse(settings), '.');
  const scope = { store: new DiskStorage(folder()), scratch: 'run', run: { id: 'run' } };
  const attempt = new TestAttempt();
  const splitter = source.splitter(asJson((await source.plan(scope, attempt)).plan), scope, size);
  const splits = [];
  for (let [page, after] = [0, undefined]; page === 0 || after; page++) {
    const found = asJson(await splitter.splits(after, page, false, attempt.signal));
    splits.push(...found.splits);
    after = found.next;
  }
  const batches = (split, from) =>
    Array.fromAsync(splitter.read(split, from, EVERYTHING, undefined, new TestAttempt()));
  const rows = async (split, from) => (await batches(split, from)).flatMap((batch) => [...batch.rows]);
  async function all() {
    const each = [];
    for (const split of splits) each.push(await rows(split));
    return each;
  }
  return { splits, batches, rows, all };
}

describe.each(DATABASES)('%s', (kind) => {
  const uuid = (n) => `${((n * 2654435761) % 2 ** 32).toString(16).padStart(8, '0')}-0000-4000-8000-000000000000`;
  const KEYS = {
    'numbers that lie far apart': ['bigint', (n) => String(n < 290 ? 2n ** 62n + BigInt(n) : -(7n ** BigInt(n - 289)))],
    decimals: ['decimal(30, 10)', (n) => `${10 ** 15}.${String(n).padStart(9, '0')}1`],
    texts: ['varchar(40)', (n) => `${['Zed', 'éa', "o'b", ' a', '\\', '日本'][n % 6]}${n}`],
    UUIDs: [kind === 'mysql' ? 'char(36)' : 'uuid', uuid],
  };

  test('keys of every kind are cut into even ranges, with each row once and with its own children', async () => {
    const database = await testDatabase(kind);
    for (const [at, [name, [type, keyOf]]] of Object.entries(KEYS).entries()) {
      const keys = numbers(1, 300).map(keyOf);
      await database.query(
        `create table p${at} (k ${type} primary key, n int); create table c${at} (parent ${type}, n int)`,
      );
      const values = keys.flatMap((key, n) => [key, n]);
      await database.query(`insert into p${at} values ${keys.map(() => '(?, ?)')}`, values);
      await database.query(`insert into c${at} select k, n from p${at} union all select k, -n from p${at} where n > 0`);
      const children = { parts: { query: `select * from c${at}`, match: { parent: 'k' } } };
      const ranges = await (
        await cut({ url: database.url, query: `select * from p${at}`, key: 'k', children }, 2000)
      ).all();
      expect(ranges.length, name).toBeGreaterThan(3);
      expect(new Set(ranges.slice(0, -1).map(({ length }) => length)).size, name).toBe(1);
      const seen = ranges.flat().map(({ key, record }) => [record.n, key, record.parts.map(({ n }) => n)]);
      expect(
        seen.sort(([a], [b]) => a - b),
        name,
      ).toEqual(keys.map((key, n) => [n, key, n > 0 ? [-n, n] : [0]]));
    }
  });

  test('a key may be several columns, and a child may be matched by any', async () => {
    const database = await testDatabase(kind);
    await createShop(database, 120);
    const children = { product: { query: 'select id, name from product', match: { id: 'product_id' } } };
    const settings = { url: database.url, query: 'select * from variant;', key: ['colour', 'id'], children };
    const ranges = await (await cut(settings, 1000)).all();
    const rows = await database.query('select * from variant order by colour, id');
    expect(ranges.length).toBeGreaterThan(3);
    expect(ranges.flat().map(({ key, record }) => [key, record.product[0].name])).toEqual(
      rows.map(({ colour, id, product_id }) => [`${colour}|${id}`, `product ${product_id}`]),
    );
  });

  test('children are in the order of terms that their query does not select', async () => {
    const database = await testDatabase(kind);
    await createShop(database, 2);
    const query = `select p.id, v.colour from variant v join product p on p.id = v.product_id
      order by v.id desc, length(colour), product_id`;
    const [rows] = await (
      await cut({ ...shopSource(database.url), children: { all: { query, match: { id: 'id' } } } })
    ).all();
    expect(rows[1].record.all).toEqual([
      { id: 2, colour: 'c2' },
      { id: 2, colour: 'c1' },
    ]);
  });

  test('a range gives the same rows from any place in it, whatever has happened to the table', async () => {
    const database = await testDatabase(kind);
    await createShop(database, 2000);
    const { splits, batches, rows } = await cut(shopSource(database.url));
    const read = await batches(splits[0]);
    const records = read.flatMap((batch) => [...batch.rows].map(({ record }) => record));
    await database.query('drop table variant; delete from product');
    expect([read.length > 1, records.length]).toEqual([true, 2000]);
    const from = async (position) => (await rows(splits[0], asJson(position))).map(({ record }) => record);
    expect(await from(read[0].position)).toEqual(records.slice(read[0].rows.length));
    expect(await from(read[1].positionAfter(7))).toEqual(records.slice(read[0].rows.length + 7));
    expect(await from(read.at(-1).position)).toEqual([]);
  });

  test('a key that is null, repeats or is missing fails by name, as other mistakes do', async () => {
    const database = await testDatabase(kind);
    await createShop(database, 100);
    const read = async (settings) => (await cut({ ...shopSource(database.url), ...settings }, 1000)).all();
    const child = (query) => ({ children: { parts: { query, match: { product_id: 'id' } } } });
    await database.query(
      "update product set sku = null where id = 77; update product set name = 'product 5' where id = 6",
    );
    await expect(read({ key: 'sku' })).rejects.toThrow('The key sku is null');
    await expect(read({ key: 'name' })).rejects.toThrow(
      'The key name repeats: more than one row of the query has "product 5"',
    );
    const joined = 'select p.* from product p join variant v on v.product_id = p.id';
    await expect(read({ query: joined, children: {} })).rejects.toThrow('The key id repeats');
    await expect(read({ key: 'code' })).rejects.toThrow('source.sql.key: the query has no column code. It has id, sku');
    await expect(read({ changed: 'modified' })).rejects.toThrow('source.sql.changed: the query has no column modified');
    await expect(read(child('select * from nowhere'))).rejects.toThrow(/children.parts.query: .*nowhere/);
    await expect(read({ query: 'select * from product, variant' })).rejects.toThrow(
      /two of its columns|Duplicate column/,
    );
  });

  test('parameters are bound, check misses an index, and the password is nowhere', async () => {
    const database = await testDatabase(kind);
    await createShop(database, 20);
    const name = "x' or 1 = 1 -- \\ $1 ?";
    await database.query('update product set name = ? where id in (4, 5)', [name]);
    const sql = {
      url: '${env.DATABASE_URL}',
      query: "select * from product -- it's ${name}\n where name = ${name} and name = '${name}' and id > ${least}",
      key: 'sku',
      children: { variants: { query: 'select * from variant v order by v.colour desc', match: { product_id: 'id' } } },
    };
    const steps = [{ map: { colours: 'r.variants.map((v) => v.colour)' } }];
    const { file, dir } = project({
      params: { name: '', least: '4' },
      source: { sql },
      steps,
      sinks: { out: { file: { path: 'out' } } },
    });
    const options = { env: { DATABASE_URL: database.url } };
    const report = await run(file, { ...options, args: ['--param', `name=${name}`] });
    expect(published(join(dir, 'out'))).toEqual([{ colours: ['c2', 'c1'] }]);
    const shown = await penstock(['preview', file, '--param', `name=${name}`], options);
    expect(shown.stdout).toContain('"c2"');
    const checked = await penstock(['check', file], options);
    expect(checked.stdout).toContain('The key sku has no index');
    expect(checked.stdout).not.toContain('children.variants');
    const { password } = new URL(database.url);
    expect(password.length).toBeGreaterThan(3);
    expect(textsIn([report, await historiesOf(report.workflowId)]).join()).not.toContain(password);
  });
});
