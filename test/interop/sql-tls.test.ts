import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder } from '../support/cli.ts';
import { DATABASES, ownServer } from '../support/databases.ts';
import { recordsOf } from '../support/sql.ts';

/** An authority, and certificates that it signs. */
function authority() {
  const dir = folder();
  function issue(name, ...more) {
    const [key, cert] = [join(dir, `${name}.key`), join(dir, `${name}.pem`)];
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name}`.split(' ');
    execFileSync('openssl', [...request, '-keyout', key, '-out', cert, ...more], { stdio: 'ignore' });
    return { key, cert };
  }
  const root = issue('authority');
  const signed = ['-CA', root.cert, '-CAkey', root.key, '-addext', 'basicConstraints=CA:FALSE'];
  return { ca: root.cert, sign: (name, host) => issue(name, ...signed, '-addext', `subjectAltName=${host}`) };
}

/** `insist` makes it refuse clients that have no TLS, and adds a user who must have a certificate. */
const SERVERS = {
  postgres: {
    async serve(server, ca, files) {
      if (files) {
        const [{ data_directory }] = await server.query('show data_directory');
        const { uid, gid } = statSync(data_directory);
        chownSync(files.key, uid, gid);
        chmodSync(files.key, 0o600);
        for (const [name, path] of Object.entries({ ca, ...files }))
          await server.query(`alter system set ssl_${name}_file = '${path}'`);
      }
      await server.query(`alter system set ssl = ${Boolean(files)}`);
      const loaded = () => server.query('select pg_conf_load_time()::text');
      const before = await loaded();
      await server.query('select pg_reload_conf()');
      await expect.poll(loaded).not.toEqual(before);
    },
    async insist(server) {
      await server.query(`create role reader login;
        do $$ begin execute format('copy (values (%L), (%L)) to %L', 'hostssl all reader all cert',
          'hostssl all postgres all scram-sha-256', current_setting('hba_file')); end $$;
        select pg_reload_conf()`);
    },
  },
  mysql: {
    async serve(server, ca, files) {
      const paths = files ? [ca, files.cert, files.key] : ['', '', ''];
      await server.query('set global ssl_ca = ?, global ssl_cert = ?, global ssl_key = ?', paths);
      await server.query('alter instance reload tls no rollback on error');
    },
    async insist(server) {
      await server.query(`create user reader require x509; grant select on ${server.name}.* to reader;
        set global require_secure_transport = on`);
    },
  },
};

test.each(DATABASES)('%s: TLS is used if offered, and checked if the pipeline says how', async (kind) => {
  const server = await ownServer(kind);
  const { serve, insist } = SERVERS[kind];
  const [{ ca, sign }, other] = [authority(), authority()];
  const read = (options = '', settings = {}) =>
    recordsOf({ url: server.url + options, query: 'select 1 as id', ...settings }).then(
      () => 'read',
      ({ kind, message }) => `${kind}: ${message}`,
    );

  await serve(server, ca, undefined);
  expect(await read()).toBe('read');
  expect(await read('?sslmode=require')).toMatch(/^permanent: .*does not support/);
  expect(await read('', { tls: { ca } })).toMatch(/^permanent: .*does not support/);

  await serve(server, ca, sign('misnamed', 'DNS:localhost'));
  expect(await read('', { tls: { ca } })).toMatch(/^permanent: .*127\.0\.0\.1 is not in the cert's list/);
  expect(await read('?sslmode=verify-ca', { tls: { ca } })).toBe('read');

  await serve(server, ca, sign('server', 'IP:127.0.0.1'));
  await insist(server);
  await expect.poll(() => read('?sslmode=disable')).toMatch(/^permanent: .*(no encryption|insecure transport)/);
  expect(await read()).toBe('read');
  expect(await read('', { tls: { ca } })).toBe('read');
  expect(await read(`?sslmode=verify-full&sslrootcert=${ca}`)).toBe('read');
  expect(await read('?sslmode=require')).toBe('read');
  expect(await read('?sslmode=verify-full')).toMatch(/^permanent: .*certificate.*tls\.ca/);
  expect(await read('', { tls: { ca: other.ca } })).toMatch(/^permanent: .*certificate.*tls\.ca/);

  const url = Object.assign(new URL(server.url), { username: 'reader', password: '' }).href;
  expect(await read('', { url, tls: { ca, ...sign('reader', 'DNS:reader') } })).toBe('read');
  expect(await read('', { url, tls: { ca } })).toMatch(/^permanent: .*(client certificate|Access denied)/);
  expect(await read('', { url, tls: { ca, ...other.sign('reader', 'DNS:reader') } })).toMatch(/^permanent: /);
});
