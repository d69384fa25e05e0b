import { describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { reachOf } from '../../console/page/builder/reach.ts';
import { MASK } from '../../console/tree.ts';
import { hiddenIn, openBuilder } from '../support/builder.ts';

const SINK = 'sinks:\n  out:\n    log: {}\n';
const LOCAL = 'source:\n  file:\n    path: a.csv # the feed\n';
const STEPS = 'steps:\n  # Only the large\n  - filter: r.n > 1\n  # Tidy\n  - drop: x # unused\n';
const PLAIN = LOCAL + STEPS + SINK;
const FEED = { 'a.csv': 'n,country\n2,Ireland\n' };
const URL_PATH = ['source', 'http', 'url'];
const http = (url, rest = '') => `source:\n  http:\n    url: ${url}\n${rest}${SINK}`;

describe('a file that changed on disk', () => {
  const onDisk = PLAIN.replace('steps:\n', 'steps:\n  - drop: first\n');

  test('takes the edits, each at the step that it was made to', async () => {
    const builder = await openBuilder(PLAIN);
    builder.edit({ path: ['steps', 0, 'filter'], value: 'r.n > 5' }, { path: ['steps', 2], value: { filter: 'r.a' } });
    builder.write(onDisk);
    await builder.save();
    expect(builder.disk()).toBe(onDisk.replace('> 1', '> 5').replace('sinks:', '  - filter: r.a\nsinks:'));
  });

  test('takes a move, a removal and a new name', async () => {
    const builder = await openBuilder(PLAIN);
    builder.edit(
      { path: ['steps', 1], move: -1 },
      { path: ['sinks', 'out'], rename: 'all' },
      { path: ['source', 'file', 'path'] },
    );
    builder.write(onDisk.replace('log: {}', 'log: { template: x }'));
    await builder.save();
    expect(parse(builder.disk())).toEqual({
      source: { file: {} },
      steps: [{ drop: 'first' }, { drop: 'x' }, { filter: 'r.n > 1' }],
      sinks: { all: { log: { template: 'x' } } },
    });
  });

  const filter = ['steps', 0, 'filter'];
  test.each([
    [
      'both changed a setting',
      { path: filter, value: 'r.n > 5' },
      PLAIN.replace('> 1', '> 9'),
      'steps[0].filter',
      'r.n > 9',
    ],
    [
      'it removed what was edited',
      { path: filter, value: 'r.n > 5' },
      PLAIN.replace(/ {2}- filter.*\n/, ''),
      'steps[0]',
      undefined,
    ],
    [
      'it changed what was removed',
      { path: ['steps', 0] },
      PLAIN.replace('> 1', '> 9'),
      'steps[0]',
      { filter: 'r.n > 9' },
    ],
    ['both added a setting', { path: ['id'], value: 'r.a' }, `${PLAIN}id: r.b\n`, 'id', 'r.b'],
    [
      'it took a new name',
      { path: ['sinks', 'out'], rename: 'b' },
      `${PLAIN}  b:\n    log: { template: x }\n`,
      'sinks.b',
      { log: { template: 'x' } },
    ],
  ])('is a conflict where %s, which either side can win', async (_, edit, changed, where, value) => {
    for (const winner of ['edits', 'disk']) {
      const builder = await openBuilder(PLAIN);
      builder.edit(edit, { path: ['timeout'], value: '1h' });
      const screen = parse(builder.screen());
      builder.write(`${changed}owner: me\n`);
      expect((await builder.save()).conflicts).toEqual([{ where, onDisk: value }]);
      expect(builder.disk()).toBe(`${changed}owner: me\n`);
      await builder.save({ winner });
      expect(parse(builder.disk())).toEqual({
        ...(winner === 'edits' ? screen : parse(changed)),
        timeout: '1h',
        owner: 'me',
      });
    }
  });

  test('takes an edit to a step that changed there too, and not to a new one of its kind', async () => {
    const lookup = (table, key) => `  - lookup: { table: ${table}.csv, key: r.${key} }\n`;
    const builder = await openBuilder(`${LOCAL}steps:\n${lookup('zips', 'a')}  - drop: [a, b]\n${SINK}`);
    builder.edit({ path: ['steps', 0, 'lookup', 'missing'], value: 'reject' }, { path: ['steps', 1, 'drop', 0] });
    builder.write(`${LOCAL}steps:\n${lookup('new', 'c')}${lookup('zips', 'b')}  - drop: [b, c]\n${SINK}`);
    await builder.save();
    expect(parse(builder.disk()).steps).toEqual([
      { lookup: { table: 'new.csv', key: 'r.c' } },
      { lookup: { table: 'zips.csv', key: 'r.b', missing: 'reject' } },
      { drop: ['b', 'c'] },
    ]);
  });

  test('is no conflict with the same save, sent twice', async () => {
    const builder = await openBuilder(PLAIN);
    builder.edit(
      { path: ['steps', 2], value: { filter: 'r.a' } },
      { path: ['steps', 0] },
      { path: ['sinks', 'out'], rename: 'b' },
    );
    const answers = [await builder.save({ keep: true }), await builder.save({ keep: true })];
    expect(answers.map(({ outcome }) => outcome)).toEqual(['saved', 'saved']);
    expect(builder.disk()).toBe(builder.screen());
  });

  test('is left alone while it is not YAML', async () => {
    const builder = await openBuilder(PLAIN);
    builder.edit({ path: ['id'], value: 'r.n' });
    builder.write(`${PLAIN}id: [`);
    await expect(builder.save()).rejects.toThrow('no longer valid YAML');
  });
});

describe('an edit keeps', () => {
  async function after(text, ...edits) {
    const builder = await openBuilder(text);
    builder.edit(...edits);
    await builder.save();
    return builder.disk();
  }
  const path = ['source', 'file', 'path'];

  test('the comments and the place of a setting that is cleared and retyped', async () => {
    const text = `${LOCAL}# Unique\nid: r.a # for now\n${SINK}`;
    expect(await after(text, { path: ['id'] }, { path: ['id'], value: 'r.b' })).toBe(text.replace('r.a', 'r.b'));
  });

  test("the first step's comment with it, and the list's own above the list", async () => {
    expect(await after(PLAIN.replace('steps:', 'steps: # in order'), { path: ['steps', 0], move: 1 })).toContain(
      'steps: # in order\n  # Tidy\n  - drop: x # unused\n  # Only the large\n  - filter: r.n > 1\n',
    );
  });

  test("an alias's other keys, and the aliases that it does not touch", async () => {
    const text = `${LOCAL}steps:\n  - set: &s\n      a: r.a\n      b: r.b\n  - set: *s\n  - set: *s\n${SINK}`;
    expect(await after(text, { path: ['steps', 1, 'set', 'a'], value: 'r.c' })).toBe(
      text.replace('set: *s', 'set:\n      a: r.c\n      b: r.b'),
    );
  });

  test('a source whose kind is switched and switched back', async () => {
    const there = { path: ['source', 'file'], from: 'file', to: 'http', key: 'http', value: { url: '' } };
    const back = { path: ['source', 'http'], from: 'http', to: 'file', key: 'file', value: { path: '' } };
    expect(await after(PLAIN, there, back, { path, value: 'b.csv' })).toBe(PLAIN.replace('a.csv', 'b.csv'));
  });

  test('every other line as it was written', async () => {
    const rest =
      'owner:   me      # aligned\nid: >\n  r.a +\n  r.b\nthen: [a,\n  b]\nunits: {size: 4mb }\nrejects: # none\n# The end\n';
    expect(await after(PLAIN + rest, { path, value: 'b.csv' })).toBe(PLAIN.replace('a.csv', 'b.csv') + rest);
  });

  test.each([
    ['aligned comments', 'p.yaml', `owner: a.csv\nid: r.a       # one\ntimeout: 1h   # two\n${SINK}`],
    ['a byte order mark', 'p.yaml', `\uFEFFowner: a.csv\r\n${SINK.replaceAll('\n', '\r\n')}`],
    ['compact JSON', 'p.json', '{"source":{"file":{}},"owner":"a.csv","steps":[{"set":{"b":"1","2024":"r.b"}}]}\n'],
    ['indented JSON', 'p.json', '{\n    "source": {"file": {"path": "x"}},\n    "owner": "a.csv"\n}\n'],
  ])('%s', async (_, name, text) => {
    const builder = await openBuilder(text, {}, name);
    builder.edit({ path: ['owner'], value: 'b.csv' });
    await builder.save();
    expect(builder.disk()).toBe(text.replace('a.csv', 'b.csv'));
  });

  test('a lone field to drop, as the first of a list', async () => {
    const saved = await after(PLAIN, { path: ['steps', 1, 'drop', 1], value: 'y' });
    expect(saved).toContain('  - drop:\n      - x # unused\n      - y\n');
  });

  test("the numbers of a JSON file's request as numbers", async () => {
    const builder = await openBuilder('{"source":{"http":{"url":"http://h","body":{"n":1,"t":"1"}}}}', {}, 'p.json');
    builder.edit(...['n', 't'].map((key) => ({ path: ['source', 'http', 'body', key], value: '2' })));
    await builder.save();
    expect(JSON.parse(builder.disk()).source.http.body).toEqual({ n: 2, t: '2' });
  });
});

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

describe('a mistake', () => {
  test.each([
    [{ path: ['steps', 1, 'drop'], value: { a: 'b' } }, ['steps', 1, 'drop'], /\w/],
    [{ path: ['source', 'file', 'path'] }, ['source', 'file', 'path'], /^It needs a value\.$/],
    [
      { path: ['source', 'file', 'path'], rename: 'pth' },
      ['source', 'file', 'pth'],
      /^There is no setting "pth"\. Did you mean "path"\?$/,
    ],
    [{ path: ['steps'], rename: 'step' }, ['step'], /Did you mean "steps"/],
    [
      { path: ['steps', 2], value: { set: { a: '1', 'a.b: c': '(' } } },
      ['steps', 2, 'set', 'a.b: c'],
      /^[^:]+$|Unexpected/,
    ],
    [{ path: ['sinks', 'out', 'from'], value: 'x' }, ['sinks', 'out', 'from'], /^There is no aggregate "x"/],
  ])('of %j is told at its setting', async (edit, path, text) => {
    const builder = await openBuilder(PLAIN);
    builder.edit(edit);
    expect(await builder.mistakes()).toEqual([{ path, text: expect.stringMatching(text) }]);
  });

  test('in an expression before a comment gets no advice to use quotes', async () => {
    const builder = await openBuilder(PLAIN.replace('r.n > 1', 'num(r.amount # in cents'));
    expect(await builder.mistakes()).toEqual([
      { path: ['steps', 0, 'filter'], text: expect.not.stringMatching(/quot/i) },
    ]);
  });

  test('is told and asked about though a variable is set only where the worker runs', async () => {
    const builder = await openBuilder(http('https://h?key=${env.ONLY_ON_THE_WORKER}'));
    builder.edit({ path: ['id'], value: '(' });
    expect(await builder.mistakes()).toMatchObject([{ path: ['id'] }]);
    expect(await builder.save({ anyway: false })).toMatchObject({ outcome: 'invalid' });
  });

  test('is saved over a working pipeline only if the user insists, and over a broken one at once', async () => {
    const builder = await openBuilder(PLAIN);
    builder.edit({ path: ['id'], value: '(' });
    expect(await builder.save({ anyway: false })).toEqual({
      outcome: 'invalid',
      problem: expect.stringContaining('id: '),
    });
    expect(builder.disk()).toBe(PLAIN);
    await builder.save({ anyway: true });
    builder.edit({ path: ['id'], value: '((' });
    await builder.save({ anyway: false });
    expect(builder.disk()).toBe(`${PLAIN}id: ((\n`);
  });
});
