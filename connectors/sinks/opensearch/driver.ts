import { Fault } from '../../../core/faults.ts';
import type { RunScope } from '../../../core/run.ts';
import { RunWriter } from '../../notes/runs.ts';
import { type Client, originOf, unlessRefused } from '../search/client.ts';
import type { Connection, Driver, Engine, Filter, Listing, Located, Stored, Traits } from '../search/driver.ts';
import type { Channel } from '../search/fence/channel.ts';
import { FOUND } from '../search/ids/fates.ts';
import { MARK } from '../search/ids/marks.ts';
import type { Plan } from '../search/plan.ts';
import { ReplyError } from '../search/reply-error.ts';
import { fieldName } from '../search/schema/flatten.ts';
import type { NewField, Schema } from '../search/schema/schema.ts';
import type { SearchSettings } from '../search/settings.ts';
import { OpenSearchAliases } from './aliases.ts';
import { connect } from './client.ts';
import { OpenSearchConnection } from './connection.ts';
import { OpenSearchGenerations } from './generations.ts';
import { commit, epochOf, replicasBehind } from './health.ts';
import { createIndex, findIndex, type Index, loadIndex, pageOf, shardsOf } from './indexes.ts';
import { addFields } from './schema/additions.ts';
import { Mapping } from './schema/mapping.ts';
import type { Addition } from './schema/templates.ts';
import { Searcher } from './searcher.ts';
import type { OpenSearchSettings } from './settings.ts';
import { generationShape, newShape } from './shapes.ts';

const TITLE = 'OpenSearch';
/** Documents have their id in `_source` too, as in Solr. */
const ID_FIELD: Addition = { name: 'id', type: 'string', list: false, declared: true };

export function engineFor(own: OpenSearchSettings): Engine {
  return {
    title: TITLE,
    destination: `${own.url?.map(originOf).sort().join(',') ?? 'opensearch'}/${own.index}`,
    fenceNeeds: 'the right to manage aliases',
    blank: new Mapping({}),
    connect: async (settings, context) => new OpenSearchDriver(await connect(own, context), settings),
  };
}

class OpenSearchDriver implements Driver {
  readonly title = TITLE;
  readonly aliases: OpenSearchAliases;
  readonly generations: OpenSearchGenerations;
  private readonly client: Client;
  private readonly settings: SearchSettings;

  constructor(client: Client, settings: SearchSettings) {
    this.client = client;
    this.settings = settings;
    this.aliases = new OpenSearchAliases(client, settings.collection);
    this.generations = new OpenSearchGenerations(client, settings.collection);
  }

  get url(): string {
    return this.client.url;
  }

  link(): string {
    return `${this.url}/${this.settings.collection}/_search`;
  }

  async identify(): Promise<string[]> {
    const { client, settings } = this;
    const index = await findIndex(client, settings.collection);
    const about = await client.json<{ cluster_uuid?: string }>({ path: '' }).catch(unlessRefused);
    const name = `${about?.cluster_uuid ? `opensearch cluster ${about.cluster_uuid}` : client.host}/${settings.collection}`;
    // This one takes fewer rights, and is the same through an alias.
    return index ? [name, `opensearch index ${index.settings['index.uuid']}`] : [name];
  }

  async explain(error: unknown, index: string, made: boolean): Promise<unknown> {
    if (!(error instanceof ReplyError && error.isAbsence)) return error;
    const isGone = made && (await findIndex(this.client, index).catch(() => true)) === undefined;
    if (isGone)
      return new Fault('permanent', `${TITLE} at ${this.url} no longer has ${index}. It was deleted during the run.`);
    return made || error.said ? new Fault('transient', error.message) : error;
  }

  async locate(): Promise<Index | undefined> {
    const { collection, mode } = this.settings;
    const index = await findIndex(this.client, collection);
    if (mode !== 'rebuild' || index?.name !== collection) return index;
    throw new Fault(
      'pipeline',
      `mode: rebuild swaps an alias, and ${collection} is a real index, which no alias can hide. Use mode: sync, or name a new index. Or put an alias in its place: PUT /${collection}/_block/write, then POST /${collection}/_clone/${collection}-1 with {"settings":{"index.blocks.write":null}}, and once its health is not red POST /_aliases with {"actions":[{"remove_index":{"index":"${collection}"}},{"add":{"index":"${collection}-1","alias":"${collection}"}}]}`,
    );
  }

  async inspect(located: Located): Promise<Traits> {
    const { mappings } = located as Index;
    const ours = mappings._meta?.penstock?.ours === true;
    return { schema: new Mapping(mappings), ours, ascii: false, cloud: true, copied: true };
  }

