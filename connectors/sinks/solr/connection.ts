import { Fault } from '../../../core/faults.ts';
import { fromJson, toJson } from '../../../core/json.ts';
import type { Client, Request } from '../search/client.ts';
import type { Change, Connection, Current, Outcome } from '../search/driver.ts';
import type { Channel } from '../search/fence/channel.ts';
import type { Plan } from '../search/plan.ts';
import { ReplyError } from '../search/reply-error.ts';
import { UPDATED } from '../search/updated.ts';
import { getDocuments, idsQuery, VERSION } from './cluster/documents.ts';
import { type Address, Leaders } from './cluster/leaders.ts';
import { Declines } from './declined.ts';
import { type Complaint, postAll, postWatching, type Reply, toleratedIn } from './posting.ts';
import { FieldList } from './read-back.ts';
import { bodyOf, type Posted, postIsolating } from './refusals.ts';
import { SolrSchema } from './schema/schema.ts';
import { deleteWithChildren, update } from './update.ts';

const COMMIT_WITHIN_MS = 1000;
/** A smaller batch costs less to watch. */
const WORTH_A_TRIAL = 100;
/** Statuses by which Solr may be objecting to a document. */
const REFUSING = [400, 409, 413];
/** A `_version_` that we gave did not hold. An update chain's own conflicts have other words. */
const STALE = /version conflict for |Document not found for update/;

/** A get that opens a new searcher half way may give a wrong version, or none. Either is a conflict, and is read again. */
const UNMATCHED_VERSION = 2;

/** Solr stops at the first such document, and which of the others it took is not known. */
class Stale extends Error {}

/** A request's way to Solr. */
interface Way {
  address: Address | undefined;
  channel: Channel;
  schema: SolrSchema;
}

export class SolrConnection implements Connection {
  private readonly client: Client;
  private readonly plan: Plan;
  private readonly leaders: Leaders | undefined;
  private readonly query: NonNullable<Request['query']>;
  /** See `tryReplacing`. Once it is true, batches need no watching. */
  private replaces: boolean | undefined;

  static async open(client: Client, plan: Plan, stream: boolean): Promise<SolrConnection> {
    const connection = new SolrConnection(client, plan, stream);
    await connection.leaders?.ready();
    return connection;
  }

  private constructor(client: Client, plan: Plan, stream: boolean) {
    this.client = client;
    this.plan = plan;
    this.leaders = plan.cloud ? new Leaders(client, plan.collection) : undefined;
    // `maxErrors` makes a tolerant update chain stop at a bad document and answer with its status, as any other does.
    this.query = { commitWithin: stream ? COMMIT_WITHIN_MS : undefined, maxErrors: 0 };
  }

  shardOf(id: string): string | undefined {
    return this.leaders?.shardOf(id);
  }

  forget(): void {
    this.leaders?.forget();
  }

  async get(
    ids: string[],
    { fields, whole = false, schema }: { fields: string[]; whole?: boolean; schema: SolrSchema },
  ): Promise<Current[]> {
    const list = new FieldList(schema, fields, whole);
    return (await this.getRaw(ids, list.fl)).map((document) => ({
      ...list.read(document),
      revision: String(document[VERSION] ?? UNMATCHED_VERSION),
    }));
  }

  async write(
    changes: Change[],
    { shard, channel, schema }: Omit<Way, 'address'> & { shard: string | undefined },
  ): Promise<Outcome> {
    const way = { address: await this.leaders?.addressOf(shard), channel, schema };
    const outcome: Outcome = { refused: new Map(), conflicts: [], declined: new Map() };
    const deletes = changes.filter(({ kind }) => kind === 'delete');
    const writes = deletes.length > 0 ? changes.filter(({ kind }) => kind !== 'delete') : changes;
    try {
      if (writes.length > 0) await this.index(writes, way, outcome);
    } catch (error) {
      if (!(error instanceof Stale)) throw error;
      outcome.conflicts = writes;
    }
    if (deletes.length > 0) await this.delete(deletes, way, outcome);
    return outcome;
  }

  /** Indexes the documents in order, but for those that Solr refuses or ignores. */
  private async index(changes: Change[], way: Way, { refused, declined }: Outcome): Promise<void> {
    const documents = changes.map((change) => postedOf(change, way.schema.uniqueKey));
    const declines = new Declines(documents, way.schema, (ids, fl) => this.getRaw(ids, fl));
    const send = (some: Posted[]): Promise<Complaint | undefined> => this.send(bodyOf(some), some.length, way);
    const watching = this.plan.ignores && this.replaces !== true;
    const reasons = await (watching ? postWatching : postAll)(documents, send, declines);
    const isClean = reasons.size + declines.kept.size === 0;
    if (watching && isClean && this.replaces === undefined && documents.length >= WORTH_A_TRIAL)
      this.replaces ??= await this.tryReplacing(changes.at(-1) as Change, way, declines);
    for (const [at, document] of isClean ? [] : documents.entries()) {
      const [reason, version] = [reasons.get(document), declines.kept.get(document)];
      if (reason !== undefined) refused.set(changes[at] as Change, reason);
      if (version !== undefined) declined.set(changes[at] as Change, version);
    }
  }

