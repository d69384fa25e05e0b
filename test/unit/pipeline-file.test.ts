import { describe, expect, it, vi } from 'vitest';
import { redactor } from '../../engine/pipeline/redact.ts';
import { open, previewOf } from '../support/preview.ts';

const BASE = 'source:\n  file:\n    path: in\nsinks:\n  out:\n    log:\n';

const mistakeIn = (text, params) =>
  open(text, {}, params).then(
    () => expect.unreachable('the pipeline was accepted'),
    (error) => {
      expect(error.kind).toBe('pipeline');
      return error.message;
    },
  );

describe('a mistake in the file', () => {
  it.each([
    [
      'a misspelt key',
      BASE.replace('path', 'paht'),
      'test.yaml:3:5: unknown key "paht" in source.file. Did you mean "path"?',
    ],
    [
      'a misspelt kind',
      `${BASE}steps:\n  - fliter: r.a\n`,
      'test.yaml:8:5: unknown key "fliter" in steps[0]. Did you mean "filter"?',
    ],
    ['a misspelt format', `${BASE}format: cvs\n`, 'test.yaml:7:9: format cannot be "cvs". Did you mean "csv"?'],
    ['a misspelt format setting', `${BASE}format: { csv: { delimter: ";" } }\n`, 'Did you mean "delimiter"?'],
    ['a missing setting', 'source:\n  file:\nsinks: { out: { log: } }\n', 'source.file.path is missing.'],
    ['a tag', `${BASE}steps:\n  - filter: ! r.deleted\n`, 'Quote it:\n  - filter: "! r.deleted"'],
    ['a colon in an expression', `${BASE}id: r.a ? r.b : r.c\n`, 'Quote it:\n  id: "r.a ? r.b : r.c"'],
    ['a # in an expression', `${BASE}id: r.a + ' #1'\n`, `Quote it:\n  id: "r.a + ' #1'"`],
    ['a glob', BASE.replace('path: in', 'path: *.csv'), 'Quote it:\n  path: "*.csv"'],
    ['a cron line', `${BASE}schedule:\n  cron: */5 * * * *\n`, 'cron: "*/5 * * * *"'],
    ['a list where an expression belongs', `${BASE}id: [r.a, r.b]\n`, 'id: "[r.a, r.b]"'],
    ['a # in an expression', `${BASE}id: r.a + ' #' + r.b\n`, `id: "r.a + ' #' + r.b"`],
    ['broken JavaScript', `${BASE}id: r.a +\n`, 'test.yaml:7:5: id: this is not a JavaScript expression'],
    ['a bare word', `${BASE}id: sku\n`, 'sku is not defined. A field is r.sku'],
    [
      'a missing placeholder',
      BASE.replace('path: in', 'path: ${env.PENSTOCK_UNSET}'),
      'test.yaml:3:11: source.file.path: ${env.PENSTOCK_UNSET} has no value',
    ],
    ['an unknown aggregate', `${BASE}    from: totals\n`, 'there is no aggregate "totals"'],
    ['no sink', 'source: { file: { path: in } }\n', 'the records go nowhere'],
    ['two sources', BASE.replace('source:', 'source:\n  http: { url: "http://127.0.0.1/" }'), 'needs exactly one of'],
    ['an empty file', '', 'source is missing'],
  ])('is told with its place and its fix: %s', async (_, text, message) => {
    expect(await mistakeIn(text)).toContain(message);
  });

  it('includes a parameter that the file does not declare', async () => {
    expect(await mistakeIn(`${BASE}params: { day: x }\n`, { dai: '1' })).toContain(
      'no parameter "dai" under params. Did you mean "day"?',
    );
  });
});

describe('placeholders', () => {
  const pipeline = (url) => ({
    properties: 'p.properties',
    params: { a: 'default', b: 'default', c: '02134' },
    source: { http: { url } },
    sinks: { out: { log: {} } },
  });
  const filled = async (url, params) =>
    (await open(pipeline(url), { 'p.properties': 'a=file\nb=file\n' }, params)).definition;

  it("take the run's value, else the properties file's, else the default as it was typed", async () => {
    const { settings, params } = await filled('http://127.0.0.1/${a}/${b}/${c}/$${a}', { a: 'run' });
    expect(settings.source.http.url).toBe('http://127.0.0.1/run/file/02134/${a}');
    expect(params).toEqual({ a: 'run', b: 'file', c: '02134' });
  });

  it('are escaped in a query, and never filled twice', async () => {
    vi.stubEnv('PENSTOCK_KEY', 'k&y=1 #');
    const { settings } = await filled('http://127.0.0.1/f?key=${env.PENSTOCK_KEY}&a=${a}', { a: '${env.HOME}' });
    expect([...new URL(settings.source.http.url).searchParams]).toEqual([
      ['key', 'k&y=1 #'],
      ['a', '${env.HOME}'],
    ]);
  });

  it('are left alone in expressions', async () => {
    const { records } = await previewOf({ steps: [{ map: { text: '`${r.a}!`' } }] }, { 'in/a.json': { a: 1 } });
    expect(records).toEqual([{ text: '1!' }]);
  });
});

describe('redaction', () => {
  const secret = 's3cret key/&+value';
  const redact = redactor(
    new Map([
      [secret, '${env.KEY}'],
      ['films', '${collection}'],
    ]),
    ['http://solr/films'],
  );

  it.each([
    secret,
    encodeURIComponent(secret),
    new URLSearchParams({ k: secret }).toString(),
    ...['', 'u:', 'me:', 'joe:'].map((user) => btoa(user + secret)),
  ])('hides a secret spelt %s', (spelt) => expect(redact(`got ${spelt}`)).toContain('${env.KEY}'));

  it('hides a short value as a word of its own, if its name says that it is a secret', () => {
    const short = redactor(
      new Map([
        ['417', '${env.DOOR_PIN}'],
        ['12', '${env.SHARDS}'],
      ]),
    );
    expect(short('line 12: 417 is refused for 4170')).toBe('line 12: ${env.DOOR_PIN} is refused for 4170');
  });

  it("shows a destination's name", () => expect(redact('films is down')).toBe('films is down'));
});
