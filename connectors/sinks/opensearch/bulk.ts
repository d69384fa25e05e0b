import type { Client } from '../search/client.ts';
import type { Change, Outcome } from '../search/driver.ts';
import { type Cause, describeCause } from './client.ts';

/** One item of a `_bulk` request. */
export interface Action {
  change: Change;
  /** Its first line. */
  head: string;
  /** A comma, then the document's JSON. A delete has none. */
  bytes?: Buffer | undefined;
}

interface Item {
  status: number;
  result?: string;
  error?: Cause;
}

export interface Reply {
  items?: Record<string, Item>[];
}

/** Leaves the rest out of a reply. */
export const OF_ITEMS = 'items.*.status,items.*.result,items.*.error';

const NEWLINE = 10;
/** OpenSearch gives these the status of a bad document, though any other would fare no better. */
const NO_DOCUMENTS_FAULT =
  /^(index_closed|routing_missing|validation|invalid_index_name)_exception|^\w+: (pipeline with id|no write index|only write ops)/;
const DROPPED = "The index's ingest pipeline dropped the document.";

/** `revision` is as in `Change`. With `isProcessed` the document has been through the index's ingest pipeline. */
export function headOf(
  kind: 'index' | 'delete',
  id: string,
  revision: Change['revision'],
  isProcessed = false,
): string {
  const [sequence, term] = revision?.split(' ') ?? [];
  const condition = revision ? `,"if_seq_no":${sequence},"if_primary_term":${term}` : '';
  const pipeline = isProcessed ? ',"pipeline":"_none"' : '';
  return `{"${revision === null ? 'create' : kind}":{"_id":${JSON.stringify(id)}${condition}${pipeline}}}`;
}

export function bodyOf(actions: Action[]): Buffer {
  let size = 0;
  for (const { head, bytes } of actions) size += Buffer.byteLength(head) + (bytes?.length ?? 0) + 1;
  const body = Buffer.allocUnsafe(size);
  let at = 0;
  for (const { head, bytes } of actions) {
    at += body.write(head, at);
    if (bytes) {
      body.set(bytes, at);
      body[at] = NEWLINE;
      at += bytes.length;
    }
    body[at++] = NEWLINE;
  }
  return body;
}

/** A reply is a 200 whatever became of its items. Throws for one that failed through no fault of its document. */
export function readItems(client: Client, actions: Action[], { items }: Reply, outcome: Outcome): void {
  if (items?.length !== actions.length) throw client.strangeReply();
  for (const [at, { change }] of actions.entries()) {
    const { index, create, delete: deleted } = items[at] as Record<string, Item>;
    const { status, result, error } = (index ?? create ?? deleted) as Item;
    if (!error) {
      if (result === 'noop') outcome.refused.set(change, DROPPED);
      continue;
    }
    const said = describeCause(error);
    // A pipeline's `fail` processor is its author's way to refuse a document.
    const isRefusal = (status === 400 && !NO_DOCUMENTS_FAULT.test(said)) || error.type === 'fail_processor_exception';
    if (status === 409) outcome.conflicts.push(change);
    else if (isRefusal) outcome.refused.set(change, `OpenSearch refused the document: ${said}${adviceOn(said)}`);
    else throw client.refusal(status, '_bulk', said);
  }
}

function adviceOn(said: string): string {
  const list = /mapped as a nested object: \[(.+?)\]/.exec(said)?.[1];
  return list === undefined ? '' : `. Name ${list} under the sink's children.`;
}
