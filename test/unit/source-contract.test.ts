// The brokers' sources meet the same contract in kafka-connectors.test.ts and amqp-source.test.ts.
import { describe, test } from 'vitest';
import { sources } from '../../connectors/sources/index.ts';
import { sourceContract, streamContract } from '../../testing/index.ts';
import { apiServer } from '../support/api-server.ts';
import { jsonLines, writeFiles } from '../support/cli.ts';
import { feedServer, temporaryFolder } from '../support/http-scope.ts';

const inFolder = (settings) => () => {
  const path = temporaryFolder();
  const add = (records) => writeFiles(path, { [`part-${records[0].n}.jsonl`]: jsonLines(records) });
  return { settings: { path, ...settings }, add };
};

const onServer = (settings) => async () => {
  const server = await feedServer();
  let text = '';
  function add(records) {
    text += jsonLines(records);
    server.put('/feed.jsonl', text);
  }
  return { settings: { url: server.url('/feed.jsonl'), ...settings }, add };
};

const inPages = (pages) => async () => {
  const all = [];
  const { url } = await apiServer(({ query: { at = 0 } }) => ({
    body: all.slice(+at, +at + 8),
    headers: { link: !pages && +at + 8 < all.length ? `<?at=${+at + 8}>; rel="next"` : undefined },
  }));
  return { settings: { url, pages }, add: (records) => all.push(...records) };
};

describe.each([
  ['a folder', sources.file, inFolder({})],
  ['a download', sources.http, onServer({})],
  ['pages with links', sources.http, inPages(undefined)],
  ['pages by offset', sources.http, inPages({ query: { at: 'read' } })],
])('%s', (_, source, feed) => sourceContract(test, source, feed, { size: 30 }));

describe.each([
  ['a watched folder', sources.file, inFolder({ watch: { every: '5ms', quiet: '0' } }), 4000],
  ['a followed file', sources.http, onServer({ follow: { every: '10ms' } }), 6000],
])('%s', (_, source, feed, size) => streamContract(test, source, feed, { size }));
