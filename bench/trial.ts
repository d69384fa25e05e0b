import { copyFile, mkdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { camelCommand } from './contenders/camel.ts';
import { REPOSITORY, type Size } from './data/cache.ts';
import { type Listening, serveZip } from './loopback.ts';
import { type Command, type Ended, launch, type Running } from './process.ts';
import type { Addresses, Contender, Workload } from './workload.ts';

const BENCH = join(REPOSITORY, 'bench');

export const PENSTOCK: Command = [process.execPath, join(REPOSITORY, 'dist', 'cli', 'main.js')];

interface Setting {
  workload: Workload;
  contender: Contender;
  size: Size;
  addresses: Addresses;
  /** New and empty, with a unique name. */
  folder: string;
  env: NodeJS.ProcessEnv;
}

/** One run of one contender, in a folder and with a store of its own, so that it inherits nothing from another. */
export class Trial {
  readonly setting: Setting;
  readonly #servers: Listening[] = [];
  readonly #started: Running[] = [];

  constructor(setting: Setting) {
    this.setting = setting;
  }

  async open(): Promise<void> {
    const { workload, size, addresses, folder, env } = this.setting;
    await mkdir(folder, { recursive: true });
    for (const [name, path] of Object.entries((await workload.beside?.(size)) ?? {})) {
      await copyFile(path, join(folder, name));
    }
    env.PENSTOCK_STORE = join(folder, 'store');
    env.BENCH_INPUT = await this.offer(await workload.input(size, addresses));
  }

  /** What a contender is given for this input: its path, or a zip's URL. */
  async offer(path: string): Promise<string> {
    if (!path.endsWith('.zip')) return path;
    const server = await serveZip(path);
    this.#servers.push(server);
    return server.url;
  }

  /** Copies a pipeline into the folder. A pipeline is named for its file, so each trial's has a name of its own. */
  async pipeline(job = this.setting.workload.job): Promise<string> {
    const path = join(this.setting.folder, `${job}-${basename(this.setting.folder)}.yaml`);
    await copyFile(join(BENCH, 'pipelines', `${job}.yaml`), path);
    return path;
  }

  async command(contender = this.setting.contender, job = this.setting.workload.job): Promise<Command> {
    if (contender === 'penstock') return [...PENSTOCK, 'run', await this.pipeline(job), '--json'];
    if (contender === 'camel-plain') return camelCommand('plain', job);
    if (contender === 'camel-tuned') return camelCommand('tuned', job);
    if (contender === 'duckdb') return [process.execPath, join(BENCH, 'duckdb', 'run.js'), job];
    const [perRequest, connections] = contender === 'ceiling' ? [1000, 4] : [1, 1];
    return this.post(String(await this.setting.workload.bodies?.(this.setting.size, perRequest)), connections);
  }

  /** The command that sends a file of requests to the destination. */
  async post(bodies: string, connections: number): Promise<Command> {
    // Compiled beforehand, so that the ceiling does not pay for a TypeScript loader.
    const outfile = join(this.setting.folder, 'post.mjs');
    await build({ entryPoints: [join(BENCH, 'contenders', 'post.ts')], outfile, format: 'esm' });
    return [process.execPath, outfile, bodies, String(connections)];
  }

  start(command: Command, env: NodeJS.ProcessEnv = {}): Running {
    const running = launch(command, this.setting.folder, { ...this.setting.env, ...env });
    // A failure is reported by whoever awaits it, which may be later.
    running.ended.catch(() => {});
    this.#started.push(running);
    return running;
  }

  /** Runs a command, by default the contender's own, to its end. */
  async run(command?: Command, env?: NodeJS.ProcessEnv): Promise<Ended> {
    return this.start(command ?? (await this.command()), env).ended;
  }

  async close(): Promise<void> {
    for (const running of this.#started) running.kill('SIGKILL');
    await Promise.allSettled(this.#started.map((running) => running.ended));
    for (const server of this.#servers) server.close();
  }
}
