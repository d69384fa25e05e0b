import { resolve } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { defineSource, type Plugin, setting, z } from 'penstock';

export const sqlite = defineSource({
  summary: "Reads a SQLite file's table of stock.",
  schema: z.strictObject({
    path: setting.text().describe('The database file.'),
    pageSize: setting.count().prefault(100).describe('Rows to read at a time.'),
  }),
  *read({ path, pageSize }, { position = 0, directory }) {
    using database = new DatabaseSync(resolve(directory, path), { readOnly: true });
    const page = database.prepare('select rowid, * from stock where rowid > ? order by rowid limit ?');
    for (let rows = page.all(position, pageSize); rows.length > 0; rows = page.all(position, pageSize)) {
      position = rows.at(-1)?.rowid;
      yield { records: rows.map(({ rowid, ...record }) => record), position };
    }
  },
});

export default { sources: { sqlite } } satisfies Plugin;
