import { FIRST_SKU, product, writeCatalogue } from '../../examples/movies/generate.ts';
import { jsonArray, writeWhole } from '../../examples/text-file.ts';
import { type Engine, requestBodies } from './bodies.ts';
import { cached, type Shape, type Size } from './cache.ts';
import { foreignText } from './foreign-text.ts';

type Product = Record<string, unknown>;

export const isChanged = (index: number): boolean => index % 100 === 7;
export const isRemoved = (index: number): boolean => index % 200 === 3;

export function catalogue(size: Size): Promise<string> {
  return zipped('catalogue.zip', size, (same) => same);
}

/** The next day's: 1% of the prices are new, and 0.5% of the products are gone. */
export function changedCatalogue(size: Size): Promise<string> {
  return zipped('changed.zip', size, (record, index) => {
    if (isRemoved(index)) return undefined;
    return isChanged(index) ? { ...record, salePrice: 1.25 } : record;
  });
}

/** The same products as one array in one file. */
export function productArray(size: Size): Promise<string> {
  const element = (index: number): Product => productAt(index, size.shape);
  return cached('products.json', size, (path) => writeWhole(path, jsonArray(size.count, element, indentOf(size))));
}

export function catalogueBodies(size: Size, perRequest: number, wide: boolean, engine?: Engine): Promise<string> {
  const documentAt = (index: number): Product => documentOf(productAt(index, size.shape), wide);
  return requestBodies(wide ? 'wide' : 'narrow', size, perRequest, documentAt, engine);
}

function documentOf(record: Product, wide: boolean): Product {
  const narrow = { id: String(record.sku), sku: record.sku, name: record.name };
  if (!wide) return narrow;
  return {
    ...narrow,
    upc: record.upc,
    price: record.salePrice,
    onSale: record.onSale,
    category: (record.categoryPath as Product[]).map((category) => category.name),
    genre: record.genre,
    format: record.format,
    rating: record.mpaaRating,
    studio: record.studio,
    minutes: record.lengthInMinutes,
    released: `${record.releaseDate}T00:00:00.000Z`,
    plot: record.plot,
  };
}

function zipped(name: string, size: Size, change: (record: Product, index: number) => unknown): Promise<string> {
  return cached(name, size, (path) =>
    writeCatalogue(path, size.count, {
      perFile: size.shape === 'other' ? 17_000 : 5000,
      indent: indentOf(size),
      edit: (record, index) => change(shaped(record, index, size.shape), index),
    }),
  );
}

function indentOf({ shape }: Size): number {
  return shape === 'other' ? 2 : 0;
}

function productAt(index: number, shape: Shape): Product {
  return shaped(product(FIRST_SKU + index), index, shape);
}

/** The other shape: keys that start at another place in each record, no nulls in two of three, and non-ASCII text. */
function shaped(record: Product, index: number, shape: Shape): Product {
  if (shape === 'usual') return record;
  record.name = `${foreignText(index)}: ${record.name}`;
  record.plot = `${record.plot}\n${foreignText(index + 1)}`;
  record.longDescription = `${foreignText(index + 2)}. `.repeat(index % 40);
  const entries = Object.entries(record).filter(([, value]) => value !== null || index % 3 === 0);
  const cut = (index * 37) % entries.length;
  return Object.fromEntries([...entries.slice(cut), ...entries.slice(0, cut)].reverse());
}
