import { murmur3 } from '../../../murmur3.ts';

/** Where Solr's compositeId router puts an id on the ring: `doc`, `tenant!doc`, `tenant/4!doc` or `app!user!doc`. */
export function compositeHash(id: string): number {
  if (!id.includes('!')) return murmur3(id);
  const [first = '', second = '', ...rest] = id.split('!');
  // Solr reads `a!!` as `a!`.
  const third = rest.length === 0 || id === `${first}!!` ? undefined : rest.join('!');
  const [top, topBits] = prefix(first, third === undefined ? 16 : 8);
  const topMask = mask(topBits);
  if (third === undefined) return (top & topMask) | (murmur3(second) & ~topMask);
  const [middle, middleBits] = prefix(second, 8);
  const bothMask = mask(topBits + middleBits);
  return (top & topMask) | (middle & (bothMask ^ topMask)) | (murmur3(third) & ~(bothMask | topMask));
}

function prefix(part: string, usualBits: number): [hash: number, bits: number] {
  const slash = part.indexOf('/');
  if (slash <= 0) return [murmur3(part), usualBits];
  const bits = part.slice(slash + 1);
  return [murmur3(part.slice(0, slash)), /^\d*$/.test(bits) ? Math.min(Number(bits), 32) : -1];
}

function mask(bits: number): number {
  return bits === 0 ? 0 : -1 << (32 - bits);
}
