// Not information_schema, which shows a table's keys only to a role that may write to it.
import type { CatalogQueries, Table } from '../catalog.ts';
import { bound, type Statement, sql } from '../statement.ts';

const oidOf = (table: Table): Statement => sql`${bound(table.sql)}::regclass`;

export const catalog: CatalogQueries = {
  tables: sql`select nspname, relname, c.oid::regclass, pg_table_is_visible(c.oid)::int
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind in ('r', 'p', 'v', 'm', 'f') and nspname !~ '^(pg_|information_schema$)'
      and has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
    order by 1, 2`,

  columns: (table) => sql`select attname, (not attnotnull)::int, case
      when type in ('float4'::regtype, 'float8'::regtype) or (type = 'numeric'::regtype and modifier < 0) then 17
      when type = 'numeric'::regtype then (modifier - 4) & 1023
      when type in ('timestamp'::regtype, 'timestamptz'::regtype) then coalesce(nullif(modifier, -1), 6)
      else 0 end, 0
    from pg_attribute join pg_type t on t.oid = atttypid,
      lateral (select coalesce(nullif(typbasetype, 0), t.oid) as type, greatest(typtypmod, atttypmod) as modifier) base
    where attrelid = ${oidOf(table)} and attnum > 0`,

  uniqueKeys: (table) => sql`select indexrelid, attname
    from pg_index cross join unnest(indkey) with ordinality as k (number, place)
      left join pg_attribute on attrelid = indrelid and attnum = number
    where indrelid = ${oidOf(table)} and indisunique and indisvalid and indpred is null and place <= indnkeyatts
    order by indisprimary desc, indexrelid, place`,

  // Each partition has a copy of its table's foreign keys.
  references: (table) => sql`select nspname, relname, conname, child.attname, parent.attname
    from pg_constraint cross join unnest(conkey, confkey) with ordinality as k (own, other, place)
      join pg_class c on c.oid = conrelid join pg_namespace n on n.oid = relnamespace
      join pg_attribute child on child.attrelid = conrelid and child.attnum = own
      join pg_attribute parent on parent.attrelid = confrelid and parent.attnum = other
    where contype = 'f' and confrelid = ${oidOf(table)} and conparentid = 0
    order by 1, 2, 3, place`,
};
