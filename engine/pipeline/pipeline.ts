import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { Context, Registry } from '../../core/connector.ts';
import type { Compiler, Need } from '../../core/expression.ts';
import { Fault } from '../../core/faults.ts';
import type { Batch, Fields } from '../../core/records.ts';
import type { Sink } from '../../core/sink.ts';
import type { Reading, Source } from '../../core/source.ts';
import { SCRIPT_TIMEOUT_MS } from '../../core/step.ts';
import { bareUrl, schemeOf } from '../../core/url.ts';
import { createCompiler } from '../expressions/compiler.ts';
import { cacheHome, storeLocation } from '../home.ts';
import type { Places } from '../reading/files.ts';
import { Formats } from '../reading/formats.ts';
import { Inputs } from '../reading/inputs.ts';
import { createReading } from '../reading/reading.ts';
import { mark } from '../watchdog.ts';
import type { Assets } from './assets.ts';
import { placed } from './bundle.ts';
import type { Asset, Definition } from './definition.ts';
import { refuseEndlessTimeout } from './endless.ts';
import { environmentSecrets } from './environment.ts';
import { compileFlow, type Flow } from './flow.ts';
import { importModule } from './modules.ts';
import { type Redact, redactedFault, redactor } from './redact.ts';
import { isRemote, tableFault, tableSource } from './remote-tables.ts';
import { chosen } from './schema.ts';
import { serviceAddress } from './services.ts';
import type { Path } from './yaml-file.ts';
import { valueAt } from './yaml-file.ts';

interface Surroundings {
  places: Places;
  assets: Assets;
  startedAt: string;
}

/** A definition with its connectors made. Steps are compiled, and their tables read, when a flow is first asked for. */
export class Pipeline {
  readonly definition: Definition;
  readonly registry: Registry;
  readonly places: Places;
  readonly assets: Assets;
  readonly compiler: Compiler;
  readonly sinks = new Map<string, Sink>();
  source!: Source;
  inputs!: Inputs;
  /** Opens inputs in the formats' default settings: tables, and what Penstock wrote itself. */
  readonly plainInputs: Inputs;
  /** Knows more secrets with each script that is loaded. */
  readonly redact: Redact = (text) => this.redactor(text);
  private redactor!: Redact;
  private readonly secrets = new Map<string, string>();
  private readonly flows = new Map<string | undefined, Promise<Flow>>();

  private constructor(definition: Definition, { places, assets, startedAt }: Surroundings) {
    this.definition = definition;
    this.registry = definition.registry;
    this.places = places;
    this.assets = assets;
    this.compiler = createCompiler(definition.params, startedAt);
    this.plainInputs = new Inputs(places, new Formats(this.registry));
    this.learnSecrets(JSON.stringify({ ...(definition.file.value as object), tests: undefined }));
    for (const { code } of definition.plugins) this.learnSecrets(code);
  }

  static async open(definition: Definition, surroundings: Surroundings): Promise<Pipeline> {
    const pipeline = new Pipeline(definition, surroundings);
    const { settings, registry } = definition;
    const { places } = surroundings;
    pipeline.source = await pipeline.make(registry.sources, settings.source, ['source']);
    refuseEndlessTimeout(definition, pipeline.source);
    const { storage: remote, timestamps } = pipeline.source;
    pipeline.inputs = new Inputs(
      { ...places, remote },
      new Formats(registry, settings.format),
      pipeline.source.entries,
    );
    for (const [name, choice] of Object.entries(settings.sinks)) {
      const steps = [...(choice.from === undefined ? settings.steps : []), ...(choice.steps ?? [])];
      const vectors = steps.flatMap(({ embed }) => (embed as { into: string } | undefined)?.into ?? []);
      pipeline.sinks.set(
        name,
        await pipeline.make(registry.sinks, choice, ['sinks', name], { name, timestamps, vectors }),
      );
    }
    pipeline.learnSecrets();
    return pipeline;
  }

  /** The way of the source's records; or, given its name, of an aggregate's results. */
  flow(from?: string): Promise<Flow> {
    let flow = this.flows.get(from);
    if (flow === undefined) {
      flow = compileFlow(this, from);
      this.flows.set(from, flow);
      flow.catch(() => this.flows.delete(from));
    }
    return flow;
  }

  reading(need: Need, inputs = this.inputs): Reading {
    return createReading(inputs, need, this.places.disk);
  }

