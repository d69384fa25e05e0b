import { describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { Workspace } from '../../console/workspace.ts';
import { openBuilder } from '../support/builder.ts';

const SINK = 'sinks:\n  out:\n    log: {}\n';
const LOCAL = 'source:\n  file:\n    path: a.csv # the feed\n';
const STEPS = 'steps:\n  # Only the large\n  - filter: r.n > 1\n  # Tidy\n  - drop: x # unused\n';
const PLAIN = LOCAL + STEPS + SINK;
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

  test('keeps a change that is made during the save', async () => {
    const builder = await openBuilder(PLAIN);
    builder.edit({ path: ['id'], value: 'r.n' });
    const { find } = Workspace.prototype;
    const spy = vi.spyOn(Workspace.prototype, 'find').mockImplementationOnce(async function (name) {
      const file = await find.call(this, name);
      builder.write(onDisk);
      return file;
    });
    await builder.save().finally(() => spy.mockRestore());
    expect(parse(builder.disk())).toEqual({ ...parse(onDisk), id: 'r.n' });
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
