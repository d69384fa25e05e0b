import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { preview } from '../../api/preview.ts';
import { jsonLines, project } from '../support/cli.ts';

const sinks = { out: { log: {} } };

test('a preview that is aborted hangs up on a source that has gone quiet', async () => {
  await using server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { file } = project({ source: { http: { url: `http://127.0.0.1:${server.address().port}/feed.csv` } }, sinks });
  const stop = new AbortController();
  const previewing = preview(file, { signal: stop.signal });
  const [request] = await once(server, 'request');
  const closed = once(request.socket, 'close');
  stop.abort(new Error('Enough'));
  await expect(previewing).rejects.toBe(stop.signal.reason);
  await closed;
});

test('a preview gives ten records unless told otherwise, and keeps none that it has handed over', async () => {
  const records = Array.from({ length: 12 }, (_, n) => ({ n }));
  const { file } = project({ source: { file: { path: 'in.jsonl' } }, sinks }, { 'in.jsonl': jsonLines(records) });
  expect(await preview(file)).toMatchObject({ read: 10, cut: true, sinks: { out: records.slice(0, 10) } });
  const handed = [];
  const result = await preview(file, { limit: Infinity, onBatch: (batch) => void handed.push(...batch) });
  expect(handed).toMatchObject(records.map((record) => ({ sink: 'out', record })));
  expect(result).toMatchObject({ read: 12, cut: false, sinks: { out: [] } });
});
