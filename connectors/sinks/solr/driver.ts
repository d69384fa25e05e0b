import { Fault } from '../../../core/faults.ts';
import type { RunScope } from '../../../core/run.ts';
import type { Client } from '../search/client.ts';
import type {
  Aliases,
  Connection,
  Driver,
  Filter,
  Generations,
  Listing,
  Located,
  Stored,
  Traits,
} from '../search/driver.ts';
import type { Channel } from '../search/fence/channel.ts';
import { MARK } from '../search/ids/marks.ts';
import type { Plan } from '../search/plan.ts';
import { ReplyError } from '../search/reply-error.ts';
import type { NewField } from '../search/schema/schema.ts';
import type { SearchSettings } from '../search/settings.ts';
import { aliasesOf } from './cluster/aliases.ts';
import { explainAbsence } from './cluster/collections.ts';
import { commit, ensureLeaders } from './cluster/commit.ts';
import { deleteConfigset } from './cluster/configsets.ts';
import {
  countMatches,
  lacksField,
  latestVersion,
  listIds,
  NEST_PATH,
  PARENTS,
  queryOf,
  search,
  searchAsUser,
  searchParents,
} from './cluster/documents.ts';
import { epochOf } from './cluster/epoch.ts';
import { identify } from './cluster/identity.ts';
import { SolrConnection } from './connection.ts';
import { configsetOf } from './create.ts';
import { exportValues } from './export.ts';
import { generationsOf } from './generations.ts';
import { listWritten } from './listing.ts';
import { type Existing, locateFor, provide, traitsOf } from './provide.ts';
import { findDocuments, whyIncomplete } from './read-back.ts';
import { addFields, retypeFields } from './schema/additions.ts';
import { SolrSchema } from './schema/schema.ts';
import { Template } from './schema/template.ts';
import { deleteWithChildren, update } from './update.ts';

/** How long a schema serves for reading documents. */
const FRESH_MS = 1000;

export class SolrDriver implements Driver {
  readonly title = 'Solr';
  readonly aliases: Aliases;
  readonly generations: Generations;
  private readonly client: Client;
  private readonly settings: SearchSettings;
  private readonly recent = new Map<string, { schema: SolrSchema; at: number }>();

  constructor(client: Client, settings: SearchSettings) {
    this.client = client;
    this.settings = settings;
    this.aliases = aliasesOf(client);
    this.generations = generationsOf(client, settings.collection);
  }

  get url(): string {
    return this.client.url;
  }

  link(): string {
    return `${this.url}/${this.settings.collection}/select?q=*:*`;
  }

  identify(): Promise<string[]> {
    return identify(this.client, this.settings.collection);
  }

  explain(error: unknown, index: string, made: boolean): Promise<unknown> {
    return explainAbsence(this.client, index, error, made);
  }

  locate(): Promise<Existing | undefined> {
    return locateFor(this.client, this.settings);
  }

  inspect(located: Existing): Promise<Traits> {
    return traitsOf(this.client, located);
  }

  async template(): Promise<SolrSchema | undefined> {
    return (await Template.load(this.client))?.schema;
  }

  provide(scope: RunScope, live: Existing | undefined, fields: NewField[]): Promise<Located> {
    return provide(this.client, this.settings, scope, live, fields);
  }

  clearUp({ run }: RunScope): Promise<void> {
    return deleteConfigset(this.client, configsetOf(this.settings, run));
  }

  async schema(index: string): Promise<SolrSchema> {
    const schema = await SolrSchema.load(this.client, index);
    if (this.recent.size > 1) this.recent.delete(this.recent.keys().next().value as string);
    this.recent.set(index, { schema, at: Date.now() });
    return schema;
  }

  addFields(plan: Plan, known: SolrSchema, fields: NewField[]): Promise<SolrSchema> {
    return addFields(this.client, plan, known, fields);
  }

  retypeFields({ collection }: Plan, known: SolrSchema, fields: NewField[]): Promise<SolrSchema> {
    return retypeFields(this.client, collection, known, fields);
  }