  private async delete(changes: Change[], way: Way, { refused }: Outcome): Promise<void> {
    const { schema } = way;
    const documents = changes.map(({ id }) => ({ id, bytes: Buffer.alloc(0) }));
    const refusals = await postIsolating(documents, async (part) => {
      const ids = part.map(({ id }) => id);
      // Where an id does not name its shard, only a query reaches them all. One of too many ids is refused, and halved.
      const byQuery = this.plan.routed && ids.length > 0;
      const body = byQuery
        ? deleteWithChildren(idsQuery(schema.uniqueKey, ids), schema)
        : JSON.stringify({ delete: ids });
      return (await this.send(body, ids.length, way))?.said;
    });
    for (const { index, reason } of refusals) refused.set(changes[index] as Change, reason);
  }

  private getRaw(ids: string[], fl: string): ReturnType<typeof getDocuments> {
    const shards = this.leaders?.unrouted;
    return getDocuments(this.client, this.plan.collection, ids, shards ? { fl, shards } : { fl });
  }

  /**
   * Sends a document that Solr has just taken once more. A chain that ignores old versions or existing documents ignores
   * this too. Undefined if the reply does not tell, as for a document that was passed on to another core.
   */
  private async tryReplacing(change: Change, way: Way, declines: Declines): Promise<boolean | undefined> {
    // It could undo another feed's update.
    if (way.schema.has(UPDATED)) return undefined;
    const document = postedOf({ ...change, revision: undefined }, way.schema.uniqueKey);
    const query = { ...this.query, versions: true, 'json.nl': 'flat' };
    try {
      const { adds = [] } = await this.post<{ adds?: unknown[] }>({ query, body: bodyOf([document]) }, way, fromJson);
      if (adds.length === 0) return false;
      const stored = (await declines.versions([document])).get(document.id);
      return (stored !== undefined && String(stored) === String(adds[1])) || undefined;
    } catch (error) {
      if (error instanceof ReplyError && REFUSING.includes(error.status)) return false;
      throw error;
    }
  }

  private post<T>(
    request: Pick<Request, 'query' | 'body'>,
    { address, channel }: Way,
    parse?: (text: string) => unknown,
  ): Promise<T> {
    return update(
      this.client,
      channel,
      address?.core ?? this.plan.collection,
      { ...request, node: address?.node },
      parse,
    );
  }

  private async send(body: string | Buffer, count: number, way: Way): Promise<Complaint | undefined> {
    let complaint: Complaint | undefined;
    try {
      complaint = toleratedIn(await this.post<Reply>({ query: this.query, body }, way));
    } catch (error) {
      if (!(error instanceof ReplyError) || !REFUSING.includes(error.status) || count === 0) throw error;
      complaint = { said: error.said || `status ${error.status}`, conflict: error.status === 409 };
    }
    if (complaint && STALE.test(complaint.said)) throw new Stale();
    if (complaint) await this.ruleOutSchemaDrift(complaint.said, way.schema);
    return complaint;
  }

  /** A field that we know of and Solr does not is no document's fault. */
  private async ruleOutSchemaDrift(said: string, schema: SolrSchema): Promise<void> {
    const name = /unknown field '([^']+)'/.exec(said)?.[1];
    if (name === undefined || !schema.field(name)) return;
    const { collection } = this.plan;
    if ((await SolrSchema.load(this.client, collection)).field(name)) {
      throw new Fault('transient', `The new field ${name} has not reached all replicas of ${collection} yet.`);
    }
    throw new Fault('permanent', `The field ${name} was removed from ${collection} during the run. Run it again.`);
  }
}

/** A `_version_` of -1 says that there must be no such document. */
function postedOf(change: Change, key: string): Posted {
  const { id, revision } = change;
  if (change.kind === undefined && revision === undefined) return change;
  const condition = `"${VERSION}":${revision ?? -1}}`;
  if (change.kind === undefined)
    return { id, bytes: Buffer.concat([change.bytes.subarray(0, -1), Buffer.from(`,${condition}`)]) };
  let json = ',{';
  for (const [name, value] of Object.entries('fields' in change ? change.fields : {}))
    json += `${JSON.stringify(name)}:${name === key ? toJson(value) : `{"set":${toJson(value)}}`},`;
  return { id, bytes: Buffer.from(json + condition) };
}
