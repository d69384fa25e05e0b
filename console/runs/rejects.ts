import { messageOf } from '../../core/faults.ts';
import { fromJson } from '../../core/json.ts';
import type { Reject } from '../../core/records.ts';
import { readAll, type Storage } from '../../core/storage.ts';
import type { History } from '../../engine/history.ts';
import { outstanding } from '../../engine/outstanding.ts';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { dueForReplay, replayable } from '../../engine/replayable.ts';
import { REJECTS_PER_PAGE, type RejectsPage } from './api.ts';

/** Where each reject of a group lies: its file's number, and the start and end of its line. */
type Group = RejectsPage['groups'][number] & { places: number[] };

interface Index {
  run: string;
  files: string[];
  groups: Map<string, Group>;
}

const MOST_GROUPS = 100;
const AFTER_STAGE = Buffer.from(',"file":');

/** Reasons that differ only in the value that they quote are one reason. */
function kindOf(reason: string): string {
  return reason
    .replace(/"(?:[^"\\]|\\.)*"/g, '"…"')
    .replace(/(?<![\w.-])-?\d[\d.,]*(?![\w])/g, 'N')
    .slice(0, 300);
}

/** Pages through a run's rejects by reason. It reads each file once, and then only the lines that it shows. */
export class RejectBrowser {
  private readonly store: Storage;
  private readonly indexes = new Map<string, Promise<Index>>();

  constructor(store: Storage) {
    this.store = store;
  }

  async page(file: PipelineFile, group: number, page: number): Promise<RejectsPage> {
    const history = await historyOfPipeline(this.store, file);
    const pipeline = file.name;
    // The same run as a replay would take.
    const [first] = [...(await dueForReplay(history)), ...(await outstanding(history))];
    const run = (first ?? (await history.withRejects()))?.run.id;
    if (run === undefined) return { run, total: 0, barred: undefined, groups: [], rejects: [] };
    const updating = this.update(history, run, this.indexes.get(pipeline));
    this.indexes.set(pipeline, updating);
    const { files, groups } = await updating;
    const sorted = [...groups.values()].sort((a, b) => b.count - a.count);
    const places = sorted[group]?.places.slice(page * REJECTS_PER_PAGE * 3, (page + 1) * REJECTS_PER_PAGE * 3) ?? [];
    const rejects = Array.from({ length: places.length / 3 }, async (_, at) => {
      const [file = 0, start, end] = places.slice(at * 3, at * 3 + 3);
      return fromJson((await readAll(this.store.read(files[file] as string, start, end))).toString()) as Reject;
    });
    return {
      run,
      total: sorted.reduce((sum, { count }) => sum + count, 0),
      barred: await replayable(history, run).then(() => undefined, messageOf),
      groups: sorted.map(({ stage, reason, count }) => ({ stage, reason, count })),
      rejects: await Promise.all(rejects),
    };
  }

  private async update(history: History, run: string, earlier: Promise<Index> | undefined): Promise<Index> {
    const before = await earlier?.catch(() => undefined);
    const keys = (await history.rejectFiles(run)).map(({ key }) => key);
    // Units end in any order, so an open run's new files may belong before those already read.
    const hasGrown = before?.run === run && before.files.every((key, at) => key === keys[at]);
    const index: Index = hasGrown ? before : { run, files: [], groups: new Map() };
    for (const key of keys.slice(index.files.length)) {
      add(index, await readAll(this.store.read(key)), index.files.push(key) - 1);
    }
    return index;
  }
}

function add({ groups }: Index, bytes: Buffer, file: number): void {
  for (let start = 0, end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start)) {
    // A line begins with the reason and the stage, and its record need not be parsed.
    const { reason, stage } = JSON.parse(
      `${bytes.toString('utf8', start, bytes.indexOf(AFTER_STAGE, start))}}`,
    ) as Reject;
    const kind = kindOf(reason);
    const isOther = groups.size >= MOST_GROUPS && !groups.has(`${stage} ${kind}`);
    const key = isOther ? '' : `${stage} ${kind}`;
    const group = groups.get(key) ?? {
      stage: isOther ? 'various' : stage,
      reason: isOther ? 'Other reasons' : reason,
      count: 0,
      places: [],
    };
    groups.set(key, group);
    if (!isOther && group.reason !== reason) group.reason = kind;
    group.count++;
    group.places.push(file, start, end);
  }
}
