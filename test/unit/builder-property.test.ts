import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { MASK } from '../../console/tree.ts';
import { openBuilder } from '../support/builder.ts';
import { folder } from '../support/cli.ts';

const FILE = `# c01 at the top

params: # c02 on a key's line
  # c03 above a first key
  key: hush-param
  plain: hush-by-use # c04
  market: ie
source:
  # token: hush-comment
  http:
    url: https://me:hush-password@feeds.example/\${market}.csv?apiKey=hush-query&v=\${plain}&k=\${key} # c05
    headers: &access
      # c06
      x-feed: hush-header # c07
      2024: 'hush-second'

    header: { x-other: hush-misspelt }
steps:
  # c08 above a first step
  - filter: r.n > 1 # c09
  # c10
  - set: &fields
      a: r.a # c11
      7: "r.b"
      # c12 at the end of a map
  - drop: [x, y] # c13
  - set: *fields # c14
  - lookup:
      table: https://tables.example/t.csv
      headers: *access
      key: r.k
  - drop: z # c15
sinks:
  out: # c16
    log:
      template: | # c17
        {{a}}
        and {{b}}
  # c18
  none:
    log: # c19
# c20 at the end
`;
const COMMENTS = FILE.match(/(?<=# )c\d\d/g);
const SECRET = /hush-[\w-]+/g;
// EDIT_RUNS=3000 searches further.
const RUNS = Number(process.env.EDIT_RUNS ?? 45);

// The model: plain maps and lists, in which nothing is shared.
const read = (text) => copy(parse(text, { schema: 'failsafe', mapAsMap: true }));
const copy = (value) =>
  value instanceof Map
    ? new Map([...value].map(([key, inner]) => [key ?? '', copy(inner)]))
    : Array.isArray(value)
      ? value.map(copy)
      : (value ?? '');
const get = (parent, key) => (parent instanceof Map ? parent.get(key) : parent[key]);
const at = (tree, path) => path.reduce(get, tree);
const put = (parent, key, value) => (parent instanceof Map ? parent.set(key, value) : parent.splice(key, 1, value));
const pathsOf = (tree, path = []) =>
  typeof tree === 'string'
    ? []
    : [...tree.entries()].flatMap(([key, inner]) => [[...path, key], ...pathsOf(inner, [...path, key])]);
/** Keeps the order of keys, which `toEqual` does not look at. */
const spelt = (tree) => JSON.stringify(tree, (_, value) => (value instanceof Map ? { entries: [...value] } : value), 1);

const texts = fc.oneof(
  fc.constantFrom(
    '',
    ' ',
    'a: b',
    '# no',
    'a #b',
    '007',
    'null',
    '*x',
    '&y',
    '! r.a',
    '- a',
    'two\nlines',
    'end\n',
    ' a\n\n b ',
    '"',
    "'",
    '{{a}}',
    '[',
    '---',
    '\t',
    '${key}',
    'params.key',
  ),
  fc.string({ maxLength: 6 }),
);
const names = fc.constantFrom('2024', '1', 'a', 'b c', 'x: y', '#', 'constructor', '__proto__', '<<', '?');
const KINDS = ['type', 'append', 'retype', 'remove', 'rename', 'move', 'add', 'switch', 'save'];
const moves = fc.array(fc.record({ kind: fc.constantFrom(...KINDS), pick: fc.nat(), text: texts, name: names }), {
  maxLength: 12,
  size: 'max',
});

/** Makes one move in the model, and gives the edits that a form sends for it. */
function play(model, screen, { kind, pick, text, name }, within = () => true) {
  const fits = {
    type: (value) => typeof value === 'string',
    append: (value, path) => typeof value === 'string' && /\?apiKey=/.test(at(screen, path)),
    retype: (value, path) => typeof value === 'string' && typeof path.at(-1) === 'string',
    remove: (_, path) => path.length > 1,
    rename: (_, path) => path.length > 1 && typeof path.at(-1) === 'string' && !at(model, path.slice(0, -1)).has(name),
    move: (_, path) => path.at(-1) > 0 && typeof path.at(-1) === 'number',
    add: (value) => typeof value !== 'string' && !value.has?.(name),
    switch: (_, path) => typeof path.at(-1) === 'string',
  }[kind];
  const paths = pathsOf(model).filter((path) => within(path) && fits(at(model, path), path));
  if (paths.length === 0) return [];
  const path = paths[pick % paths.length];
  const [parent, key, value] = [at(model, path.slice(0, -1)), path.at(-1), at(model, path)];
  switch (kind) {
    case 'type':
      put(parent, key, text);
      return [{ path, value: text }];
    case 'append':
      put(parent, key, value.replace('.csv', '.json'));
      return [{ path, value: at(screen, path).replace('.csv', '.json') }];
    case 'retype':
      return [{ path, value: 'x' }, { path }, { path, value: at(screen, path) }];
    case 'remove':
      parent instanceof Map ? parent.delete(key) : parent.splice(key, 1);
      return [{ path }];
    case 'rename': {
      const entries = [...parent];
      parent.clear();
      for (const [old, inner] of entries) parent.set(old === key ? name : old, inner);
      return [{ path, rename: name }];
    }
    case 'move':
      parent.splice(key - 1, 0, ...parent.splice(key, 1));
      return [{ path, move: -1 }];
    case 'add': {
      const where = value instanceof Map ? `${name}${pick}` : value.length;
      put(value, where, new Map([['filter', text]]));
      return [{ path: [...path, where], value: { filter: text } }];
    }
    default:
      return [
        { path, from: key, to: 'other', key: 'other', value: { url: '' } },
        { path: [...path.slice(0, -1), 'other'], from: 'other', to: key, key, value: '' },
      ];
  }
}

/** Whether the screen's text is the file's, but for masks. */
const shows = (screen, real) => new RegExp(`^${screen.split(MASK).map(RegExp.escape).join('.+')}$`, 's').test(real);

test('any edits save what the screen shows, keep all comments and other settings, and send the page no secret', {
  timeout: RUNS * 5000,
}, async () => {
  const property = fc.asyncProperty(moves, async (all) => {
    const builder = await openBuilder(FILE);
    const model = read(FILE);
    for (const move of [...all, { kind: 'save' }]) {
      const screen = read(builder.screen());
      if (move.kind !== 'save') {
        builder.edit(...play(model, screen, move));
        continue;
      }
      await builder.mistakes();
      expect((await builder.save()).outcome).toBe('saved');
      const saved = read(builder.disk());
      expect(spelt(saved), builder.disk()).toBe(spelt(model));
      expect(pathsOf(screen)).toEqual(pathsOf(saved));
      const leaves = pathsOf(saved).filter((path) => typeof at(saved, path) === 'string');
      expect(leaves.filter((path) => !shows(at(screen, path), at(saved, path)))).toEqual([]);
      expect(
        builder
          .disk()
          .match(/(?<=# )c\d\d/g)
          .sort(),
        builder.disk(),
      ).toEqual(COMMENTS);
    }
    expect(JSON.stringify(builder.sent).match(SECRET)).toBeNull();
  });
  await fc.assert(property, { seed: 18, endOnFailure: true, numRuns: RUNS });
});

test('edits and changes on disk to different parts are all saved, with no conflict', {
  timeout: RUNS * 5000,
}, async () => {
  const parts = [['params'], ['source'], ['sinks'], ['steps', 0], ['steps', 1], ['steps', 4]];
  const edits = moves.map((all) => all.filter(({ kind }) => kind !== 'save'));
  const property = fc.asyncProperty(edits, edits, fc.subarray(parts), async (mine, theirs, own) => {
    const inside = (some) => (path) =>
      some.some(
        (part) => path.length > part.length + (part[0] === 'steps') && part.every((key, depth) => path[depth] === key),
      );
    const root = folder({});
    const [builder, editor] = [
      await openBuilder(FILE, {}, 'p.yaml', root),
      await openBuilder(FILE, {}, 'p.yaml', root),
    ];
    const model = read(FILE);
    for (const move of mine) builder.edit(...play(model, read(builder.screen()), move, inside(own)));
    const others = parts.filter((part) => !own.includes(part));
    for (const move of theirs) editor.edit(...play(model, read(editor.screen()), move, inside(others)));
    await editor.save();
    editor.write(`${editor.disk()}# c21 from the editor\n`);
    expect(await builder.save()).toMatchObject({ outcome: 'saved' });
    expect(spelt(read(builder.disk()))).toBe(spelt(model));
    expect(
      builder
        .disk()
        .match(/(?<=# )c\d\d/g)
        .sort(),
    ).toEqual([...COMMENTS, 'c21']);
  });
  await fc.assert(property, { seed: 18, endOnFailure: true, numRuns: RUNS / 3 });
});
