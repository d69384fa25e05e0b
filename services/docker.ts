import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Fault, messageOf } from '../core/faults.ts';
import { inPackage } from '../engine/installation.ts';
import type { Service } from './service.ts';

const run = promisify(execFile);

export function dockerAnswers(): Promise<boolean> {
  return Promise.all([run('docker', ['info']), run('docker', ['compose', 'version'])]).then(
    () => true,
    () => false,
  );
}

/** Runs `docker compose` on a service's containers. The file reads each port from `PENSTOCK_<SERVICE>_<PORT>_PORT`. */
export async function compose(service: Service, ports: Record<string, number>, verb: string[]): Promise<void> {
  const env = { ...process.env };
  for (const [name, port] of Object.entries(ports))
    env[`PENSTOCK_${service.name}_${name}_PORT`.toUpperCase()] = `${port}`;
  try {
    await run('docker', ['compose', '--file', inPackage('docker-compose.yml'), ...verb, ...service.compose], { env });
  } catch (error) {
    throw new Fault('permanent', `Docker could not run ${service.title}: ${messageOf(error)}`);
  }
}
