import type { Addresses } from '../workload.ts';
import type { Size } from './cache.ts';
import { cachedDatabase } from './database.ts';
import { foreignText } from './foreign-text.ts';

const NOTES = [
  'Leave it with a neighbour',
  'Gift wrap, and no receipt',
  'Ring twice at the "side" door\nor call first',
];

// `a`, `b` and `c` are seeded draws.
const ORDERS = `
  create table orders as
  select
    id,
    md5(id::text)::uuid as reference,
    (a % 500000)::integer as customer_id,
    'customer' || a % 500000 || '@example.com' as email,
    (array['placed', 'paid', 'shipped', 'delivered', 'delivered', 'returned'])[1 + b % 6] as status,
    (array['IE', 'GB', 'DE', 'FR', 'US', 'US', 'JP'])[1 + a % 7] as country,
    (1 + c % 9)::smallint as items,
    (b % 90000 / 100.0)::numeric(10, 2) as total,
    c % 20000 / 1000::float8 as weight,
    b % 11 = 0 as gift,
    timestamptz '2024-01-01 00:00Z' + (id * 6000 + c % 6000) * interval '1 millisecond' as placed_at,
    case when b % 6 > 1 then date '2024-01-02' + (id / 14400 + a % 5)::integer end as shipped_on,
    (array['web', 'coupon', 'express'])[1 : 1 + c % 3] as tags,
    jsonb_build_object('carrier', (array['post', 'courier'])[1 + a % 2], 'zone', b % 8) as delivery,
    ($2::text[])[1 + c % 10] as note
  from (
    select id, abs(hashint8extended(id, 1)) as a, abs(hashint8extended(id, 2)) as b, abs(hashint8extended(id, 3)) as c
    from generate_series(1, $1::bigint) as id
    offset 0
  ) as draws`;

/** A database with one table, `orders`. Of the usual shape three in ten have a note, and of the other all do. */
export function orders(size: Size, { postgres = '' }: Addresses): Promise<string> {
  const notes = size.shape === 'usual' ? NOTES : Array.from({ length: 10 }, (_, at) => foreignText(at));
  return cachedDatabase(postgres, 'orders', size, async (database) => {
    await database.query(ORDERS, [size.count, notes]);
    await database.query('alter table orders add primary key (id)');
  });
}
