import { fromJson, toJson } from '../../../core/json.ts';
import type { Client } from '../search/client.ts';
import type { Change, Connection, Current, Outcome } from '../search/driver.ts';
import type { Channel } from '../search/fence/channel.ts';
import { ReplyError } from '../search/reply-error.ts';
import type { Schema } from '../search/schema/schema.ts';
import { type Action, bodyOf, headOf, OF_ITEMS, type Reply, readItems } from './bulk.ts';
import { type Cause, describeCause } from './client.ts';
import { type Index, shardsOf } from './indexes.ts';
import type { Mapping } from './schema/mapping.ts';
import { fieldsOf, type Held, setField, visibleIn } from './source.ts';
import { versionOf } from './versions.ts';

/** A longer one fails the whole request. */
const ID_BYTES = 512;
const STATUSES: Record<string, number> = {
  index_not_found_exception: 404,
  security_exception: 403,
  index_closed_exception: 400,
};

const revisionOf = ({ _seq_no, _primary_term }: Held): string => `${_seq_no} ${_primary_term}`;
const needsReading = ({ kind, revision }: Change): boolean =>
  kind === 'update' || (kind === 'delete' && revision === null);

export class OpenSearchConnection implements Connection {
  private readonly client: Client;
  private readonly index: Index;
  private readonly routing: string | undefined;

  constructor(client: Client, index: Index, routing: string | undefined) {
    this.client = client;
    this.index = index;
    this.routing = routing;
  }

  shardOf(): undefined {}

  forget(): void {}

  async write(changes: Change[], { channel }: { channel: Channel }): Promise<Outcome> {
    const outcome: Outcome = { refused: new Map(), conflicts: [], declined: new Map() };
    const read = await this.read(
      changes.filter(needsReading).map(({ id }) => id),
      [],
      true,
    );
    const held = new Map(read.map((document) => [document._id, document]));
    const actions: Action[] = [];
    for (const change of changes) {
      const { id, revision } = change;
      const document = held.get(id);
      if (id.length > ID_BYTES / 3 && Buffer.byteLength(id) > ID_BYTES) {
        if (change.kind !== 'delete') outcome.refused.set(change, `OpenSearch takes ids of up to ${ID_BYTES} bytes.`);
      } else if (change.kind === undefined) {
        actions.push({ change, head: headOf('index', id, revision), bytes: change.bytes });
      } else if (
        needsReading(change) &&
        revision !== undefined &&
        revision !== (document ? revisionOf(document) : null)
      ) {
        outcome.conflicts.push(change);
      } else if (change.kind === 'update') {
        actions.push(updating(change, document));
      } else if (revision !== null) {
        actions.push({ change, head: headOf('delete', id, revision) });
      }
    }
    if (actions.length > 0) await this.send(actions, channel, outcome);
    return outcome;
  }

  async get(
    ids: string[],
    { fields, whole, schema }: { fields: string[]; whole?: boolean; schema: Schema },
  ): Promise<Current[]> {
    const hidden = fields.filter((name) => name.startsWith('_penstock_'));
    const found = await this.read(ids, hidden, whole || hidden.length < fields.length);
    // A get does not name the shard.
    const isSeries = shardsOf(this.index) === 1;
    return found.map((document) => ({
      id: document._id,
      version: isSeries ? versionOf(this.index, 0, document._seq_no) : undefined,
      revision: revisionOf(document),
      fields: fieldsOf(document, schema as Mapping),
    }));
  }

  private async read(ids: string[], hidden: string[], source: boolean): Promise<Held[]> {
    if (ids.length === 0) return [];
    const { client, index, routing } = this;
    const path = `${index.name}/_mget`;
    const query = { stored_fields: hidden.join(',') || undefined, _source: source, routing };
    const request = { path, query, body: JSON.stringify({ ids }) };
    const { docs } = await client.json<{ docs: (Held & { found?: boolean; error?: Cause })[] }>(request, fromJson);
    const error = docs.find((document) => document.error)?.error;
    if (error) throw client.refusal(STATUSES[error.type ?? ''] ?? 503, path, describeCause(error));
    return docs.filter(({ found }) => found);
  }

  /** Without `require_alias`, a write to a name that is gone would create an index of that name. */
  private async send(actions: Action[], channel: Channel, outcome: Outcome): Promise<void> {
    const query = { require_alias: true, filter_path: OF_ITEMS };
    const request = { query, body: bodyOf(actions), type: 'application/x-ndjson' };
    try {
      await channel.send(async ({ alias, ...passage }) => {
        const reply = await this.client.json<Reply>({ ...request, ...passage, path: `${alias}/_bulk` });
        readItems(this.client, actions, reply, outcome);
      });
    } catch (error) {
      if (!(error instanceof ReplyError && error.status === 413)) throw error;
      const half = actions.length >> 1;
      if (half === 0) return void outcome.refused.set((actions[0] as Action).change, error.message);
      await this.send(actions.slice(0, half), channel, outcome);
      await this.send(actions.slice(half), channel, outcome);
    }
  }
}

/**
 * Writes the whole document again, unless it has changed meanwhile. OpenSearch's own partial update does so too, but
 * keeps a null, and puts `a.b` beside `{ a: { b } }`.
 */
function updating(change: Change & { kind: 'update' }, document: Held | undefined): Action {
  const source = document ? visibleIn(document) : { id: change.id };
  for (const [name, value] of Object.entries(change.fields)) setField(source, name, value);
  const head = headOf('index', change.id, document ? revisionOf(document) : null, document !== undefined);
  return { change, head, bytes: Buffer.from(`,${toJson(source)}`) };
}
