import type { Row } from '../../../core/records.ts';
import type { Reading } from '../../../core/source.ts';
import type { Message } from './batches.ts';

export function rowsOf({ offset, key, value, contentType }: Message, name: string, reading: Reading): Row[] {
  // An empty message gives one row, with a problem.
  const rows = reading.message({ name, contentType }, value ?? Buffer.alloc(0));
  for (const row of rows) {
    row.seq = offset;
    row.messageKey = key;
    if (!value) [row.tombstone, row.problem] = [true, tombstone(key)];
  }
  return rows;
}

function tombstone(key: Buffer | undefined): string {
  const which = key ? `for the key ${JSON.stringify(key.toString('utf8', 0, 200))}` : 'with no key';
  return `the message is a tombstone ${which}, and nothing was deleted. Set "tombstones: skip" to pass these over`;
}
