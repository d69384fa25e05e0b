import { describe, expect, test } from 'vitest';
import { walkRemote } from '../../connectors/sources/file/remote-walk.ts';
import { locate } from '../../engine/sampling/location.ts';
import { hiddenIn } from '../support/builder.ts';
import { feedServer } from '../support/http-scope.ts';
import { previewOf } from '../support/preview.ts';

const lookup = (table, more) => ({ lookup: { table, key: 'k', match: 'r.k', set: { v: 'row.v' }, ...more } });
const input = { 'in/a.csv': 'k\n1\n2\n' };

describe('a URL is never taken for a path', () => {
  test.each([
    [{ source: { file: { path: 'https://me:secret@host/a.csv' } } }, 'which the http source reads'],
    [{ source: { file: { path: 'ftp://me:secret@host/a.csv' } } }, 'no storage for ftp://'],
    [{ source: { file: { path: 'file:///a.csv' } } }, 'no storage for file://'],
    [{ source: { file: { path: 's3:/bucket/a.csv' } } }, 'Write it as s3://bucket'],
    [{ source: { file: { path: 'sftp://me:sec/ret@host/a.csv' } } }, 'Write it as sftp://user@host'],
    [{ source: { file: { path: 'in', archive: 'gs://bucket' } } }, 'no storage for gs://'],
    [{ sinks: { out: { file: { path: 'hdfs://host/out' } } } }, 'no storage for hdfs://'],
    [{ steps: [lookup('ftp://me:secret@host/t.csv')] }, 'lookup.table: There is no storage for ftp://'],
    [{ steps: [{ script: 'https://host/s.ts' }] }, 'is a URL'],
    [{ properties: 's3://bucket/p.properties' }, 'is a URL'],
  ])('in %j', async (pipeline, message) => {
    const error = await previewOf(pipeline, input).catch((thrown) => thrown);
    expect(error).toMatchObject({ kind: 'pipeline', message: expect.stringContaining(message) });
    expect(error.message).not.toMatch(/sec\/?ret/);
  });
});

test.each([
  ['sftp://feeds@host/out/*.csv', { path: 'sftp://feeds@host/out/*.csv' }],
  ['sftp://feeds:p@ss@host/out', { path: 'sftp://feeds@host/out', ssh: { password: `\${env.OUT_PASSWORD}` } }],
  ['webhdfs://host/out?delegation=T0k', { path: `webhdfs://host/out?delegation=\${env.OUT_TOKEN}` }],
])('init writes %s with no secret', (url, file) => expect(locate(url, 'out', '.').written).toEqual({ file }));

describe("a lookup's table at an HTTP URL", () => {
  test('is read, and named in a reject without its secrets', async () => {
    const url = (await feedServer()).put('/t.csv', 'k,v\n1,one\n').replace('//', '//me:secret@');
    const { records, rejects } = await previewOf(
      { steps: [lookup(`${url}?key=secret`, { missing: 'reject' })] },
      input,
    );
    expect(records).toEqual([{ k: '1', v: 'one' }]);
    expect(rejects[0].reason).toMatch(/^http:\/\/127[\d.:]+\/t\.csv has no row whose k is "2"$/);
  });

  test('that is not there fails by its place in the file', async () => {
    const steps = [lookup((await feedServer()).url('/t.csv'))];
    await expect(previewOf({ steps }, input)).rejects.toThrow(/steps\[0\]\.lookup\.table: .*404/);
  });
});

test('a listing that has no end is refused at the limit', async () => {
  function* entries() {
    for (;;) yield { kind: 'folder', name: 'a', key: 'in/a' };
  }
  const endless = { url: 's3://bucket', realFolder: async () => 'in', entries };
  await expect(walkRemote(endless, 'in', '*.csv', () => false)).rejects.toThrow('more than 1000000 names');
});

test("the console hides a table's secrets and a private key, and no expression", () => {
  const step = lookup('https://host/t.csv?key=s1', { headers: { 'x-key': 's2' }, ssh: { password: 's3' } });
  step.lookup.set = { token: 'row.token' };
  const tree = { source: { file: { ssh: { privateKey: 's0' } } }, steps: [step] };
  expect(hiddenIn(tree)).toEqual(['s0', 's1', 's2', 's3']);
});
