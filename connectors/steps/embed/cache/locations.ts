import { hash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync, type SQLTagStore } from 'node:sqlite';
import { Fault, messageOf } from '../../../../core/faults.ts';
import type { Entry } from './segment.ts';

const BUSY_MS = 10_000;
/** SQLite's codes for a database that is busy, and a disk that fails or is full. */
const TRANSIENT = [5, 6, 10, 13];

export interface Location {
  key: string;
  used: number;
  segment: string;
  slot: number;
}

/** So many of a segment's vectors were last used at that time. */
export interface Uses {
  segment: string;
  used: number;
  count: number;
}

/**
 * Where in a store's segments each vector lies, and when it was last used. It is an SQLite file on this machine, so that
 * it takes no memory, and is made of the segments' heads alone, so that it may be deleted.
 */
export class Locations {
  private readonly path: string;
  private readonly sql: SQLTagStore;

  constructor(folder: string, storeUrl: string) {
    this.path = join(folder, 'embeddings', `${hash('sha256', storeUrl).slice(0, 16)}.sqlite`);
    this.sql = this.guarded(() => {
      mkdirSync(join(folder, 'embeddings'), { recursive: true, mode: 0o700 });
      const database = new DatabaseSync(this.path, { timeout: BUSY_MS });
      database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000;
        CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE);
        CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, used REAL, segment INTEGER, slot INTEGER) WITHOUT ROWID`);
      return database.createTagStore();
    });
  }

  /** In order. */
  segments(): string[] {
    return this.guarded(() => this.sql.all`SELECT name FROM segments ORDER BY name`.map(({ name }) => name as string));
  }

  /** Of the keys that have a vector. */
  find(keys: string[]): Location[] {
    return this.guarded(
      () => this.sql.all`SELECT value AS key, used, name AS segment, slot FROM json_each(${JSON.stringify(keys)})
        CROSS JOIN texts ON texts.key = unhex(value) CROSS JOIN segments ON segments.id = segment`,
    ) as unknown as Location[];
  }

  /** Where two segments have a key's vector, the later one counts, on every machine. */
  add(name: string, entries: Entry[], hasVectors: boolean): void {
    const { sql } = this;
    this.guarded(() => {
      sql.db.exec('BEGIN IMMEDIATE');
      try {
        const id =
          sql.get`INSERT OR REPLACE INTO segments VALUES ((SELECT id FROM segments WHERE name = ${name}), ${name})
          RETURNING id`?.id as number;
        for (const [slot, { key, used }] of entries.entries()) {
          sql.run`INSERT INTO texts (key, used) VALUES (unhex(${key}), ${used})
            ON CONFLICT DO UPDATE SET used = max(used, excluded.used)`;
          if (!hasVectors) continue;
          sql.run`UPDATE texts SET segment = ${id}, slot = ${slot} WHERE key = unhex(${key})
            AND NOT EXISTS (SELECT 1 FROM segments WHERE id = segment AND name > ${name})`;
        }
        sql.db.exec('COMMIT');
      } finally {
        if (sql.db.isTransaction) sql.db.exec('ROLLBACK');
      }
    });
  }

  remove(name: string): void {
    this.guarded(() => this.sql.run`DELETE FROM segments WHERE name = ${name}`);
  }

  /** The longest unused first. It reads every row, and drops those whose vectors have gone. */
  uses(): Uses[] {
    return this.guarded(() => {
      this.sql.run`DELETE FROM texts WHERE segment IS NULL OR segment NOT IN (SELECT id FROM segments)`;
      return this.sql.all`SELECT name AS segment, used, count FROM segments
        JOIN (SELECT segment AS id, used, count(*) AS count FROM texts GROUP BY 1, 2) USING (id) ORDER BY used`;
    }) as unknown as Uses[];
  }

  private guarded<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      const isTransient = TRANSIENT.includes((error as { errcode: number }).errcode & 0xff);
      const advice = isTransient ? '' : ' Delete it, or set XDG_CACHE_HOME to a folder that can be written.';
      const message = `Cannot use the index of embeddings, ${this.path}: ${messageOf(error)}.${advice}`;
      throw new Fault(isTransient ? 'transient' : 'permanent', message);
    }
  }
}
