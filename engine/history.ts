import { findDocument, saveDocument } from '../core/documents.ts';
import { fromJson } from '../core/json.ts';
import type { Reject } from '../core/records.ts';
import type { Report } from '../core/report.ts';
import type { Run } from '../core/run.ts';
import { readAll, type Storage, type Stored } from '../core/storage.ts';
import { historyFolder } from './store-layout.ts';

/** What the store knows of a run. It has no report while it is open, or if it was terminated. */
export interface PastRun {
  run: Run;
  owner: string;
  /** The owners whose output it took over. */
  inherited?: string[];
  continuous: boolean;
  /** It read only what was new. */
  partial?: boolean;
  /** It ended before it had a plan, and so has no owner and no pin. */
  refused?: boolean;
  report?: Report | undefined;
}

/** What the store keeps of one pipeline's runs. */
export class History {
  readonly store: Storage;
  readonly pipeline: string;
  readonly includes: (run: Run) => boolean | Promise<boolean>;

  /** Pipelines that first had the same name share a folder, in which `includes` tells their runs apart. */
  constructor(store: Storage, pipeline: string, includes: History['includes'] = () => true) {
    this.store = store;
    this.pipeline = pipeline;
    this.includes = includes;
  }

  /** The history that a run is part of. */
  static of(store: Storage, { pipeline, folder = pipeline, pipelineId }: Run): History {
    return new History(store, folder, (run) => run.pipelineId === undefined || run.pipelineId === pipelineId);
  }

  folder(runId: string): string {
    return historyFolder(this.pipeline, runId);
  }

  async begin(past: PastRun): Promise<void> {
    await saveDocument(this.store, `${this.folder(past.run.id)}/run.json`, past);
  }

  async end(report: Report): Promise<void> {
    await saveDocument(this.store, `${this.folder(report.run)}/report.json`, report);
  }

  /** With no report. */
  find(runId: string): Promise<PastRun | undefined> {
    return findDocument(this.store, `${this.folder(runId)}/run.json`);
  }

  report(runId: string): Promise<Report | undefined> {
    return findDocument(this.store, `${this.folder(runId)}/report.json`);
  }

  /** The latest first. */
  async ids(): Promise<string[]> {
    return (await this.store.children(historyFolder(this.pipeline))).sort().reverse();
  }

  /** The latest first; or `only` the one with this id. */
  async *runs(only?: string): AsyncIterable<PastRun> {
    for (const id of await this.ids()) {
      if (only !== undefined && id !== only) continue;
      const past = await this.find(id);
      if (past && (await this.includes(past.run))) yield { ...past, report: await this.report(id) };
    }
  }

  /** The run with this id; or the latest that had a plan, and is no replay that did not complete. */
  async withRejects(runId?: string): Promise<PastRun | undefined> {
    for await (const past of this.runs(runId)) {
      const stands = !past.refused && (past.run.replays === undefined || past.report?.status === 'completed');
      if (stands || runId !== undefined) return past;
    }
    return undefined;
  }

  /** In source order. */
  async rejectFiles(runId: string): Promise<Stored[]> {
    const files: Stored[] = [];
    for await (const file of this.store.list(`${this.folder(runId)}/rejects`)) files.push(file);
    return files.sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  async *rejects(runId: string): AsyncIterable<Reject[]> {
    for (const { key } of await this.rejectFiles(runId)) yield await readRejects(this.store, key);
  }
}

export async function readRejects(store: Storage, key: string): Promise<Reject[]> {
  const lines = (await readAll(store.read(key))).toString().split('\n');
  return lines.filter(Boolean).map((line) => fromJson(line) as Reject);
}
