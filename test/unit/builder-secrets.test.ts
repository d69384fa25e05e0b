import { describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { reachOf } from '../../console/page/builder/reach.ts';
import { MASK } from '../../console/tree.ts';
import { hiddenIn, openBuilder } from '../support/builder.ts';

const SINK = 'sinks:\n  out:\n    log: {}\n';
const LOCAL = 'source:\n  file:\n    path: a.csv # the feed\n';
const FEED = { 'a.csv': 'n,country\n2,Ireland\n' };
const URL_PATH = ['source', 'http', 'url'];
const http = (url, rest = '') => `source:\n  http:\n    url: ${url}\n${rest}${SINK}`;

describe('a masked URL', () => {
  const text = http('https://me:hush-a@h/a.csv?apiKey=hush-b&v=hush-c');

  test.each([
    [
      `https://you:${MASK}@h/b.csv?v=${MASK}&n=1&apiKey=${MASK}`,
      'https://you:hush-a@h/b.csv?v=hush-c&n=1&apiKey=hush-b',
    ],
    [`https://h/a.csv?apiKey=new&v=${MASK}`, 'https://h/a.csv?apiKey=new&v=hush-c'],
  ])('that is edited to %s keeps its secrets', async (value, url) => {
    const builder = await openBuilder(text);
    builder.edit({ path: URL_PATH, value });
    await builder.save();
    expect(builder.disk()).toBe(http(url));
  });

  test.each(['h?apiKey=•', 'h?apiKey=•••••', `h?apiKey=${MASK}x`, `h?apiKey=x${MASK}`, `h?other=${MASK}`, `h/${MASK}`])(
    'that is edited to https://%s is not saved',
    async (rest) => {
      const builder = await openBuilder(text);
      builder.edit({ path: URL_PATH, value: `https://${rest}` });
      expect(await builder.mistakes()).toEqual([
        { path: URL_PATH, text: expect.stringContaining('dots stand for a secret') },
      ]);
      await expect(builder.save()).rejects.toThrow('source.http.url: The dots');
      expect(builder.disk()).toBe(text);
    },
  );

  test('is not saved in another setting, though a bullet is', async () => {
    const builder = await openBuilder(text);
    builder.edit({ path: ['id'], value: "r.a + ' •• '" });
    await builder.save();
    builder.edit({ path: ['owner'], value: MASK });
    await expect(builder.save()).rejects.toThrow('owner: The dots');
  });
});

describe('a secret stays hidden', () => {
  const text = `params:\n  k: hush-a\n${http('https://h/a.csv?a=${k}')}`;

  test.each([
    ['the URL is emptied', { path: URL_PATH, value: '' }],
    ['the parameter is renamed', { path: ['params', 'k'], rename: 'other' }],
    ['the parameter goes into the path', { path: URL_PATH, value: 'https://h/${k}' }],
  ])('when %s, and once that is saved', async (_, edit) => {
    const builder = await openBuilder(text);
    builder.edit(edit);
    await builder.mistakes();
    await builder.save();
    expect(builder.disk()).toContain('hush-a');
    expect(JSON.stringify(builder.sent)).not.toContain('hush');
  });

  test.each([
    ['under a misspelt key', { source: { http: { header: { a: 'hush' } } } }],
    ['under a misspelt kind', { source: { htp: { headers: { a: 'hush' } } } }],
    ['in a text where a map belongs', { source: { http: { headers: 'hush' } } }],
    ['in a list where a map belongs', { source: { http: { headers: ['hush'] } } }],
    ['in a parameter that nothing uses', { params: { a: 'hush' } }],
    [
      'in a parameter that another one uses',
      { params: { a: 'hush', b: '${a}' }, source: { sql: { password: '${b}' } } },
    ],
    [
      "in a schedule's parameter",
      { schedule: { params: { a: 'hush' } }, source: { http: { url: 'http://h?a=${a}' } } },
    ],
    ["in a form's body", { source: { http: { body: 'user=me&client_secret=hush&n=1' } } }],
    ['in a JSON body', { source: { http: { body: '{"user": "me", "password": "hush"}' } } }],
    ['in an XML body', { source: { http: { body: '<a><user>me</user><password>hush</password></a>' } } }],
    ['in a connection string', { source: { sql: { url: 'jdbc:x://h;user=me;password=hush' } } }],
  ])('%s', (_, tree) => {
    expect(hiddenIn(tree)).toEqual(['hush']);
  });

  test.each([
    ['in a message about a variable', http('https://h', '    method: ${env.FEED_KEY}\n')],
    ['in a password with a slash', http('https://me:a/hush@h/a.csv')],
    [
      'in a comment that keeps an earlier value',
      `params:\n  # app: hush-old\n  app: hush\n${http('https://h?a=${app}')}`,
    ],
    ...['>', '#', '&'].map((sign) => [`after ${sign}`, `source:\n  sql:\n    password: ${sign}hush\n${SINK}`]),
  ])('%s', async (_, text) => {
    vi.stubEnv('FEED_KEY', 'hush-env');
    expect(JSON.stringify((await openBuilder(text)).sent)).not.toContain('hush');
  });

  test('but no word of a sample or of advice that only equals a plain value', async () => {
    const rest = 'params: { sortKey: country }\nid: r[params.sortKey]\ntests: [{ input: [{ passengers: Ireland }] }]\n';
    expect((await (await openBuilder(LOCAL + SINK + rest, FEED)).sample()).stages[0].records).toEqual([
      { n: '2', country: 'Ireland' },
    ]);
    const [{ text }] = await (await openBuilder(`${http('https://h?format=json')}format: jsno\n`)).mistakes();
    expect(text).toContain('Did you mean "json"?');
  });

  test('where an included step uses it, and where an alias brings it', async () => {
    const files = { 's.yaml': '- lookup: { table: "https://h/t.csv?a=${k}", key: "r[params.by]" }' };
    const own = 'params: { k: hush-a, by: name }\nowner: &o hush-b\nsteps: [{ include: s.yaml }]\n';
    const builder = await openBuilder(own + http('https://h', '    headers: { a: *o }\n'), files);
    expect(parse(builder.screen())).toMatchObject({ params: { k: MASK, by: 'name' }, owner: MASK });
  });

  test('but no expression, field or type that only has such a name', () => {
    const steps = [{ map: { token: 'r.token' } }, { rename: { password: 'pin' } }];
    const sinks = { out: { solr: { fields: { secret: 'string' } } } };
    expect(hiddenIn({ source: { sql: { key: 'id' } }, steps, sinks })).toEqual([]);
  });

  test('in a sample, unless it is a plain value that the feed holds', async () => {
    vi.stubEnv('FEED_KEY', 'hush-env');
    const params = 'params:\n  a: ${env.FEED_KEY}\n  apiKey: hush-typed\n  b: hush-query\n  pin: "90210"\n';
    const steps = 'steps:\n  - set: { a: params.a, key: "[params.apiKey]", b: params.b, pin: num(params.pin) }\n';
    const notify =
      'sinks:\n  s: { solr: { url: "http://me:${pin}@127.0.0.1:1/solr?b=${b}&in=Ireland", collection: c } }\n';
    const builder = await openBuilder(params + LOCAL + steps + notify, FEED);
    const { stages } = await builder.sample();
    expect(stages[1].records).toEqual([
      { n: '2', country: 'Ireland', a: '${env.FEED_KEY}', key: [MASK], b: MASK, pin: MASK },
    ]);
    expect(JSON.stringify(builder.sent)).not.toMatch(/hush|90210/);
  });
});

test.each([
  ['a URL', { source: { http: { url: 'https://h' } } }, true],
  ['a parameter in a URL', { params: { h: 'other' } }, true],
  ["a table's URL", { steps: [{ lookup: { table: 'https://t' } }] }, true],
  ['a file on a server', { source: { file: { path: 'sftp://h/a' } } }, true],
  ['a local file', { source: { file: { path: 'b.csv' } } }, false],
  ['a filter or a local table', { steps: [{ filter: 'r.a' }, { lookup: { table: 't.csv' } }] }, false],
])('whether an edit to %s must wait to be sampled', (_, change, waits) => {
  const before = { params: { h: 'host' }, source: { http: { url: 'https://${h}' } } };
  expect(reachOf({ ...before, ...change }).some((one) => !reachOf(before).includes(one))).toBe(waits);
});