  async provide(scope: RunScope, live: Located | undefined): Promise<Index> {
    const { client, settings } = this;
    const index = live as Index | undefined;
    if (index) await this.refuseRouting(index);
    if (settings.mode !== 'rebuild' || scope.run.replays)
      return index ?? createIndex(client, settings.collection, newShape());
    const name = this.generations.nameFor(scope.run);
    return createIndex(client, name, generationShape(name, index, settings, scope));
  }

  async schema(index: string): Promise<Mapping> {
    return new Mapping((await loadIndex(this.client, index)).mappings);
  }

  addFields({ collection, declared = [] }: Plan, known: Schema, fields: NewField[]): Promise<Schema> {
    const names = declared.map((path) => fieldName(path, known, false));
    const added = fields.map((field): Addition => ({ ...field, declared: names.includes(field.name) }));
    return addFields(this.client, collection, known as Mapping, [ID_FIELD, ...added]);
  }

  async open({ collection }: Plan): Promise<Connection> {
    const [index, alias] = await Promise.all([loadIndex(this.client, collection), this.aliases.own()]);
    return new OpenSearchConnection(this.client, index, alias?.index_routing);
  }

  /** It passes over a document that has been written since its search. */
  async deleteMarked({ collection }: Plan, marks: string[], channel: Channel): Promise<void> {
    const query = { scroll_size: pageOf(await loadIndex(this.client, collection)) };
    const body = JSON.stringify({ query: { terms: { [MARK]: marks } }, conflicts: 'proceed' });
    await channel.send(({ alias, ...passage }) =>
      this.client.json({ ...passage, path: `${alias}/_delete_by_query`, query, body }),
    );
  }

  async commit({ collection }: Plan, quietly = false): Promise<void> {
    await commit(this.client, await loadIndex(this.client, collection), quietly);
  }

  behind({ collection }: Plan): Promise<string[]> {
    return replicasBehind(this.client, collection);
  }

  async epoch({ collection }: Plan): Promise<string | undefined> {
    return epochOf(this.client, await loadIndex(this.client, collection));
  }

  async latestVersion(index: string): Promise<string> {
    return (await this.searcher(index)).latestVersion();
  }

  async listWritten({ store, plan, attempt, version, folder }: Listing): Promise<string[]> {
    const found = new RunWriter(store, `${folder}/found`);
    for await (const ids of this.ids(plan.collection, { after: version })) {
      attempt.signal.throwIfAborted();
      for (const id of ids) found.note(id, FOUND);
      await found.saveIfFull();
    }
    await found.save();
    return found.keys;
  }

  async count(index: string, filter: Filter = {}): Promise<number> {
    return (await this.searcher(index)).count(filter);
  }

  async *ids(index: string, filter: Filter = {}): AsyncIterable<string[]> {
    yield* (await this.searcher(index)).ids(filter);
  }

  async *values({ collection }: Plan, field: string, tags: string[], signal: AbortSignal): AsyncIterable<string[]> {
    yield* (await this.searcher(collection)).values(field, tags, signal);
  }

  async firstMark(name: string, from: string): Promise<string | undefined> {
    const index = await findIndex(this.client, name);
    return index && new Searcher(this.client, index).firstMark(from);
  }

  async find(index: string, ids: string[], hidden: string[] = []): Promise<Stored[]> {
    return (await this.searcher(index)).find(ids, hidden);
  }

  async whyIncomplete(index: string): Promise<string | undefined> {
    const { gap } = await this.schema(index);
    return gap && `In ${index}, ${gap}.`;
  }

  async search(index: string, query: string, rows: number): Promise<{ count: number; ids: string[] }> {
    return (await this.searcher(index)).top({ query: { query_string: { query } } }, rows);
  }

  private async searcher(index: string): Promise<Searcher> {
    return new Searcher(this.client, await loadIndex(this.client, index));
  }

  /** A record has no routing value, so its document would be a second one, in another shard. */
  private async refuseRouting(index: Index): Promise<void> {
    const { collection } = this.settings;
    if (index.aliases[collection]?.index_routing !== undefined) return;
    const hasRouted = async (): Promise<boolean> =>
      shardsOf(index) > 1 && (await new Searcher(this.client, index).count({ has: '_routing' })) > 0;
    if (!index.mappings._routing?.required && !(await hasRouted())) return;
    throw new Fault(
      'pipeline',
      `The documents of ${collection} have routing values, and Penstock routes by id. Name an alias of it that has an index_routing, or another index. Nothing was written.`,
    );
  }
}
