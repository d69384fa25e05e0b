import { mkdtempSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Piscina } from 'piscina';
import { Fault, messageOf } from '../../core/faults.ts';
import { type Diff, servicesToCompare } from '../../engine/diff/diff.ts';
import { inPackage } from '../../engine/installation.ts';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { environmentSecrets } from '../../engine/pipeline/environment.ts';
import { redactor } from '../../engine/pipeline/redact.ts';
import type { DiffOrder, ThreadSetup } from '../../workers/thread-messages.ts';
import type { DiffState, Params } from './api.ts';
import type { Backing } from './operator.ts';
import { check, masked } from './params.ts';

const SAMPLES = 20;

type State = Omit<DiffState, 'tree'>;

interface Made {
  state: State;
  basis: string;
  stop: AbortController;
}

/** Keeps each pipeline's latest diff, which goes on while the page looks elsewhere. */
export class Diffs {
  private readonly backing: Backing;
  private readonly latest = new Map<string, Made>();

  constructor(backing: Backing) {
    this.backing = backing;
  }

  async state(name: string): Promise<DiffState> {
    const { workspace } = this.backing;
    const file = await workspace.find(name);
    const [{ tree }, basis] = await Promise.all([masked(file, {}, workspace.registry), this.basisOf(file)]);
    const made = this.latest.get(name);
    return made ? { tree, ...made.state, outdated: made.basis !== basis } : { tree, status: 'idle' };
  }

  /** Resolves once it has begun. It takes the place of the last, which is cancelled if need be. */
  async start(name: string, given: Params): Promise<void> {
    const { workspace, startLocal } = this.backing;
    const file = await workspace.find(name);
    const services = servicesToCompare(await check(file, given, workspace.registry));
    const { params, secrets, redact } = await masked(file, given, workspace.registry);
    const basis = await this.basisOf(file);
    const state: State = { status: 'running', startedAt: new Date().toISOString(), params };
    const stop = new AbortController();
    this.cancel(name);
    this.latest.set(name, { state, basis, stop });
    const order = { input: { pipeline: name, params: given }, samples: SAMPLES, secrets };
    const report = (retrying: string | undefined): void => {
      state.retrying = retrying && redact(retrying);
    };
    void startLocal(services)
      .then(() => diffApart(workspace.root, order, report, stop.signal))
      .then(
        ({ notices, refusals, ...rest }): Partial<DiffState> => ({
          status: 'completed',
          result: { ...rest, notices: notices.map(redact), refusals: refusals.map(redact) },
        }),
        (error: unknown): Partial<DiffState> => ({ status: 'failed', error: redact(messageOf(error)) }),
      )
      .then((ending) => stop.signal.aborted || Object.assign(state, ending));
  }

  cancel(name: string): void {
    const made = this.latest.get(name);
    if (made?.state.status !== 'running') return;
    made.state.status = 'cancelled';
    made.stop.abort();
  }

  /** Changes with the file, and whenever a run begins or ends. */
  private async basisOf(file: PipelineFile): Promise<string> {
    const last = await (await historyOfPipeline(this.backing.store, file)).withRejects();
    return JSON.stringify([file.text, last?.run.id, last?.report?.status]);
  }
}

/** On a thread, since users' code may never end. A thread that is ended cannot clear up, so it is lent a folder. */
async function diffApart(
  root: string,
  order: Omit<DiffOrder, 'port'>,
  report: (retrying: string | undefined) => void,
  signal: AbortSignal,
): Promise<Diff> {
  const folder = mkdtempSync(join(tmpdir(), 'penstock-console-'));
  const whole = { recursive: true, force: true, maxRetries: 3 };
  const clearUp = (): void => rmSync(folder, whole);
  process.once('exit', clearUp);
  const pool = new Piscina({
    ...{ filename: inPackage('dist/workers/launch.cjs'), name: 'diff', minThreads: 0, maxThreads: 1 },
    atomics: 'disabled',
    env: { ...process.env, TMPDIR: folder },
    workerData: { catalog: { root }, quietStdout: true } satisfies ThreadSetup,
  });
  const { port1, port2: port } = new MessageChannel();
  port1.on('message', report);
  try {
    // Piscina's types take this list for the options of `postMessage`.
    return await pool.run({ ...order, port }, { signal, transferList: [port] as never });
  } catch (error) {
    // What a script throws outside any record has not been redacted.
    throw new Fault('permanent', redactor(environmentSecrets())(messageOf(error)));
  } finally {
    port1.close();
    await pool.destroy();
    await rm(folder, whole);
    process.off('exit', clearUp);
  }
}
