import type { Refusal } from '../../../core/sink.ts';

/** A change, as Solr takes it. */
export interface Posted {
  id: string;
  /** A comma, then the document's JSON. */
  bytes: Buffer;
}

/** Gives Solr's complaint if it refuses these, and throws if it refuses an update with none. */
type Post = (documents: Posted[]) => Promise<string | undefined>;

const NAMED = /\[doc=(.*?)\] |document id (.*?) to the index/s;
const SMALLEST_STRIDE = 16;
const CLOSING = Buffer.from(']');

const NO_DOCUMENTS = Buffer.from('[]');

export function bodyOf(documents: Posted[]): Buffer {
  if (documents.length === 0) return NO_DOCUMENTS;
  return Buffer.concat([...documents.map(({ bytes }) => bytes), CLOSING]).fill('[', 0, 1);
}

/**
 * Solr stops a batch at a bad document, and what it kept of the others is not always a prefix. So those are sent
 * again, in order, and a document is refused only when it fails alone. Solr's message usually names it, which makes
 * that three requests for each; else the batch is halved.
 */
export async function postIsolating(documents: Posted[], post: Post): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  let probed = false;
  let stride = documents.length;

  async function settle(from: number, to: number): Promise<void> {
    for (let start = from; start < to;) {
      const end = Math.min(start + stride, to);
      const part = documents.slice(start, end);
      const said = await post(part);
      if (said === undefined) {
        stride = Math.max(stride, 2 * part.length);
        start = end;
        continue;
      }
      const named = NAMED.exec(said);
      const suspect = named ? part.findIndex(({ id }) => id === (named[1] ?? named[2])) : -1;
      if (suspect < 0 && !probed) {
        await post([]);
        probed = true;
      }
      if (part.length === 1) {
        refusals.push({ index: start++, reason: `Solr refused the document: ${said}` });
      } else if (suspect < 0) {
        const middle = start + (part.length >> 1);
        await settle(start, middle);
        await settle(middle, end);
        start = end;
      } else {
        await settle(start, start + suspect);
        await settle(start + suspect, start + suspect + 1);
        start += suspect + 1;
        // Where bad documents are close together, sending all the rest each time would take quadratic time.
        stride = Math.max(2 * suspect, SMALLEST_STRIDE);
      }
    }
  }

  await settle(0, documents.length);
  return refusals;
}
