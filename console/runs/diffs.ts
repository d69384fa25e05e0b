import { messageOf } from '../../core/faults.ts';
import { servicesToCompare } from '../../engine/diff/diff.ts';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { apart } from './apart.ts';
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
    const { port1, port2: port } = new MessageChannel();
    port1.on('message', (retrying: string | undefined) => {
      state.retrying = retrying && redact(retrying);
    });
    const order = { input: { pipeline: name, params: given }, samples: SAMPLES, secrets, port };
    void startLocal(services)
      .then(() => apart('diff', order, { root: workspace.root, signal: stop.signal }))
      .finally(() => port1.close())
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
