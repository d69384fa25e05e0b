import type { Change, Connection, Current, Outcome } from '../driver.ts';
import type { Schema } from '../schema/schema.ts';
import type { Drafts } from './drafts.ts';

/** Above that of any document that is really there. */
const DRAFT_VERSION = 2n ** 64n;

/** Writes drafts, and reads them in place of the index's documents. */
export class DryConnection implements Connection {
  private readonly drafts: Drafts;
  /** Undefined if the run's index starts empty. */
  private readonly base: { connection: Connection; schema: Schema } | undefined;

  constructor(drafts: Drafts, base: DryConnection['base']) {
    this.drafts = drafts;
    this.base = base;
  }

  shardOf(): undefined {}

  forget(): void {
    this.base?.connection.forget();
  }

  async get(ids: string[], { fields, whole = false }: { fields: string[]; whole?: boolean }): Promise<Current[]> {
    const found: Current[] = [];
    const others: string[] = [];
    for (const id of ids) {
      const draft = this.drafts.get(id);
      if (draft === undefined) others.push(id);
      else if (draft.fields) found.push({ id, fields: draft.fields, version: DRAFT_VERSION, revision: 'draft' });
    }
    if (!this.base || others.length === 0) return found;
    const { connection, schema } = this.base;
    const wanted = { fields: fields.filter((name) => schema.has(name) || schema.isDynamic(name)), whole, schema };
    return found.concat(await connection.get(others, wanted));
  }

  /** Nobody else writes drafts, so the only conflict is with a document that was not expected. */
  async write(changes: Change[]): Promise<Outcome> {
    const { drafts } = this;
    const unexpected = changes.flatMap(({ id, revision }) => (revision === null ? id : []));
    const present = new Set((await this.get(unexpected, { fields: [] })).map(({ id }) => id));
    const conflicts: Change[] = [];
    for (const change of changes) {
      const { id } = change;
      if (change.revision === null && present.has(id)) conflicts.push(change);
      else if (change.kind === 'delete') drafts.put(id, undefined);
      else if (change.kind === 'update') {
        const before = drafts.get(id);
        drafts.put(id, { ...before?.fields, ...change.fields }, before?.isPatch ?? true);
      } else drafts.put(id, change.bytes.toString('utf8', 1));
    }
    return { refused: new Map(), conflicts, declined: new Map() };
  }
}
