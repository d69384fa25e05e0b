import { resolve } from 'node:path';
import type { Attempt } from '../../../core/attempt.ts';
import type { Code } from '../../../core/code.ts';
import type { Context } from '../../../core/connector.ts';
import type { Need } from '../../../core/expression.ts';
import { Fault } from '../../../core/faults.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Preparation, PublishContext, Published, Sink, Writer, WriterContext } from '../../../core/sink.ts';
import type { Storage } from '../../../core/storage.ts';
import { joinKey, parseLocation } from '../../storage/location.ts';
import { realPath } from '../../storage/real-path.ts';
import { compileJson } from '../json-bytes.ts';
import { earlierFiles } from './earlier.ts';
import { guardFeed } from './guard.ts';
import type { FileSettings } from './index.ts';
import { extensionOf, Output, stagingFolder } from './output.ts';
import { compileRow } from './parquet/rows.ts';
import { publishedKey } from './parquet/settle.ts';
import { partitioner } from './partition.ts';
import { forgetJournals, hasJournal, type Plan, publish, recover } from './publish.ts';
import { FileWriter } from './writer.ts';

export class FileSink implements Sink {
  readonly destination: string;
  readonly files: Sink['files'];
  readonly replaces: Sink['replaces'];
  readonly reads: Need;
  readonly roll: number;
  private readonly settings: FileSettings;
  private readonly context: Context;
  private readonly partition: ReturnType<typeof partitioner>;
  private readonly location: string;
  private opened: Storage | undefined;

  constructor(settings: FileSettings, context: Context) {
    this.settings = settings;
    this.context = context;
    this.partition = partitioner(settings.partition ?? {}, context.compiler);
    this.reads = this.partition.reads;
    this.roll = settings.roll;
    const remote = parseLocation(settings.path);
    this.destination = remote?.url ?? resolve(context.directory, settings.path);
    this.location = remote ? settings.path : this.destination;
    this.files = { folder: this.destination, extension: extensionOf(settings) };
    this.replaces = { maxDelete: settings.maxDelete, exclusive: false, tags: () => this.tags() };
  }

  stages(): boolean {
    return true;
  }

  async check(): Promise<string[]> {
    const { length } = await (await this.checkedStorage()).children('');
    const { format, partition = {} } = this.settings;
    const levels = Object.keys(partition).join(' and ');
    return [
      `Would write ${format} files to ${this.destination}${levels && `, partitioned by ${levels}`}.`,
      ...(length > 0 ? ["The folder is not empty. A run replaces this sink's own files, and leaves all others."] : []),
    ];
  }

  /** Two lists of NameNodes that share one lead to one cluster. */
  async identify(): Promise<string[]> {
    const remote = parseLocation(this.location);
    if (!remote) return [realPath(this.destination)];
    return remote.host.split(',').map((host) => `${remote.scheme}://${joinKey(host, remote.path)}`);
  }

  /** Clears what a dead run left, and learns now rather than after the load whether the folder takes files. */
  async prepare(scope: RunScope, _: Attempt, { inherited }: Preparation): Promise<Plan> {
    const storage = await this.checkedStorage();
    const output = await this.output(scope);
    const { staging } = output;
    await storage.write(`${staging}/probe.staged`, Buffer.alloc(0), { scratch: true });
    await storage.remove(staging);
    for (const tag of inherited) await storage.remove(stagingFolder(tag));
    await forgetJournals(output);
    if (scope.run.fresh) await scope.store.remove(publishedKey(output));
    return { inherited };
  }

  async open(context: WriterContext): Promise<Writer> {
    return new FileWriter(await this.output(context.scope), context);
  }

  compile(code: Code, writer: string): undefined {
    const folder = this.partition.compile(code).code;
    const { format, partition = {} } = this.settings;
    if (format === 'csv' || format === 'spreadsheet')
      return void code.line(`${writer}.addRow(${folder}, ${code.record()});`);
    const slab = code.local(`${writer}.lines.slabOf(${folder}, 0)`).code;
    const end =
      format === 'jsonl'
        ? compileJson(code, slab)
        : compileRow(code, `${writer}.parquet.begin(${slab}, ${folder})`, Object.keys(partition));
    code.line(`${writer}.lines.endLine(${slab}, ${end});`);
  }

  async approve(context: PublishContext): Promise<void> {
    await guardFeed(await this.output(context.scope), context, this.destination);
  }

  async publish(context: PublishContext): Promise<Published> {
    return { notices: await publish(await this.output(context.scope), context), link: this.destination };
  }

  async recover(scope: RunScope, attempt: Attempt): Promise<string[]> {
    return recover(await this.output(scope), attempt);
  }

  async hasBegun(context: PublishContext): Promise<boolean> {
    return hasJournal(await this.output(context.scope), context);
  }

  async abandon(scope: RunScope): Promise<void> {
    const { storage, staging } = await this.output(scope);
    // An earlier run's files may still wait for a later one to finish their publication.
    const own = (await storage.children(staging)).filter((name) => name.startsWith(scope.run.id));
    for (const name of own) await storage.remove(`${staging}/${name}`);
    await storage.prune(staging);
  }

  /** No run replaces a stream's files, so it does not matter whose they are. */
  private async tags(): Promise<string[]> {
    const files = await earlierFiles(await this.checkedStorage());
    return [...new Set(files.flatMap(({ tag, provenance }) => (provenance === 'stream' ? [] : tag)))].sort();
  }

  private async output(scope: RunScope): Promise<Output> {
    return new Output(await this.storage(), this.settings, scope);
  }

  private async storage(): Promise<Storage> {
    this.opened ??= await this.context.storage(this.location, this.settings.ssh);
    return this.opened;
  }

  private async checkedStorage(): Promise<Storage> {
    const storage = await this.storage();
    if (!(await storage.stat(''))) return storage;
    throw new Fault('pipeline', `${this.destination} is a file. The path of a file sink names a folder.`);
  }
}
