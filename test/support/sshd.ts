// OpenSSH's real server on loopback, with keys and a home of its own. It serves the user who runs the tests.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from './ports.ts';

export function keygen(path, type = 'ed25519', passphrase = '') {
  execFileSync('ssh-keygen', ['-q', '-t', type, '-N', passphrase, '-C', '', '-f', path]);
  return readFileSync(`${path}.pub`, 'utf8').trim();
}

export async function startSshd() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'penstock-sshd-')));
  const [port, home, files] = [await freePort(), join(root, 'home'), join(root, 'files')];
  for (const folder of [join(home, '.ssh'), files]) mkdirSync(folder, { recursive: true });
  const hostKeys = { ed25519: keygen(join(root, 'ed25519')), ecdsa: keygen(join(root, 'ecdsa'), 'ecdsa') };
  const [privateKey, authorizedKeys] = [join(home, '.ssh/id_ed25519'), join(root, 'authorized_keys')];
  writeFileSync(authorizedKeys, `${keygen(privateKey)}\n`);
  writeFileSync(join(home, '.ssh/known_hosts'), `[127.0.0.1]:${port} ${hostKeys.ed25519}\n`);
  const options = [
    ...[`ListenAddress 127.0.0.1:${port}`, 'PidFile none', 'StrictModes no', 'AuthenticationMethods publickey'],
    ...[`HostKey ${root}/ed25519`, `HostKey ${root}/ecdsa`, `AuthorizedKeysFile ${authorizedKeys}`],
    ...['Subsystem sftp internal-sftp', `ForceCommand internal-sftp -d ${files}`, 'DisableForwarding yes'],
  ];
  writeFileSync(join(root, 'config'), options.join('\n'));
  // Under root it wants this folder, which its package leaves to the system's start.
  if (userInfo().uid === 0) mkdirSync('/run/sshd', { recursive: true });
  const child = spawn('/usr/sbin/sshd', ['-D', '-e', '-f', join(root, 'config')]);
  const output = { log: '' };
  child.stderr.on('data', (chunk) => {
    output.log += chunk;
  });
  while (!output.log.includes('Server listening') && child.exitCode === null) await sleep(50);
  if (child.exitCode !== null) throw new Error(`sshd ended: ${output.log}`);
  return {
    ...{ port, files, hostKeys, privateKey, authorizedKeys, output },
    /** Of `files`, which is also where `/~` leads. */
    url: `sftp://${userInfo().username}@127.0.0.1:${port}${files}`,
    /** With it, a client knows the server and has a key for it, and sees nothing of the real user's. */
    env: { HOME: home, SSH_AUTH_SOCK: '' },
    async close() {
      child.kill();
      await once(child, 'exit');
      rmSync(root, { recursive: true, force: true });
    },
  };
}
