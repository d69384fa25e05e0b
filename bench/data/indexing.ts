import { FIRST_SKU } from '../../examples/movies/generate.ts';
import { product } from '../../examples/shop/generate.ts';
import { pieces, writeWhole } from '../../examples/text-file.ts';
import { requestBodies } from './bodies.ts';
import { cached, type Size } from './cache.ts';

/** A new price for each product of the catalogue. */
const priceAt = (index: number) => ({
  id: String(FIRST_SKU + index),
  price: (199 + (index % 3000)) / 100,
  onSale: index % 7 === 0,
});

export const prices = (size: Size): Promise<string> => jsonLines('prices.jsonl', size, priceAt);

export function priceBodies(size: Size, perRequest: number): Promise<string> {
  return requestBodies('prices', size, perRequest, (index) => {
    const { id, price, onSale } = priceAt(index);
    return { id, price: { set: price }, onSale: { set: onSale } };
  });
}

function familyAt(index: number) {
  const { id, name, plot, studio, minutes, variants } = product(index + 1);
  const children = variants.map(({ sku, format, price, stock }) => ({ upc: sku, format, price, stock }));
  return { id: String(id), name, plot, studio, minutes, variants: children };
}

/** The shop's products, each with its variants. */
export const families = (size: Size): Promise<string> => jsonLines('families.jsonl', size, familyAt);

export function familyBodies(size: Size, perRequest: number): Promise<string> {
  return requestBodies('families', size, perRequest, (index) => {
    const family = familyAt(index);
    return { ...family, variants: family.variants.map((one) => ({ id: `${family.id}/variants/${one.upc}`, ...one })) };
  });
}

/** The parents and their children. */
export function membersOf(count: number): number {
  return Array.from({ length: count }, (_, index) => familyAt(index).variants.length).reduce(
    (sum, one) => sum + one,
    count,
  );
}

function jsonLines(name: string, size: Size, recordAt: (index: number) => object): Promise<string> {
  const line = (index: number): string => `${JSON.stringify(recordAt(index))}\n`;
  return cached(name, size, (path) => writeWhole(path, pieces('', size.count, line)));
}
