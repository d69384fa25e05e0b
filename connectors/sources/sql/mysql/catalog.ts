import type { CatalogQueries, Table } from '../catalog.ts';
import { bound, type Statement, sql } from '../statement.ts';

const quoted = (column: string): string => `concat('\`', replace(${column}, '\`', '\`\`'), '\`')`;

const isOf = ({ schema, name }: Table, prefix = ''): Statement =>
  sql`${prefix}table_schema = ${bound(schema)} and ${prefix}table_name = ${bound(name)}`;

export const catalog: CatalogQueries = {
  tables: sql`select table_schema, table_name,
      concat_ws('.', if(table_schema <=> database(), null, ${quoted('table_schema')}), ${quoted('table_name')}),
      table_schema <=> database()
    from information_schema.tables
    where table_schema not in ('information_schema', 'mysql', 'performance_schema', 'sys')
    order by 1, 2`,

  columns: (table) => sql`select column_name, is_nullable = 'YES',
      if(data_type in ('float', 'double'), 17, coalesce(numeric_scale, datetime_precision, 0)),
      lower(extra) like '%on update%'
    from information_schema.columns where ${isOf(table)}`,

  uniqueKeys: (table) => sql`select index_name, column_name from information_schema.statistics
    where ${isOf(table)} and non_unique = 0
    order by index_name <> 'PRIMARY', index_name, seq_in_index`,

  references: (table) => sql`select table_schema, table_name, constraint_name, column_name, referenced_column_name
    from information_schema.key_column_usage where ${isOf(table, 'referenced_')}
    order by 1, 2, 3, ordinal_position`,
};
