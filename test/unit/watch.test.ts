import { appendFileSync, mkdirSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { file } from '../../connectors/sources/file/index.ts';
import { folder } from '../support/cli.ts';
import { parquetOf } from '../support/duckdb.ts';
import { Rig } from '../support/follow-rig.ts';
import { newScope, TestAttempt, temporaryFolder } from '../support/http-scope.ts';
import { zipOf } from '../support/zip.ts';

async function watch({ quiet = '30ms', glob = '', ...settings } = {}) {
  const dir = temporaryFolder();
  const rig = await Rig.start('file', { path: join(dir, glob), watch: { every: '5ms', quiet }, ...settings });
  const path = (name) => join(dir, name);
  return { rig, path, put: (name, content = '') => writeFileSync(path(name), content) };
}

describe('a watch', () => {
  test('takes each file once, through restarts, and keeps its list small', async () => {
    const { rig, put } = await watch({ glob: '*.csv', quiet: '0' });
    const ids = Array.from({ length: 70 }, (_, n) => String(n));
    for (const [n, id] of ids.entries()) {
      put(`${id}.csv`, `id\n${id}\n`);
      await rig.received(n + 1);
      if (n % 8 === 0) await rig.restart();
    }
    expect(rig.values()).toEqual(ids);
    expect((await rig.scope.store.children('scratch/intakes')).length).toBeLessThan(10);
  });

  test('leaves a file alone while it grows or has a temporary name', async () => {
    const { rig, put, path } = await watch({ quiet: '500ms' });
    put('a.csv', 'id\n1');
    put('b.csv.part', 'id\nb\n');
    put('c.csv', 'id\nc\n');
    await rig.until(() => appendFileSync(path('a.csv'), '\n1') ?? rig.rows.length > 0);
    expect(rig.values()).toEqual(['c']);
    rmSync(path('a.csv'));
    renameSync(path('b.csv.part'), path('b.csv'));
    expect(await rig.received(2)).toEqual(['c', 'b']);
  });

  test('delivers nothing for a touch, the new rows for an addition, and all of other content', async () => {
    const { rig, put, path } = await watch();
    put('a.csv', 'id\n1\n2');
    await rig.received(2);
    utimesSync(path('a.csv'), 1, 1);
    put('b.csv', 'id\nb\n');
    await rig.received(3);
    appendFileSync(path('a.csv'), '2\n3\n');
    await rig.received(5);
    put('a.csv', 'id\n7\n88\n9\n');
    expect(await rig.received(8)).toEqual(['1', '2', 'b', '22', '3', '7', '88', '9']);
  });

  test('makes a reject of a file that it cannot read, goes on, and takes it once it is mended', async () => {
    const { rig, put } = await watch();
    const whole = gzipSync('id\n1\n');
    put('a.csv.gz', whole.subarray(0, -6));
    put('b.csv', 'id\n2\n');
    await rig.received(2);
    expect(rig.rows[0].problem).toMatch(/a\.csv\.gz is corrupt/);
    put('a.csv.gz', whole);
    expect(await rig.received(3)).toEqual(['!', '2', '1']);
  });

  test('with markers waits for one that is as new as the file', async () => {
    const { rig, put, path } = await watch({ done: '.done' });
    put('.done');
    utimesSync(path('.done'), 1, 1);
    for (const id of ['a', 'b', 'c']) put(`${id}.csv`, `id\n${id}\n`);
    put('c.csv.done');
    expect(await rig.received(1)).toEqual(['c']);
    put('b.done');
    expect(await rig.received(2)).toEqual(['c', 'b']);
    put('.done');
    expect(await rig.received(3)).toEqual(['c', 'b', 'a']);
    expect(rig.notices).toEqual([]);
  });

  test('refuses a folder that is not there', async () => {
    const start = Rig.start('file', { path: join(temporaryFolder(), 'typo/*.csv'), watch: {} });
    await expect(start).rejects.toThrow(/typo/);
  });

  describe.each(['_delta_log/0.json', 'metadata/v2.metadata.json'])('takes no row of a table with %s', (log) => {
    const table = async () => ({
      'a/data/0.parquet': await parquetOf('select 1 as id'),
      [`a/${log}`]: '{"remove":{"path":"data/0.parquet"}}',
    });

    test.each(['', '**/*.parquet', 'a/data/*.parquet'])('and stops, at "%s"', async (glob) => {
      const path = join(folder(await table()), glob);
      const rig = await Rig.start('file', { path, watch: { every: '5ms', quiet: '0' } });
      await expect(rig.received(1)).rejects.toThrow(/Delta Lake or Iceberg/);
      expect(rig.failure.kind).toBe('permanent');
      expect(rig.rows).toEqual([]);
    });

    test.each([undefined, '**/*.parquet'])('in an archive, which is a reject, with entries %s', async (entries) => {
      const { rig, put } = await watch({ entries });
      put('a.zip', await zipOf(await table()));
      put('b.zip', await zipOf({ 'b/0.parquet': await parquetOf('select 2 as id') }));
      expect(await rig.received(2)).toEqual(['!', 2]);
      expect(rig.rows[0].problem).toMatch(/Delta Lake or Iceberg/);
    });
  });
});

test('a finite run waits for the marker, and says what it waits for', async () => {
  const directory = temporaryFolder();
  const source = await file.create(file.schema.parse({ path: 'in', done: '_SUCCESS' }), {
    directory,
    outputs: () => ({ sinks: {} }),
  });
  const attempt = new TestAttempt();
  const fetched = source.fetch(newScope(), attempt);
  await vi.waitUntil(() => attempt.status.retrying?.includes('_SUCCESS'), 20_000);
  mkdirSync(join(directory, 'in/day=1'), { recursive: true });
  writeFileSync(join(directory, 'in/day=1/a.csv'), 'id\n1\n');
  await vi.waitUntil(() => attempt.status.retrying?.includes('a.csv'), 20_000);
  writeFileSync(join(directory, 'in/b.csv'), 'id\n2\n');
  writeFileSync(join(directory, 'in/_SUCCESS'), '');
  expect((await fetched).files.map(({ name }) => name)).toEqual(['b.csv', 'day=1/a.csv']);
});