  open(plan: Plan, { stream }: RunScope): Promise<Connection> {
    return SolrConnection.open(this.client, plan, stream);
  }

  async deleteMarked({ collection }: Plan, marks: string[], channel: Channel): Promise<void> {
    const body = deleteWithChildren(await this.queryOf(collection, { marks }), await this.recentSchema(collection));
    await update(this.client, channel, collection, { body });
  }

  async commit(plan: Plan, quietly = false): Promise<void> {
    await commit(this.client, plan, !quietly);
  }

  behind(plan: Plan): Promise<string[]> {
    return ensureLeaders(this.client, plan);
  }

  epoch(plan: Plan): Promise<string | undefined> {
    return epochOf(this.client, plan);
  }

  async latestVersion(index: string): Promise<string | undefined> {
    return latestVersion(this.client, index, await this.keyOf(index));
  }

  async listWritten(listing: Listing): Promise<string[]> {
    return listWritten({ ...listing, client: this.client, key: await this.keyOf(listing.plan.collection) });
  }

  async count(index: string, filter: Filter = {}): Promise<number> {
    // A field may be in use by children alone.
    const find = filter.has ? search : searchParents;
    try {
      return (await find(this.client, index, { q: await this.queryOf(index, filter), rows: 0 })).response.numFound;
    } catch (error) {
      if (lacksField(error, filter.has ?? MARK)) return 0;
      throw error;
    }
  }

  async *ids(index: string, filter: Filter = {}): AsyncIterable<string[]> {
    yield* listIds(this.client, index, await this.keyOf(index), await this.queryOf(index, filter), searchParents);
  }

  values(plan: Plan, field: string, tags: string[], signal: AbortSignal): AsyncIterable<string[]> {
    return exportValues(this.client, plan, field, tags, signal);
  }

  async firstMark(index: string, from: string): Promise<string | undefined> {
    const query = { q: `${MARK}:[${from} TO g]`, defType: 'lucene', fl: MARK, sort: `${MARK} asc`, rows: 1 };
    try {
      const reply = await this.client.json<{ response: { docs: { [MARK]?: string }[] } }>({
        path: `${index}/select`,
        query,
      });
      return reply.response.docs[0]?.[MARK];
    } catch (error) {
      // Nothing has been synced there yet. If it is a core that is missing, `prepare` says so.
      if (error instanceof ReplyError && (error.said.includes(MARK) || error.status === 404)) return undefined;
      throw error;
    }
  }

  async find(index: string, ids: string[], hidden: string[] = []): Promise<Stored[]> {
    return findDocuments(this.client, index, await this.recentSchema(index), ids, hidden);
  }

  async whyIncomplete(index: string, ids: string[]): Promise<string | undefined> {
    return whyIncomplete(this.client, index, await this.recentSchema(index), ids);
  }

  async search(index: string, q: string, rows: number): Promise<{ count: number; ids: string[] }> {
    const schema = await this.schema(index);
    const key = schema.uniqueKey;
    // An `fq` takes the place of the handler's own.
    const hasChildren = schema.has(NEST_PATH) && (await countMatches(this.client, index, `${NEST_PATH}:*`)) > 0;
    const { response } = await searchAsUser(this.client, index, {
      q,
      rows,
      fl: key,
      ...(hasChildren && { fq: PARENTS }),
    });
    if (!response) throw new Fault('permanent', `${index}/select gave no list of documents.`);
    return { count: response.numFound, ids: response.docs.map((document) => String(document[key])) };
  }

  private async recentSchema(index: string): Promise<SolrSchema> {
    const recent = this.recent.get(index);
    return recent && Date.now() - recent.at < FRESH_MS ? recent.schema : this.schema(index);
  }

  private async keyOf(index: string): Promise<string> {
    return (await this.recentSchema(index)).uniqueKey;
  }

  private queryOf(index: string, filter: Filter): Promise<string> {
    return queryOf(filter, () => this.keyOf(index));
  }
}
