// A shop that sells films. A product's variants are its formats.
import { readFile } from 'node:fs/promises';
import type { Client } from 'pg';
import { plot, studio, title } from '../movies/words.ts';
import { Random } from '../random.ts';

const SEED = 1;
const BATCH = 2000;
const FORMATS = ['Blu-ray', 'DVD', 'Download', 'Steelbook', 'Ultra HD'];

/** A category's id is its place here. */
export const CATEGORIES =
  'Action Adventure Animation Comedy Crime Documentary Drama Family Fantasy Horror Romance Western'.split(' ');

export interface Product {
  id: number;
  name: string;
  plot: string;
  studio: string;
  rating: string | null;
  minutes: number;
  released: string;
  on_sale: boolean;
  updated_at: string;
  variants: { product_id: number; format: string; sku: string; price: number; stock: number; updated_at: string }[];
  categories: { product_id: number; category_id: number }[];
}

/** Its variants are in the order of their skus, and its categories in that of their ids. */
export function product(id: number): Product {
  const random = new Random(SEED, id);
  const updated_at = `${random.moment(2020, 2025)}Z`;
  const variants = FORMATS.filter((format) => format === 'DVD' || random.chance(0.5)).map((format, at) => ({
    product_id: id,
    format,
    sku: `F${id}-${at + 1}`,
    price: (random.integer(4, 39) * 100 + 99) / 100,
    stock: random.chance(0.2) ? 0 : random.integer(1, 200),
    updated_at,
  }));
  const main = random.integer(0, CATEGORIES.length - 1);
  const categories = [...CATEGORIES.keys()].filter((other) => other === main || random.chance(0.1));
  return {
    id,
    name: title(random),
    plot: plot(random),
    studio: studio(random),
    rating: random.pick(['G', 'PG', 'PG-13', 'R', null]),
    minutes: random.integer(70, 180),
    released: random.moment(1960, 2019).slice(0, 10),
    on_sale: random.chance(0.15),
    updated_at,
    variants,
    categories: categories.map((category_id) => ({ product_id: id, category_id })),
  };
}

/** Replaces the tables of `tables.sql`, and fills them with the products from 1 to `count`. */
export async function createShop(database: Client, count: number, productOf = product): Promise<void> {
  const insert = (table: string, rows: object[]): Promise<unknown> =>
    database.query(`insert into ${table} select * from json_populate_recordset(null::${table}, $1)`, [
      JSON.stringify(rows),
    ]);
  await database.query(await readFile(new URL('./tables.sql', import.meta.url), 'utf8'));
  await insert(
    'category',
    CATEGORIES.map((name, id) => ({ id, name })),
  );
  for (let done = 0; done < count; done += BATCH) {
    const products = Array.from({ length: Math.min(BATCH, count - done) }, (_, at) => productOf(done + at + 1));
    const rows = {
      product: products.map(({ variants, categories, ...own }) => own),
      variant: products.flatMap(({ variants }) => variants),
      product_category: products.flatMap(({ categories }) => categories),
    };
    for (const [table, batch] of Object.entries(rows)) await insert(table, batch);
  }
  await database.query('analyze product, variant, category, product_category');
}
