import { execFile } from 'node:child_process';
import { hash, randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { commandOf, notAsRoot, signalGroup } from './processes.ts';
import type { Service } from './service.ts';

/** The file in the data folder that holds the password of the superuser, `postgres`. */
export const PASSWORD_FILE = 'password';

// A superuser can run programs on this machine, so the role that needs no password is not one.
const ACCESS = 'host all penstock 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n';
const SET_UP = `create role penstock login createdb createrole in role pg_monitor, pg_checkpoint
create database penstock owner penstock
`;

async function create(programs: string, data: string, cluster: string): Promise<void> {
  const run = (name: string, options: string[], input = ''): Promise<unknown> => {
    const { command, args } = notAsRoot(join(programs, 'bin', name), options);
    const running = promisify(execFile)(command, args, { cwd: data });
    running.child.stdin?.on('error', () => {}).end(input);
    return running;
  };
  const draft = `${cluster}.new`;
  const password = join(data, PASSWORD_FILE);
  await rm(draft, { recursive: true, force: true });
  await writeFile(password, randomUUID(), { mode: 0o600 });
  await run('initdb', [
    ...['--pgdata', draft, '--username=postgres', '--pwfile', password, '--no-sync'],
    ...['--encoding=UTF8', '--locale=C', '--locale-provider=builtin', '--builtin-locale=C.UTF-8'],
  ]);
  await run('postgres', ['--single', '-D', draft, '-c', 'exit_on_error=on', 'postgres'], SET_UP);
  await writeFile(join(draft, 'pg_hba.conf'), ACCESS);
  await rename(draft, cluster);
}

/** What the server's processes call themselves. */
const nameOf = (data: string): string => `penstock-${hash('sha256', data).slice(0, 16)}`;

/** Each backend leads a process group. A busy one outlives a killed server, and keeps the next from starting. */
export async function killBackends(data: string): Promise<void> {
  const title = `postgres: ${nameOf(data)}:`;
  let pids = existsSync('/proc/self') ? readdirSync('/proc').map(Number).filter(Boolean) : [];
  for (; pids.length > 0; await sleep(20)) {
    pids = pids.filter((pid) => commandOf(pid).startsWith(title));
    for (const pid of pids) signalGroup(pid, 'SIGKILL');
  }
}

export const postgres: Service<'sql'> = {
  name: 'postgres',
  title: 'PostgreSQL',
  packages: ['postgresql=18.6'],
  ports: { sql: 5432 },
  compose: ['database'],
  // On SIGTERM it waits for its clients to leave.
  stopSignal: 'SIGINT',
  async launch({ programs, data, ports }) {
    const cluster = join(data, 'cluster');
    if (!existsSync(cluster)) await create(programs, data, cluster);
    await killBackends(data);
    // The id in it may be another process's by now. Shared memory still keeps a second server out.
    await rm(join(cluster, 'postmaster.pid'), { force: true });
    return notAsRoot(join(programs, 'bin', 'postgres'), [
      ...['-D', cluster, '-h', '127.0.0.1', '-p', `${ports.sql}`, '--unix_socket_directories='],
      // With `mmap` a killed server leaves nothing in /dev/shm.
      ...[`--cluster_name=${nameOf(data)}`, '--dynamic_shared_memory_type=mmap'],
    ]);
  },
  addresses: (ports) => ({ postgres: `postgres://penstock@127.0.0.1:${ports.sql}/penstock` }),
  async answers(ports) {
    const { Client } = await import('pg');
    const login = { user: 'penstock', database: 'postgres', ssl: false, connectionTimeoutMillis: 5000 };
    const client = new Client({ host: '127.0.0.1', port: ports.sql, ...login }).on('error', () => {});
    await client.connect();
    await client.end();
    return true;
  },
};
