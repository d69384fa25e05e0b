// A real MySQL, set to start quickly and stay small.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Service } from '../../services/service.ts';

export const MYSQL_PASSWORD = 'tiger-lily-4417';

// A commit is written but not synced, which is enough to outlive SIGKILL.
const SETTINGS = [
  ...['--no-defaults', '--user=root', '--skip-log-bin', '--performance-schema=off', '--loose-mysqlx=off'],
  ...['--innodb-buffer-pool-size=64M', '--innodb-log-buffer-size=4M', '--innodb-redo-log-capacity=32M'],
  ...['--innodb-doublewrite=off', '--innodb-flush-log-at-trx-commit=2', '--innodb-flush-method=nosync'],
  '--innodb-use-native-aio=off',
];

export const mysql: Service<'sql'> = {
  name: 'mysql',
  title: 'MySQL',
  packages: ['mysql-server=9.6.0'],
  ports: { sql: 3306 },
  compose: [],
  // An orderly stop takes seconds.
  stopSignal: 'SIGKILL',
  async launch({ programs, data, ports }) {
    const command = join(programs, 'bin', 'mysqld');
    const tables = join(data, 'tables');
    if (!existsSync(tables)) {
      const [draft, setUp] = [`${tables}.new`, join(data, 'set-up.sql')];
      await rm(draft, { recursive: true, force: true });
      await writeFile(setUp, `alter user root@localhost identified by '${MYSQL_PASSWORD}';\n`);
      const args = [...SETTINGS, '--initialize-insecure', `--datadir=${draft}`, `--init-file=${setUp}`];
      await promisify(execFile)(command, args);
      await rename(draft, tables);
    }
    const listen = ['--bind-address=127.0.0.1', `--port=${ports.sql}`, '--socket='];
    // Nothing may rely on a server being in UTC.
    return { command, args: [...SETTINGS, `--datadir=${tables}`, ...listen, '--default-time-zone=-07:00'] };
  },
  addresses: (ports) => ({ mysql: `mysql://root:${MYSQL_PASSWORD}@127.0.0.1:${ports.sql}/mysql` }),
  async answers(ports) {
    const { createConnection } = await import('mysql2/promise');
    await (await createConnection({ uri: mysql.addresses(ports).mysql, allowPublicKeyRetrieval: true })).end();
    return true;
  },
};
