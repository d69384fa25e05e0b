import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Serializer } from '../../connectors/sinks/search/schema/document.ts';
import { Flattener, recordOf } from '../../connectors/sinks/search/schema/flatten.ts';
import { Profiler } from '../../connectors/sinks/search/schema/profile.ts';
import { CONVERTERS } from '../../connectors/sinks/search/schema/values.ts';
import { SolrSchema } from '../../connectors/sinks/solr/schema/schema.ts';
import { fromJson } from '../../core/json.ts';

const naming = { ascii: false, fresh: false };
const schemaOf = (types, uniqueKey = 'id') =>
  new SolrSchema({ uniqueKey, fields: [], dynamicFields: [], fieldTypes: [] }).withFields(
    Object.entries({ id: 'string', ...types }).map(([name, type]) => ({
      name,
      type: [type].flat()[0],
      list: Array.isArray(type),
    })),
  );
const documentOf = (schema, record, id = '1') =>
  JSON.parse(`${new Serializer(schema).serialize(id, new Flattener(schema, naming).flatten(record))}}`);
const profileOf = (records) => {
  const schema = schemaOf({});
  const [profiler, flattener] = [new Profiler(schema), new Flattener(schema, naming)];
  for (const record of records) profiler.see(flattener.flatten(record));
  return profiler;
};

