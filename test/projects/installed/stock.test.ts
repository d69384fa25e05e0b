import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { test } from 'node:test';
import { sourceContract } from 'penstock/testing';
import { sqlite } from './stock.ts';

sourceContract(test, sqlite, (folder) => {
  const path = join(folder, 'stock.db');
  const database = new DatabaseSync(path);
  database.exec('pragma synchronous = off; create table stock (n, text)');
  const insert = database.prepare('insert into stock values (:n, :text)');
  return {
    settings: { path },
    add: (records) => records.map((record) => insert.run(record)),
    close: () => database.close(),
  };
});
