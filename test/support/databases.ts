// Real PostgreSQL and MySQL servers, and a plain client as a witness.
import { randomUUID } from 'node:crypto';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createConnection } from 'mysql2/promise';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { home } from '../../engine/home.ts';
import { killBackends, PASSWORD_FILE, postgres } from '../../services/postgres.ts';
import { commandOf } from '../../services/processes.ts';
import { dataFolder, start, stop } from '../../services/supervisor.ts';
import { mysql } from './mysql-server.ts';
import { freePort } from './ports.ts';

export const DATABASES = ['postgres', 'mysql'] as const;
type Kind = (typeof DATABASES)[number];

const SERVICES = { postgres, mysql };

const CLIENTS = {
  async postgres(url: string) {
    const client = new pg.Client(url).on('error', () => {});
    await client.connect();
    async function query(text: string, values = []) {
      let nth = 0;
      const result = await client.query(values.length > 0 ? text.replaceAll('?', () => `$${++nth}`) : text, values);
      return [result].flat().at(-1).rows;
    }
    return { query, end: () => client.end() };
  },
  async mysql(uri: string) {
    const options = { multipleStatements: true, timezone: 'Z', supportBigNumbers: true, allowPublicKeyRetrieval: true };
    const client = await createConnection({ uri, ...options });
    client.on('error', () => {});
    await client.query("set time_zone = '+00:00'");
    async function query(text: string, values = []) {
      const [result, fields] = await client.query(text, values);
      const last = fields && !fields[0]?.name ? result.at(-1) : result;
      return Array.isArray(last) ? last : [];
    }
    return { query, end: () => client.end().catch(() => {}) };
  },
};

/** The superuser's URL, with its password. */
async function superuser(kind: Kind, root: string, { addresses }): Promise<URL> {
  const url = new URL(addresses[kind]);
  if (kind === 'mysql') return url;
  const password = await readFile(join(dataFolder(postgres, root), PASSWORD_FILE), 'utf8');
  return Object.assign(url, { username: 'postgres', password });
}

async function once(kind: Kind, url: URL, text: string, values?: unknown[]) {
  const client = await CLIENTS[kind](url.href);
  return client.query(text, values).finally(client.end);
}

async function newDatabase(kind: Kind, server: URL) {
  const name = `test_${randomUUID().slice(0, 8)}`;
  await once(kind, server, `create database ${name}`);
  const url = new URL(name, server);
  return {
    name,
    url: url.href,
    /** On a new connection. Gives the rows of the last statement. */
    query: (text: string, values?: unknown[]) => once(kind, url, text, values),
    /** A connection that lasts until the test ends, or the server does. */
    async connect() {
      const client = await CLIENTS[kind](url.href);
      onTestFinished(client.end);
      return client;
    },
  };
}

/** An empty database on the server that all tests share. */
export async function testDatabase(kind: Kind) {
  const server = await superuser(kind, home(), await start(SERVICES[kind]));
  const database = await newDatabase(kind, server);
  onTestFinished(async () => {
    if (kind === 'postgres') return void (await once(kind, server, `drop database ${database.name} with (force)`));
    const left = await once(kind, server, 'select id from information_schema.processlist where db = ?', [
      database.name,
    ]);
    for (const { id } of left) await once(kind, server, `kill ${id}`).catch(() => {});
    await once(kind, server, `drop database ${database.name}`);
  });
  return database;
}

/** An empty database on a server of the test's own, which keeps its address when it is started again. */
export async function ownServer(kind: Kind) {
  const root = await mkdtemp(join(tmpdir(), `penstock-${kind}-`));
  const service = { ...SERVICES[kind], ports: { sql: await freePort() } };
  onTestFinished(async () => {
    await stop(service, { root });
    await rm(root, { recursive: true, force: true });
  });
  let running = await start(service, { root });
  return {
    ...(await newDatabase(kind, await superuser(kind, root, running))),
    async kill() {
      process.kill(running.pid, 'SIGKILL');
      await expect.poll(() => commandOf(running.pid), { timeout: 30_000 }).toBe('');
      await killBackends(dataFolder(service, root));
    },
    async start() {
      running = await start(service, { root });
    },
  };
}