describe('conversion', () => {
  test.each([
    ['int', '-2147483648', '-2147483648'],
    ['int', ' 10.00', '10'],
    ['long', 2n ** 63n - 1n, '9223372036854775807'],
    ['double', '1.50', '1.5'],
    ['double', '0.000000000000000000', '0'],
    ['double', '0.30000000000000004', '0.30000000000000004'],
    ['double', '0.10000000000000001', '0.1'],
    ['double', fromJson('0.10000000000000001'), '0.1'],
    ['double', fromJson('9.9999999999999992e22'), '1e+23'],
    ['long', fromJson('9007199254740993.0'), '9007199254740993'],
    ['text', fromJson('1.000000000000000001'), '"1.000000000000000001"'],
    ['float', 9.99, '9.99'],
    ['boolean', 'No', 'false'],
    ['date', '2024-02-29', '"2024-02-29T00:00:00Z"'],
    ['date', '2024-01-01T00:00:00.120000-0530', '"2024-01-01T05:30:00.120Z"'],
    ['location', '42.35, -71.13', '"42.35,-71.13"'],
    ['text', 'a"\\\n😀', '"a\\"\\\\\\n😀"'],
  ])('%s takes %s', (kind, value, json) => expect(CONVERTERS[kind](value)).toBe(json));

  test.each([
    ['int', 2 ** 31],
    ['int', '007'],
    ['int', true],
    ['long', 2n ** 63n],
    ['long', '1,200'],
    ['double', 2n ** 53n + 1n],
    ['double', '0.1234567890123456789'],
    ['double', fromJson('12345678901234567.89')],
    ['double', fromJson('9007199254740993.0')],
    ['double', fromJson('1e-400')],
    ['long', fromJson('1.000000000000000001')],
    ['double', '1e999'],
    ['double', '1e-999'],
    ['double', ' '],
    ['double', Number.POSITIVE_INFINITY],
    ['float', 1234567.891],
    ['float', 1e39],
    ['boolean', 2],
    ['date', '2023-02-29'],
    ['date', '2024-01-01T00:00:00.0001Z'],
    ['date', 1700000000],
    ['location', '91,0'],
    ['location', '-71.13 42.35'],
    ['text', 'half \ud83d'],
  ])('%s refuses %s', (kind, value) => expect(CONVERTERS[kind](value)).toBeUndefined());

  test('any well-formed text and any double come back as they were', async () => {
    const doubles = fc.double({ noNaN: true, noDefaultInfinity: true });
    const property = fc.property(fc.string({ unit: 'binary' }), doubles, (text, number) => {
      expect(JSON.parse(CONVERTERS.text(text))).toBe(text);
      expect(JSON.parse(CONVERTERS.double(String(number))) === number).toBe(true);
    });
    await fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe('documents', () => {
  test('nested records get dotted names, arrays become lists, and blanks are absent', () => {
    const schema = schemaOf({ 'a.b': ['long'], 'price._currency': 'string', at: 'date', ['__proto__']: 'string' });
    const record = {
      a: [{ b: [1, null] }, { b: 2, c: '' }],
      price: { '@currency': 'EUR' },
      at: new Date(0),
      no: [],
      ['__proto__']: 'x',
    };
    expect(JSON.stringify(documentOf(schema, record))).toBe(
      '{"id":"1","a.b":[1,2],"price._currency":"EUR","at":"1970-01-01T00:00:00.000Z","__proto__":"x"}',
    );
  });

  test('two fields that would share a name are refused', () => {
    expect(() => documentOf(schemaOf({ a_b: 'long' }), { 'a b': 1, a_b: 2 })).toThrow('Both a b and a_b');
  });

  test('a point may be an object or GeoJSON, but not a bare pair, whose order is a guess', () => {
    const schema = schemaOf({ at: 'location' });
    expect(documentOf(schema, { at: { longitude: '2', latitude: '1' } }).at).toBe('1,2');
    expect(documentOf(schema, { at: { type: 'Point', coordinates: [2, 1] } }).at).toBe('1,2');
    expect(documentOf(schema, { at: { lat: null, lon: '' } }).at).toBeUndefined();
    expect(() => documentOf(schema, { at: [1, 2] })).toThrow('"lat,lon"');
  });

  test("the id goes into the collection's own unique key, and never over another value there", () => {
    const schema = schemaOf({ sku: 'long' }, 'sku');
    expect(documentOf(schema, { sku: 7, id: 'x' }, '7')).toEqual({ sku: 7, id: 'x' });
    expect(() => documentOf(schema, { sku: 7, id: '8' }, '8')).toThrow('Set id: r.sku');
    expect(() => documentOf(schema, {}, '7.0')).toThrow('The field sku');
  });
});

describe('commands', () => {
  const flatten = (record) => recordOf(new Flattener(schemaOf({}), naming).flatten({ id: '1', ...record }));

  test.each([
    { price: { set: 1.23 } },
    { price: { set: null } },
    { stock: { inc: -1 } },
    { tags: { add: ['a'], remove: 'b' } },
    { tags: { 'add-distinct': 'a' } },
    { tags: { removeregex: '.*' } },
    { field: [{ '@name': 'id' }, { '@name': 'price', '@update': 'set', '#text': '1' }] },
    { $deleteDocById: '7' },
    { $deleteDocByQuery: '*:*' },
    { $skipDoc: true },
    { $skipRow: 'true' },
    { delete: { query: '*:*' } },
    { add: { doc: { id: '7' } } },
  ])('%j is refused', (record) => expect(() => flatten(record)).toThrow(/mode: update.* delete/));

  test('nested data that only shares their words is kept', () => {
    const record = {
      card: { set: 'Base', number: 4 },
      games: [{ set: 1 }, { set: 2 }],
      deep: { price: { set: 1 } },
      delete: true,
      $ref: 'x',
      $deleteDocById: '',
    };
    expect(flatten(record)).toEqual({
      id: '1',
      'card.set': 'Base',
      'card.number': 4,
      'games.set': [1, 2],
      'deep.price.set': 1,
      delete: true,
      _ref: 'x',
    });
  });
});

describe('inference', () => {
  const many = (make) => Array.from({ length: 500 }, (_, n) => make(n));
  test.each([
    ['long', [1, 2n ** 60n]],
    ['double', [10, 9.99]],
    ['double', fromJson('[0.5, 0.10000000000000001, 12345678901234567.89]')],
    ['long', fromJson('[1, 9007199254740993.0]')],
    ['string', [0.5, 2n ** 60n + 1n]],
    ['string', [2n ** 70n]],
    ['string', ['10', '9.99']],
    ['date', ['2020-01-01', '', '2020-01-01T10:00:00Z']],
    ['string', many((n) => `Science Fiction ${n % 40}`)],
    ['title', many((n) => `Alien part ${n}`)],
    ['text', ['x', 'y'.repeat(300)]],
  ])('picks %s, case %#', (type, values) => {
    expect(profileOf(values.map((v) => ({ v }))).fields(false)).toEqual([{ name: 'v', type, list: false }]);
  });

  test('the fields take every record that they were inferred from, however the records were divided', async () => {
    const leaf = fc.oneof(
      fc.integer(),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.bigInt(),
      fc.boolean(),
      fc.string(),
      fc.constantFrom(null, '2020-01-01'),
    );
    const key = fc.constantFrom('a', 'b', 'c d');
    const record = fc.dictionary(key, fc.oneof(leaf, fc.array(leaf), fc.array(fc.dictionary(key, leaf))));
    const byName = (fields) => fields.toSorted((a, b) => a.name.localeCompare(b.name));
    const property = fc.property(fc.array(record), fc.array(record), (first, second) => {
      const records = [...first, ...second];
      const merged = profileOf(second);
      merged.merge(profileOf(first).state());
      expect(byName(merged.fields(false))).toEqual(byName(profileOf(records).fields(false)));
      const schema = schemaOf({}).withFields(merged.fields(false));
      for (const one of records) {
        expect(documentOf(schema, recordOf(new Flattener(schema, naming).flatten(one)))).toEqual(
          documentOf(schema, one),
        );
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});
