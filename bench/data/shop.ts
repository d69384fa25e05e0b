import { CATEGORIES, createShop, type Product, product } from '../../examples/shop/generate.ts';
import type { Addresses } from '../workload.ts';
import { requestBodies } from './bodies.ts';
import type { Shape, Size } from './cache.ts';
import { cachedDatabase } from './database.ts';
import { foreignText } from './foreign-text.ts';

export function shop(size: Size, { postgres = '' }: Addresses): Promise<string> {
  return cachedDatabase(postgres, 'shop', size, (database) =>
    createShop(database, size.count, (id) => shaped(id, size.shape)),
  );
}

export function shopBodies(size: Size, perRequest: number): Promise<string> {
  return requestBodies('shop', size, perRequest, (index) => documentOf(shaped(index + 1, size.shape)));
}

function documentOf({ id, released, on_sale, updated_at, categories, variants, ...own }: Product): object {
  return {
    ...own,
    id: String(id),
    rating: own.rating ?? undefined,
    released: `${released}T00:00:00Z`,
    onSale: on_sale,
    category: categories.map(({ category_id }) => CATEGORIES[category_id]),
    skus: variants.map(({ sku }) => sku),
    formats: variants.map(({ format }) => format),
    price: Math.min(...variants.map(({ price }) => price)),
    stock: variants.reduce((sum, { stock }) => sum + stock, 0),
  };
}

function shaped(id: number, shape: Shape): Product {
  const usual = product(id);
  if (shape === 'usual') return usual;
  return { ...usual, name: `${foreignText(id)}: ${usual.name}`, plot: `${usual.plot}\n${foreignText(id + 1)}` };
}
