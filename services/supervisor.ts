import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '../core/faults.ts';
import { home, type LocalService, localService, serviceFile } from '../engine/home.ts';
import { canInstall, install } from './conda.ts';
import { compose, dockerAnswers } from './docker.ts';
import { lock } from './lock.ts';
import { formerPorts, freePorts } from './ports.ts';
import { commandOf, signalGroup } from './processes.ts';
import type { Service } from './service.ts';

const START_MS = 180_000;
const STOP_MS = 30_000;

export interface Place {
  /** In place of `PENSTOCK_HOME`. */
  root?: string;
  say?: (line: string) => void;
}

/** Starts a service unless it runs already, and resolves once it answers. It outlives this process. */
export async function start(service: Service, { root = home(), say = () => {} }: Place = {}): Promise<LocalService> {
  const running = await localService(service.name, root);
  if (running && mayRun(running, service, root) && (await answers(service, running))) return running;

  const file = serviceFile(service.name, root);
  await mkdir(dirname(file), { recursive: true });
  const unlock = await lock(file);
  try {
    let noted = await localService(service.name, root);
    if (!noted?.pid || !mayRun(noted, service, root)) {
      noted = await launch(service, noted, root, say);
      await writeFile(`${file}.new`, JSON.stringify(noted));
      await rename(`${file}.new`, file);
    }
    let misses = 0;
    for (const deadline = Date.now() + START_MS; !(await answers(service, noted)); await sleep(100)) {
      // A script that is turning into its program has no command line for a moment.
      misses = mayRun(noted, service, root) ? 0 : misses + 1;
      if (Date.now() < deadline && misses < 10) continue;
      // Left running, it would be waited for again at each later start.
      if (noted.pid !== undefined && misses === 0) signalGroup(noted.pid, 'SIGKILL');
      throw new Fault('permanent', `${service.title} did not start. See ${logFile(service, root)}`);
    }
    return noted;
  } finally {
    await unlock();
  }
}

/** Stops a service and keeps its data. False if it was not running. */
export async function stop(service: Service, { root = home() }: Place = {}): Promise<boolean> {
  const noted = await localService(service.name, root);
  if (!noted || !mayRun(noted, service, root)) return false;
  if (noted.pid === undefined) {
    await compose(service, noted.ports, ['stop']);
    return true;
  }
  signalGroup(noted.pid, service.stopSignal ?? 'SIGTERM');
  const deadline = Date.now() + STOP_MS;
  while (mayRun(noted, service, root) && Date.now() < deadline) await sleep(50);
  signalGroup(noted.pid, 'SIGKILL');
  return true;
}

async function launch(
  service: Service,
  before: LocalService | undefined,
  root: string,
  say: (line: string) => void,
): Promise<LocalService> {
  const native = canInstall(service.packages);
  if (!native && !(await dockerAnswers())) throw new Fault('permanent', howToGet(service));
  if (!native && before && (await answers(service, before))) return before;
  const ports = await (before ? formerPorts(before.ports) : freePorts(service.ports));
  const noted = { ports, addresses: service.addresses(ports) };
  if (!native) {
    say(`Starting ${service.title} with Docker`);
    await compose(service, ports, ['up', '--detach']);
    return noted;
  }
  const programs = await install(service.packages, say);
  const data = dataFolder(service, root);
  await mkdir(data, { recursive: true });
  say(`Starting ${service.title}`);
  const { command, args, env } = await service.launch({ programs, data, ports });
  const log = openSync(logFile(service, root), 'w');
  const child = spawn(command, args, {
    cwd: data,
    env: { ...process.env, PATH: `${join(programs, 'bin')}${delimiter}${process.env.PATH}`, ...env },
    detached: true,
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  await new Promise((resolve, reject) => child.once('spawn', resolve).once('error', reject));
  child.unref();
  return { ...noted, pid: child.pid as number };
}

function answers(service: Service, noted: LocalService): Promise<boolean> {
  return service.answers(noted.ports).catch(() => false);
}

/** A process id may have been given out again, so the process must also name the service's folders. */
function mayRun({ pid }: LocalService, service: Service, root: string): boolean {
  if (pid === undefined) return true;
  const command = commandOf(pid);
  return command.includes(dataFolder(service, root)) || command.includes(String(service.packages[0]).replace('=', '-'));
}

export function dataFolder(service: Service, root: string): string {
  return join(root, 'services', service.name);
}

function logFile(service: Service, root: string): string {
  return join(root, 'services', `${service.name}.log`);
}

function howToGet(service: Service): string {
  return [
    `Penstock needs ${service.title}, and found no way to start it. Do one of these:`,
    '  - put micromamba, mamba or conda on the PATH (https://mamba.readthedocs.io)',
    '  - start a Docker engine that has the Compose plugin',
    '  - use servers of your own: set TEMPORAL_ADDRESS and SOLR_URL, and name other servers in the pipeline',
  ].join('\n');
}
