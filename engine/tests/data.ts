import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Readable } from 'node:stream';
import type { Registry } from '../../core/connector.ts';
import { EVERYTHING, type Need } from '../../core/expression.ts';
import { messageOf } from '../../core/faults.ts';
import { toJson } from '../../core/json.ts';
import { type Batch, type Fields, isFields } from '../../core/records.ts';
import type { SourceFile } from '../../core/source.ts';
import type { Storage } from '../../core/storage.ts';
import { schemeOf } from '../../core/url.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { type Path, YamlFile } from '../pipeline/yaml-file.ts';
import { spoolInto } from '../reading/reading.ts';
import type { Data } from './schema.ts';

/** Makes files of a test's data, so that the readers of a run read it. */
export class TestData {
  private readonly file: YamlFile;
  private readonly directory: string;
  private readonly registry: Registry;
  private readonly disk: Storage;
  private readonly scratch: string;

  constructor(file: YamlFile, directory: string, registry: Registry, disk: Storage, scratch: string) {
    this.file = file;
    this.directory = directory;
    this.registry = registry;
    this.disk = disk;
    this.scratch = scratch;
  }

  /** As a lookup's table, or what is expected: in the format that its name or its content shows. */
  async asFile(data: Data, at: Path): Promise<SourceFile> {
    const records = await this.recordsOf(data, at);
    if (records) return this.spool('records.jsonl', records.map((record) => `${toJson(record)}\n`).join(''));
    const text = data as string;
    if (text.includes('\n')) return this.spool('text', text);
    const key = this.pathOf(text, at);
    const found = await this.disk.stat(key);
    if (!found) throw this.file.fault(at, `there is no file ${key}.`);
    return { in: 'disk', key, name: text, size: found.size, named: true };
  }

  /** `isText` says that the format has no types. */
  async expected(pipeline: Pipeline, data: Data, at: Path): Promise<{ records: Fields[]; isText: boolean }> {
    const written = await this.recordsOf(data, at);
    if (written) return { records: written, isText: false };
    const found = { records: [] as Fields[], isText: false };
    const file = await this.asFile(data, at);
    for await (const { rows } of file.size > 0 ? pipeline.reading(EVERYTHING, pipeline.plainInputs).file(file) : []) {
      for (const { record, problem, line, origin } of rows) {
        if (!record) throw this.file.fault(at, `line ${line} of ${file.name} is no record: ${problem}.`);
        found.records.push(record);
        found.isText = origin.format === 'csv';
      }
    }
    return found;
  }

  /** As the pipeline's input. A path is what the file source would take: a file, an archive, a folder or a glob. */
  async *input(pipeline: Pipeline, need: Need, data: Data, at: Path, fileName?: string): AsyncIterable<Batch> {
    const records = await this.recordsOf(data, at);
    if (records) {
      const label = { name: fileName ?? 'input' };
      const { key } = await this.asFile(records, at);
      return yield* pipeline.reading(need, pipeline.plainInputs).text(label, this.disk.read(key), { format: 'json' });
    }
    const [text, reading] = [data as string, pipeline.reading(need)];
    // The byte order mark says that it is UTF-8, whatever encoding the feed has.
    if (text.includes('\n'))
      return yield* reading.file({ ...(await this.spool(fileName ?? 'input', `\uFEFF${text}`)), alone: true });
    const files = this.registry.sources.file as Registry['sources'][string];
    const settings = { path: text };
    this.pathOf(text, at);
    const outputs = () => ({ store: undefined, sinks: {}, needsWholeFeed: false });
    const source = await files.create(settings, { ...pipeline.context(at), written: settings, outputs });
    await source.check().catch((error: unknown) => {
      throw this.file.fault(at, messageOf(error));
    });
    yield* source.peek(reading, new AbortController().signal);
  }

  /** Those that are written as YAML, in the pipeline's file or in one of their own. */
  private async recordsOf(data: Data, at: Path): Promise<Fields[] | undefined> {
    if (typeof data !== 'string') return data;
    if (!/^.*\.ya?ml$/i.test(data)) return undefined;
    const text = await readFile(this.pathOf(data, at), 'utf8').catch((error: unknown) => {
      throw this.file.fault(at, messageOf(error));
    });
    const records = new YamlFile(data, text).typed();
    if (Array.isArray(records) && records.every(isFields)) return records;
    throw this.file.fault(at, `${data} must hold a list of records.`);
  }

  private pathOf(path: string, at: Path): string {
    if (schemeOf(path)) throw this.file.fault(at, 'a test uses no network. Save the file beside the pipeline.');
    return resolve(this.directory, path);
  }

  private spool(name: string, text: string): Promise<SourceFile> {
    return spoolInto(this.disk, 'disk', this.scratch)(name, Readable.from([Buffer.from(text)]));
  }
}
