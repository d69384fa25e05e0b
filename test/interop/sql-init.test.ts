import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { proposeForTable } from '../../api/init/table.ts';
import { folder, penstock, run } from '../support/cli.ts';
import { DATABASES, testDatabase } from '../support/databases.ts';
import { previewOf } from '../support/preview.ts';
import { dropCollection, search, uniqueName } from '../support/solr.ts';

describe.each(DATABASES)('%s', (kind) => {
  /** Names are written in double quotes, and the time's type as TIME6. */
  async function tables(definitions: string) {
    const database = await testDatabase(kind);
    const own = (text) =>
      kind === 'mysql'
        ? text.replaceAll('"', '`').replaceAll('TIME6', 'datetime(6)')
        : text.replaceAll('TIME6', 'timestamptz');
    await database.query(own(definitions));
    const propose = async (table, { url = database.url, key = undefined, query = undefined } = {}) => {
      const proposal = await proposeForTable(url, { name: 'shop', directory: '.', table, key, query });
      return { ...proposal, sql: parse(proposal.text).source.sql };
    };
    return { ...database, query: (text) => database.query(own(text)), propose };
  }

  test('init and run keep Solr in step with a table and its children, with no edit', async () => {
    const name = uniqueName('product');
    onTestFinished(() => dropCollection(name));
    const database = await tables(`
      create table product (id bigint primary key, name text, price decimal(8, 2), created_at TIME6, updated_at TIME6);
      create table variant (id int primary key, product_id bigint, weight float8, "Last Modified" TIME6,
        foreign key (product_id) references product (id));
      insert into product values (1, 'lamp', 20, null, '2026-01-31 08:00:00.123456'), (2, 'desk', 90, null, null);
      insert into variant values (1, 1, 2, '2026-01-31 08:00:00.123456')`);
    const [cwd, { password }] = [folder(), new URL(database.url)];
    const made = await penstock(['init', database.url, '--table', 'product', '--output', `${name}.yaml`], { cwd });
    expect(made.stdout, made.stderr).toMatch(/key +id\n +changed +updated_at\n +children +variant\n/);
    expect(made.stdout + readFileSync(join(cwd, `${name}.yaml`), 'utf8')).not.toContain(password);

    const env = { [/export (\w+)=/.exec(made.stdout)[1]]: password };
    expect(await run(`${name}.yaml`, { cwd, env })).toMatchObject({ read: 2, delivered: 2 });
    await database.query(`update variant set weight = 2.5, "Last Modified" = current_timestamp(6);
      update product set price = 19.99, updated_at = '2026-02-01 08:00:00.123456' where id = 1`);
    expect(await run(`${name}.yaml`, { cwd, env })).toMatchObject({ read: 1, delivered: 1 });
    expect(await search(name, 'id:1')).toMatchObject([
      { price: 19.99, updated_at: expect.stringMatching(/:00\.123Z$/), 'variant.weight': [2.5] },
    ]);
  });

  test('odd names, keys of several columns, and several links from one table give a pipeline that runs', async () => {
    const { propose, url } = await tables(`
      create table "Order's \${x}" ("order" int, "Shop No" varchar(9), link text, parent int, primary key ("Shop No", "order"),
        foreign key ("Shop No", parent) references "Order's \${x}" ("Shop No", "order"));
      create table link (shop varchar(9), a int, b int, "it's at" TIME6,
        constraint one foreign key (shop, a) references "Order's \${x}" ("Shop No", "order"),
        constraint two foreign key (shop, b) references "Order's \${x}" ("Shop No", "order"));
      insert into "Order's \${x}" values (1, 'n', null, null), (2, 'n', null, 1);
      insert into link values ('n', 1, 2, null)`);
    const { text, key, children } = await propose("order's ${x}");
    expect(key).toEqual(['Shop No', 'order']);
    expect(children.toSorted()).toEqual(["Order's ${x}_by_Shop No_parent", 'link_by_shop_a', 'link_by_shop_b']);
    vi.stubEnv('SHOP_PASSWORD', new URL(url).password);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { records } = await previewOf(text);
    expect(records.map((record) => children.toSorted().map((list) => record[list].length))).toEqual([
      [1, 1, 0],
      [0, 0, 1],
    ]);
  });

  test('a query gives a pipeline with its own columns, and is asked for its key', async () => {
    const { propose, url } = await tables(`
      create table product (sku int primary key, price decimal(8, 2), updated_at TIME6);
      insert into product values (1, 20, '2026-01-31 08:00:00.123456')`);
    const query = 'select sku as id, price, updated_at from product order by sku;';
    const { text, sql } = await propose(undefined, { query });
    expect([sql.query, sql.key, sql.changed]).toEqual([query, 'id', undefined]);
    expect(parse(text).sinks.search.solr.fields).toEqual({ price: 'double', updated_at: 'date' });
    vi.stubEnv('SHOP_PASSWORD', new URL(url).password);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await previewOf(text)).records).toMatchObject([{ id: 1, price: 20 }]);
    await expect(propose(undefined, { query: 'select sku from product' })).rejects.toThrow(/--key\. It has sku/);
    await expect(propose('product', { query })).rejects.toThrow('not both');
  });

  test('changed is only a column that should move with every update', async () => {
    const cases = {
      'created_at TIME6, price_updated_at TIME6, deleted_at TIME6, updated_by int, modified boolean': undefined,
      'created_at TIME6, "updatedAt" TIME6': 'updatedAt',
      'changed int, last_update TIME6': 'last_update',
      'changed bigint': 'changed',
      't4_modified_gmt TIME6': 't4_modified_gmt',
      ...(kind === 'mysql' && { 'updated date, seen timestamp null on update current_timestamp': 'seen' }),
    };
    const { propose } = await tables(
      Object.keys(cases)
        .map((columns, at) => `create table t${at} (id int primary key, ${columns})`)
        .join(';'),
    );
    for (const [at, changed] of Object.values(cases).entries()) expect((await propose(`t${at}`)).changed).toBe(changed);
  });

  test('it lists the tables, finds one in another schema, and says what to do without a key', async () => {
    const { propose, url, name } = await tables(`
      create table product (code varchar(9) unique, sku varchar(9) not null unique);
      create table visit (at_ int, who text); create view seen as select * from visit`);
    await expect(propose(undefined)).rejects.toThrow(
      /--table, or give --query\. There are:\n {2}product\n {2}seen\n {2}visit/,
    );
    await expect(propose('prodcut')).rejects.toThrow('Did you mean "product"?');
    await expect(propose('visit')).rejects.toThrow(/visit has no primary key.*--key\. It has at_, who/);
    await expect(propose('seen', { key: ['whom'] })).rejects.toThrow('seen has no column whom');
    expect((await propose('seen', { key: ['at_', 'who'] })).sql.key).toEqual(['at_', 'who']);

    const far =
      kind === 'mysql'
        ? await propose(`${name}.product`, { url: new URL('mysql', url).href })
        : await propose('public.product');
    expect(far.sql).toMatchObject({
      key: 'sku',
      query: `select * from ${kind === 'mysql' ? `\`${name}\`.\`product\`` : 'product'}`,
    });
  });
});

test('postgres: a role that may only read finds keys and links, over schemas and partitions', async () => {
  const database = await testDatabase('postgres');
  const role = database.name;
  await database.query(`create schema "Sales"; set search_path = "Sales";
    create table item (id int, note text, until timestamptz, primary key (id) include (note));
    insert into item values (1, '', 'infinity');
    create table stock (item_id int references item, day int) partition by range (day);
    create table stock_1 partition of stock default;
    create table wage (item_id int references item);
    create role ${role} login password 'p&ss'; grant usage on schema "Sales" to ${role};
    grant select on item, stock, stock_1 to ${role}`);
  onTestFinished(() => database.query(`drop owned by ${role}; drop role ${role}`));
  const { host, pathname } = new URL(database.url);
  const url = `jdbc:postgresql://${host}${pathname}?password=p%26ss&user=${role}`;
  const { text } = await proposeForTable(url, { name: 'item', directory: '.', table: 'Sales.item' });
  expect(parse(text).sinks.search.solr.fields).toBeUndefined();
  expect(parse(text).source.sql).toEqual({
    url: `jdbc:postgresql://${host}${pathname}?user=${role}`,
    password: '${env.ITEM_PASSWORD}',
    query: 'select * from "Sales".item',
    key: 'id',
    children: { stock: { query: 'select * from "Sales".stock', match: { item_id: 'id' } } },
  });
});
