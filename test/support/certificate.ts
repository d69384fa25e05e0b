import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './http-scope.ts';

/** A self-signed certificate for 127.0.0.1 and localhost. `ca` is the path of its file. */
export function certificate(folder = temporaryFolder()) {
  const [key, ca] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const request =
    'req -x509 -newkey ed25519 -nodes -subj /CN=server -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=CA:FALSE';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', ca], { stdio: 'ignore' });
  return { ca, key: readFileSync(key), cert: readFileSync(ca) };
}
