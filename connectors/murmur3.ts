import { avalanche } from './avalanche.ts';

function scramble(block: number): number {
  const k = Math.imul(block, 0xcc9e2d51);
  return Math.imul((k << 15) | (k >>> 17), 0x1b873593);
}

/** MurmurHash3, x86, 32 bits, seed 0, of the text's UTF-8. */
export function murmur3(text: string): number {
  const bytes = /^[\0-\x7f]*$/.test(text) ? text : Buffer.from(text).toString('latin1');
  let h = 0;
  let block = 0;
  for (let i = 0; i < bytes.length; i++) {
    block |= bytes.charCodeAt(i) << ((i & 3) * 8);
    if ((i & 3) < 3) continue;
    h ^= scramble(block);
    h = (Math.imul((h << 13) | (h >>> 19), 5) + 0xe6546b64) | 0;
    block = 0;
  }
  return avalanche(h ^ scramble(block) ^ bytes.length);
}
