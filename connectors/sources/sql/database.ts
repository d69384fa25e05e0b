import { type AddressSettings, addressOf, databaseOf, parseUrl } from './address.ts';
import type { Driver, Session } from './driver.ts';

/** A database that connects only for as long as it is used. */
export interface Database {
  driver: Driver;
  /** Its name. */
  name: string;
  /** Says which database this is, and as whom it is read. It holds no password. */
  identity(): Promise<string>;
  withSession<T>(signal: AbortSignal, work: (session: Session) => Promise<T>): Promise<T>;
}

export async function openDatabase(settings: AddressSettings, directory: string): Promise<Database> {
  const url = parseUrl(settings.url);
  const driver =
    databaseOf(url) === 'postgres'
      ? (await import('./postgres/driver.ts')).postgres
      : (await import('./mysql/driver.ts')).mysql;
  return {
    driver,
    name: url.pathname.slice(1) || 'query',
    async identity() {
      const { shown, username } = await addressOf(settings, directory);
      return JSON.stringify([shown, username]);
    },
    async withSession(signal, work) {
      const session = await driver.connect(await addressOf(settings, directory), signal);
      try {
        return await work(session);
      } finally {
        session.close();
      }
    },
  };
}
