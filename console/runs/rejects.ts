import pMap from 'p-map';
import { messageOf } from '../../core/faults.ts';
import type { History, PastRun } from '../../engine/history.ts';
import { outstanding } from '../../engine/outstanding.ts';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { environmentSecrets } from '../../engine/pipeline/environment.ts';
import { type Redact, redactor } from '../../engine/pipeline/redact.ts';
import { barToReplay, replayable } from '../../engine/replayable.ts';
import { rejectKeys } from '../../engine/trail.ts';
import { RECENT_RUNS, REJECTS_PER_PAGE, type RejectsPage } from './api.ts';
import type { Backing } from './operator.ts';
import { masked } from './params.ts';
import { type Index, indexOf, pageOf } from './reject-index.ts';
import { noSuchRun } from './reporter.ts';

interface Wanted {
  run?: string | undefined;
  group?: string | undefined;
  page: number;
}

const KEPT_INDEXES = 8;

/** Pages through the rejects of any run. */
export class RejectBrowser {
  private readonly backing: Backing;
  /** By run, the last used last. */
  private readonly indexes = new Map<string, Promise<Index>>();

  constructor(backing: Backing) {
    this.backing = backing;
  }

  async page(name: string, wanted: Wanted): Promise<RejectsPage> {
    const { store, workspace } = this.backing;
    const file = await workspace.find(name);
    const history = await historyOfPipeline(store, file);
    const waiting = await outstanding(history);
    // The same run as a replay would take.
    const due = waiting.findLast((past) => barToReplay(past) === undefined) ?? waiting[0];
    const past = await history.withRejects(wanted.run ?? due?.run.id);
    if (wanted.run && !past) throw noSuchRun(name, wanted.run);
    const { redact: own } = await masked(file, past?.run.params ?? {}, workspace.registry);
    const fromEnvironment = redactor(environmentSecrets(file.text));
    const redact = (text: string): string => own(fromEnvironment(text));
    const index = past ? await this.index(history, past, redact) : await indexOf(store, [], undefined, redact);
    const groups = [...index.groups.values()].sort((a, b) => b.count - a.count);
    const asked = wanted.group === undefined ? groups[0] : groups.find(({ id }) => id === wanted.group);
    const group = asked ?? groups[0];
    const page = asked ? Math.min(wanted.page, Math.ceil(asked.count / REJECTS_PER_PAGE) - 1) : 0;
    const rejects = await pageOf(store, index, group, page);
    return {
      ...{ run: past?.run.id, unparsed: index.unparsed, group: group?.id, page },
      runs: await this.choices(file, history, waiting, past),
      total: groups.reduce((sum, { count }) => sum + count, 0),
      barred: past && (await replayable(history, past.run.id).then(() => undefined, messageOf)),
      groups: groups.map(({ id, stage, reason, count }) => ({ id, stage, reason, count })),
      rejects: rejects.map((reject) => ({ ...reject, reason: redact(reject.reason) })),
    };
  }

  /** The run that is shown, those with outstanding rejects, and the recent ones that have or may have some. */
  private async choices(
    file: PipelineFile,
    history: History,
    waiting: PastRun[],
    shown: PastRun | undefined,
  ): Promise<RejectsPage['runs']> {
    const recent: PastRun[] = [];
    for await (const past of history.runs()) if (recent.push(past) === RECENT_RUNS) break;
    const all = [...recent.filter(({ report }) => report?.rejected !== 0), ...waiting, ...(shown ? [shown] : [])];
    const runs = [...new Map(all.map(({ run }) => [run.id, run])).values()].sort((a, b) => (a.id < b.id ? 1 : -1));
    const outstanding = new Set(waiting.map(({ run }) => run.id));
    return pMap(runs, async ({ id, startedAt, params, replays }) => ({
      ...{ run: id, startedAt, replays, outstanding: outstanding.has(id) },
      params: (await masked(file, params, this.backing.workspace.registry)).params,
    }));
  }

  /** Each update waits for the last, which it adds to. */
  private index(history: History, past: PastRun, redact: Redact): Promise<Index> {
    const { indexes } = this;
    const update = async (earlier: Promise<Index> | undefined): Promise<Index> => {
      const before = await earlier?.catch(() => undefined);
      return indexOf(history.store, await rejectKeys(history, past), before, redact);
    };
    const updating = update(indexes.get(past.run.id));
    indexes.delete(past.run.id);
    indexes.set(past.run.id, updating);
    for (const id of [...indexes.keys()].slice(0, -KEPT_INDEXES)) indexes.delete(id);
    return updating;
  }
}
