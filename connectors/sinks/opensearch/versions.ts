// A sequence number rises only within one shard of one index, so each of those is a series of its own.
import { hash } from 'node:crypto';
import { latestIn, SERIES_BITS } from '../search/versions.ts';
import type { Index } from './indexes.ts';

export function versionOf({ settings }: Index, shard: number, sequence: number): bigint {
  const series = BigInt(`0x1${hash('sha256', `${settings['index.uuid']} ${shard}`).slice(0, 15)}`);
  return (series << SERIES_BITS) + BigInt(sequence);
}

/** The shard's lowest sequence number that is later than `latest`. */
export function firstAfter(index: Index, shard: number, latest: string): number {
  const first = versionOf(index, shard, 0);
  const last = latestIn(latest, first);
  return last === undefined ? 0 : Number(last - first) + 1;
}
