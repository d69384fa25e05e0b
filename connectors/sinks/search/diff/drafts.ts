import { DatabaseSync, type StatementSync } from 'node:sqlite';
import { fromJson, toJson } from '../../../../core/json.ts';
import type { Fields } from '../../../../core/records.ts';
import { IDS_A_QUERY } from '../driver.ts';

/** What a run would make of one document. */
export interface Draft {
  id: string;
  /** Undefined if it would be deleted. */
  fields: Fields | undefined;
  /** The document keeps its other fields, and null removes one. */
  isPatch: boolean;
}

type Row = { id: string; fields: string | null; isPatch: number };

const PAGE_CHARACTERS = 4 * 1024 * 1024;

function draftOf({ id, fields, isPatch }: Row): Draft {
  return {
    id: JSON.parse(id),
    fields: fields === null ? undefined : (fromJson(fields) as Fields),
    isPatch: isPatch > 0,
  };
}

/** The writes of a dry run, by id. SQLite keeps them in a temporary file, which goes with the process. */
export class Drafts {
  private readonly database = new DatabaseSync('');
  private readonly statements: Record<'put' | 'get' | 'exists' | 'after', StatementSync>;

  constructor() {
    const { database } = this;
    database.exec(
      'pragma journal_mode = off; create table draft (id text unique, fields text, isPatch integer); begin',
    );
    // An id is held as JSON, since it may have a NUL or half a surrogate pair.
    this.statements = {
      put: database.prepare('insert or replace into draft values (?, ?, ?)'),
      get: database.prepare('select * from draft where id = ?'),
      exists: database.prepare('select fields is not null as kept from draft where id = ?'),
      after: database.prepare('select rowid, * from draft where rowid > ? order by rowid'),
    };
  }

  /** `fields` may be their JSON. */
  put(id: string, fields: Fields | string | undefined, isPatch = false): void {
    const json = typeof fields === 'object' ? toJson(fields) : fields;
    this.statements.put.run(JSON.stringify(id), json ?? null, Number(isPatch));
  }

  get(id: string): Draft | undefined {
    const row = this.statements.get.get(JSON.stringify(id));
    return row && draftOf(row as Row);
  }

  /** Whether the id would have a document. Undefined if the run leaves it alone. */
  exists(id: string): boolean | undefined {
    const row = this.statements.exists.get(JSON.stringify(id));
    return row && row.kept === 1;
  }

  /** Of those that are not deleted. */
  count(): number {
    return Number(this.database.prepare('select count(fields) as count from draft').get()?.count);
  }

  /** In the order of each id's last write. */
  *pages(): Iterable<Draft[]> {
    for (let last = 0; ;) {
      const page: Draft[] = [];
      let characters = 0;
      for (const row of this.statements.after.iterate(last) as Iterable<Row & { rowid: number }>) {
        last = row.rowid;
        characters += row.fields?.length ?? 0;
        if (page.push(draftOf(row)) === IDS_A_QUERY || characters > PAGE_CHARACTERS) break;
      }
      if (page.length === 0) return;
      yield page;
    }
  }
}
