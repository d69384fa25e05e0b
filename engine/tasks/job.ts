import type { Attempt } from '../../core/attempt.ts';
import type { Registry } from '../../core/connector.ts';
import { findDocument, loadDocument, saveDocument } from '../../core/documents.ts';
import type { Tasks } from '../../core/protocol.ts';
import type { Run, RunScope } from '../../core/run.ts';
import type { Storage, WriteOptions } from '../../core/storage.ts';
import { History } from '../history.ts';
import { findClaim, ImpliedClaims } from '../ownership/claims.ts';
import type { Identity } from '../ownership/identity.ts';
import { readerOf } from '../ownership/reader.ts';
import { defaultOwner, tagOf } from '../ownership/tags.ts';
import type { Catalog } from '../pipeline/catalog.ts';
import { isIncremental, readsOnlyNew } from '../pipeline/incremental.ts';
import { unpin } from '../pipeline/pin.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import { cacheFolder, identityOfRun, runFolder } from '../store-layout.ts';

/** What a worker has for all its runs. */
export interface Host extends Catalog {
  registry: Registry;
  store: Storage;
}

export type Args<Name extends keyof Tasks> = Parameters<Tasks[Name]>[0];
export type Result<Name extends keyof Tasks> = Promise<ReturnType<Tasks[Name]>>;
export type Task<Name extends keyof Tasks> = (job: Job, args: Args<Name>, attempt: Attempt) => Result<Name>;

const LISTS_HELD = 100;

/** A run with its pinned pipeline, opened on this worker. */
export class Job {
  readonly host: Host;
  readonly run: Run;
  readonly pipeline: Pipeline;
  readonly store: Storage;
  readonly history: History;
  readonly folder: string;
  readonly owner: string;
  /** A replay reads files, whatever the source is. */
  readonly stream: boolean;
  private readonly tags = new Map<string, Promise<boolean>>();
  private readonly lists = new Map<string, WeakRef<object>>();

  private constructor(run: Run, pipeline: Pipeline, host: Host) {
    this.host = host;
    this.run = run;
    this.pipeline = pipeline;
    this.store = host.store;
    this.history = History.of(host.store, run);
    this.folder = runFolder(run.id);
    this.owner = run.owner ?? defaultOwner(run.pipeline, pipeline.definition.params);
    this.stream = pipeline.source.kind === 'stream' && run.replays === undefined;
  }

  static async open(host: Host, run: Run): Promise<Job> {
    const { registry, store } = host;
    const { definition, assets } = await unpin(run, host);
    const places = { store, disk: await registry.storage('/') };
    return new Job(run, await Pipeline.open(definition, { places, assets, startedAt: run.startedAt }), host);
  }

  /** A list of files or units. It never changes and many tasks want it, so it is kept until memory is collected. */
  async list<T extends object>(key: string): Promise<T> {
    return (this.lists.get(key)?.deref() as T) ?? this.hold(key, await loadDocument<T>(this.store, key, JSON.parse));
  }

  async saveList(key: string, list: object, options?: WriteOptions): Promise<void> {
    if (await saveDocument(this.store, key, list, options)) this.hold(key, list);
  }

  private hold<T extends object>(key: string, list: T): T {
    if (this.lists.size > LISTS_HELD) this.lists.clear();
    this.lists.set(key, new WeakRef(list));
    return list;
  }

  /** For the sink of this name, or for the source. */
  scope(sink?: string): RunScope {
    const { run, stream, owner, store } = this;
    const own = sink === undefined ? 'source' : `sinks/${sink}`;
    const from = this.pipeline.definition.settings.sinks[sink ?? '']?.from;
    const incremental = isIncremental(this.pipeline);
    return {
      run,
      stream,
      partial: stream || readsOnlyNew(this.pipeline) || (incremental && from === 'rejects'),
      incremental: incremental && from === undefined,
      tag: tagOf(owner, sink ?? ''),
      from,
      reader: readerOf(run, this.pipeline.definition),
      wrote: (tag) => this.wrote(tag),
      store,
      scratch: `${this.folder}/${own}`,
      cache: `${cacheFolder(this.history.pipeline, owner)}/${own}`,
      keptBy: (runId) => `${this.history.folder(runId)}/${own}`,
    };
  }

  private wrote(tag: string): Promise<boolean> {
    const { store, run, owner } = this;
    const sinks = [...this.pipeline.sinks.keys()];
    const look = async (): Promise<boolean> => {
      if (sinks.some((sink) => tagOf(owner, sink).startsWith(tag))) return true;
      const identity = await findDocument<Identity>(store, identityOfRun(run.id));
      const claim =
        (await findClaim(store, tag)) ?? (identity && (await new ImpliedClaims(store, identity).find(tag, sinks)));
      return identity !== undefined && claim?.pipelineId === identity.id;
    };
    const known = this.tags.get(tag) ?? look();
    this.tags.set(tag, known);
    known.catch(() => this.tags.delete(tag));
    return known;
  }

  /** The sinks that take an aggregate's results; or those that take the source's records or their rejects. */
  sinksFrom(from: string | undefined): string[] {
    const { sinks } = this.pipeline.definition.settings;
    return Object.keys(sinks).filter(
      (name) => (sinks[name]?.from === 'rejects' ? undefined : sinks[name]?.from) === from,
    );
  }
}
