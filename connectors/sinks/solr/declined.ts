import type { Fields } from '../../../core/records.ts';
import { fieldsOf } from '../search/posted.ts';
import { isStoredAs } from '../search/schema/sameness.ts';
import { CHILDREN, NEST_PATH, VERSION, versionOf } from './cluster/documents.ts';
import type { Posted } from './refusals.ts';
import type { SolrSchema } from './schema/schema.ts';

/** A real-time get of these fields. */
type Get = (ids: string[], fields: string) => Promise<Fields[]>;

/**
 * An update chain may decline a document because of the one that Solr has, with a 409 or in silence. That is no refusal
 * if Solr has this very document, as it does when a batch is sent twice. One of these serves one batch.
 */
export class Declines {
  /** The version of the document that Solr kept in the place of each. */
  readonly kept = new Map<Posted, bigint>();
  private readonly batch: Posted[];
  private readonly schema: SolrSchema;
  private readonly get: Get;

  constructor(batch: Posted[], schema: SolrSchema, get: Get) {
    this.batch = batch;
    this.schema = schema;
    this.get = get;
  }

  async versions(documents: Posted[]): Promise<Map<string, bigint | undefined>> {
    const stored = await this.stored(documents, `${this.schema.uniqueKey},${VERSION}`);
    return new Map([...stored].map(([id, document]) => [id, versionOf(document)]));
  }

  /** Those that Solr holds neither as they are, nor as a later one of the batch with their id is. */
  async lacking(documents: Posted[]): Promise<Posted[]> {
    const stored = await this.stored(documents, `*,${VERSION}${this.schema.has(NEST_PATH) ? `,${CHILDREN}` : ''}`);
    const settled = new Set<Posted>();
    const held = new Set<string>();
    const asked = new Set(documents);
    for (const document of this.batch.toReversed()) {
      const { id } = document;
      const kept = stored.get(id);
      if (kept === undefined) continue;
      const { [VERSION]: _, ...sent } = fieldsOf(document);
      if (held.has(id) || isStoredAs(this.schema, sent, kept)) held.add(id);
      if (!asked.has(document)) continue;
      if (held.has(id)) settled.add(document);
      this.kept.set(document, versionOf(kept) ?? 0n);
    }
    return documents.filter((document) => !settled.has(document));
  }

  /** Solr has taken these after all. */
  forget(documents: Posted[]): void {
    for (const document of documents) this.kept.delete(document);
  }

  /**
   * Which of these acknowledged documents may have changed nothing, given the versions from before they were sent. Of
   * an id that came twice the version shows only that one was taken.
   */
  async unmoved(documents: Posted[], before: Map<string, bigint | undefined>): Promise<Posted[]> {
    const after = await this.versions(documents.filter(({ id }) => before.get(id) !== undefined));
    const last = new Map(documents.map((document) => [document.id, document]));
    const repeated = new Set(documents.flatMap((document) => (last.get(document.id) === document ? [] : document.id)));
    return documents.filter((document) => {
      const { id } = document;
      return (after.has(id) && after.get(id) === before.get(id)) || (repeated.has(id) && last.get(id) === document);
    });
  }

  private async stored(documents: Posted[], fields: string): Promise<Map<string, Fields>> {
    const found = await this.get(
      documents.map(({ id }) => id),
      fields,
    );
    return new Map(found.map((document) => [String(document[this.schema.uniqueKey]), document]));
  }
}