  /** Makes the connector that the file chooses at `path`. */
  async make<T>(
    kinds: Record<string, { create(settings: unknown, context: Context): T | Promise<T> }>,
    choice: Record<string, unknown>,
    path: Path,
    context?: Partial<Context>,
  ): Promise<T> {
    const { kind, connector, settings } = chosen(choice, kinds);
    try {
      return await connector.create(settings, { ...this.context([...path, kind]), ...context });
    } catch (error) {
      const { file } = this.definition;
      const { kind: faultKind, message, trace } = redactedFault(error, this.redact);
      if (error instanceof Fault && (faultKind !== 'pipeline' || file.isPlaced(message))) {
        throw new Fault(faultKind, message, undefined, trace);
      }
      throw new Fault('pipeline', file.fault([...path, kind], message).message, undefined, trace);
    }
  }

  context(path: Path): Context {
    const { name, file } = this.definition;
    const directory = resolve(this.definition.directory, file.folderOf(path));
    return {
      pipeline: name,
      name: file.stageName(path),
      directory,
      localCache: cacheHome(),
      written: valueAt(file.value, path),
      offline: this.definition.offline,
      compiler: this.compiler,
      shared: false,
      module: (asset, timeoutMs = SCRIPT_TIMEOUT_MS) => this.module(asset, timeoutMs),
      table: (table, need) => this.table(this.assetAt(path, table), need),
      tableId: (table) => this.tableId(this.assetAt(path, table)),
      storage: (location, ssh) =>
        this.registry.storage(schemeOf(location) ? location : resolve(directory, location), { ...ssh, directory }),
      outputs: () => ({
        store: storeLocation(),
        needsWholeFeed: [...this.sinks.values()].some(({ needsWholeFeed }) => needsWholeFeed),
        sinks: Object.fromEntries([...this.sinks].flatMap(([sink, { files }]) => (files ? [[sink, files]] : []))),
      }),
      service: serviceAddress,
    };
  }

  /** For a message that came from the scripts on another thread: learns the secrets that they name, and runs none. */
  async readScripts(): Promise<void> {
    for (const { kind, path } of this.definition.assets) {
      if (kind === 'module') this.learnSecrets(await this.assets.module(path));
    }
  }

  private learnSecrets(code?: string): void {
    for (const [value, placeholder] of environmentSecrets(code)) this.secrets.set(value, placeholder);
    const destinations = [...this.sinks.values()].map(({ destination }) => destination);
    this.redactor = redactor(new Map([...this.secrets, ...this.definition.secrets]), destinations);
  }

  private async module(path: string, timeoutMs: number): Promise<Record<string, unknown>> {
    const code = await this.assets.module(path);
    // Afterwards, since a module may load more variables into the environment.
    return importModule(path, placed(code, this.definition.directory), timeoutMs).finally(() =>
      this.learnSecrets(code),
    );
  }

  /** Two steps may ask one URL with different headers. */
  private assetAt(step: Path, path: string): Asset {
    const isOwn = ({ at }: Asset): boolean => step.every((key, depth) => key === at[depth]);
    return this.definition.assets.find((asset) => asset.path === path && isOwn(asset)) as Asset;
  }

  /** A pinned table's key is never that of other bytes. One on disk or on a server may change. */
  private async tableId(asset: Asset): Promise<string> {
    const [file] = (await this.assets.table(asset)) ?? [];
    return file?.in === 'store' ? file.key + file.name : randomUUID();
  }

  private async *table(asset: Asset, need: Need): AsyncIterable<Fields[]> {
    const shown = isRemote(asset) ? bareUrl(this.context(asset.at).written as string) : asset.path;
    mark(`The reading of the table ${shown}`);
    for await (const batch of this.tableBatches(asset, need)) {
      const rows = [...batch.rows];
      const bad = rows.find(({ problem }) => problem !== undefined);
      if (bad) throw new Fault('permanent', `The table ${shown}, line ${bad.line}: ${bad.problem}. Mend the table.`);
      yield rows.map(({ record }) => record as Fields);
    }
  }

  private async *tableBatches(asset: Asset, need: Need): AsyncIterable<Batch> {
    const files = await this.assets.table(asset);
    for (const file of files ?? []) yield* this.reading(need, this.plainInputs).file(file);
    if (files) return;
    const { source, inputs } = await tableSource(this, asset);
    try {
      yield* source.peek(this.reading(need, inputs), new AbortController().signal);
    } catch (error) {
      throw tableFault(this, asset, error);
    }
  }
}
