// The sql source and its drivers, in this process.
import { onTestFinished } from 'vitest';
import { addressOf } from '../../connectors/sources/sql/address.ts';
import { mysql } from '../../connectors/sources/sql/mysql/driver.ts';
import { postgres } from '../../connectors/sources/sql/postgres/driver.ts';
import { previewOf } from './preview.ts';

export const DRIVERS = { postgres, mysql };

export async function sessionOf(settings, signal = new AbortController().signal) {
  const address = await addressOf(settings, '/');
  const session = await DRIVERS[address.database].connect(address, signal);
  onTestFinished(() => session.close());
  return session;
}

export async function recordsOf(sql) {
  return (await previewOf({ source: { sql } })).records;
}
