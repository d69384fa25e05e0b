import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Mapping } from '../../connectors/sinks/opensearch/schema/mapping.ts';
import { settingsSchema } from '../../connectors/sinks/opensearch/settings.ts';
import { fieldsOf, setField } from '../../connectors/sinks/opensearch/source.ts';
import { firstAfter, versionOf } from '../../connectors/sinks/opensearch/versions.ts';
import { fieldName } from '../../connectors/sinks/search/schema/flatten.ts';
import { isAfter, isUpTo } from '../../connectors/sinks/search/versions.ts';

const SEEDED = { seed: 16, numRuns: 300 };
const problems = (settings) => settingsSchema.safeParse(settings).error?.issues.map(({ message }) => message);

test.each([
  'Shop',
  '_all',
  '-a',
  '.hidden',
  '..',
  'a b',
  'a,b',
  'a*',
  'a/b',
  'a?b',
  'a#b',
  'a:b',
  'a%2fb',
  'é'.repeat(101),
])('no index is named %s', (index) => expect(problems({ index })).toHaveLength(1));

test('a vector is refused, whether it is declared or a step makes it', () => {
  expect(problems({ index: 'größe-1.a_b' })).toBeUndefined();
  expect(problems({ index: 'shop', fields: { meaning: 'vector' } })).toEqual([expect.stringContaining('k-NN')]);
  expect(() => new Mapping({}).withFields([{ name: 'meaning', type: 'vector' }])).toThrow(
    "Drop it in the sink's steps",
  );
});

test('whatever names come in whatever order, each gets a field that it keeps', async () => {
  const name = fc.array(fc.constantFrom('a', 'b', '.', '.', '_id', '_value', '__proto__'), {
    minLength: 1,
    maxLength: 5,
  });
  const batches = fc.array(fc.array(name.map((parts) => parts.join(''))), { maxLength: 4 });
  const property = fc.property(batches, (all) => {
    let mapping = new Mapping({});
    const given = new Map();
    for (const names of all) {
      mapping = mapping.withFields(names.map((one) => ({ name: fieldName(one, mapping, false), type: 'long' })));
      for (const one of names) given.getOrInsert(one, fieldName(one, mapping, false));
    }
    for (const [wanted, kept] of given) {
      expect([fieldName(wanted, mapping, false), mapping.field(kept)?.type]).toEqual([kept, 'long']);
      expect(mapping.names.filter((other) => other.startsWith(`${kept}.`))).toEqual([]);
    }
  });
  await fc.assert(property, SEEDED);
});

test('setting a field changes that field alone, however the document spells it', async () => {
  const leaf = fc.oneof(fc.nat(9), fc.array(fc.nat(9), { minLength: 1, maxLength: 2 }));
  const objectOf = (keys) => {
    const one = fc.record(keys, { requiredKeys: [] });
    return fc.oneof(one, fc.array(one, { maxLength: 2 }));
  };
  const b = objectOf({ x: leaf, y: leaf });
  const source = fc.record({ a: objectOf({ b, 'b.x': leaf, z: leaf }), 'a.b': b, 'a.b.x': leaf }, { requiredKeys: [] });
  const flat = (_source) => fieldsOf({ _source }, new Mapping({}));
  const property = fc.property(source, fc.constantFrom('a.b.x', 'a.z', 'c'), fc.option(leaf), (given, name, value) => {
    const document = structuredClone(given);
    setField(document, name, value);
    expect(flat(document)).toEqual({ ...flat(given), [name]: value ?? undefined });
  });
  await fc.assert(property, SEEDED);
});

test("a version is compared with its own shard's, and one of another index is never taken for older", () => {
  const [index, other] = ['one', 'two'].map((uuid) => ({ settings: { 'index.uuid': uuid } }));
  const latest = `${versionOf(index, 0, 100)},${versionOf(index, 1, 5)}`;
  const versions = [versionOf(index, 0, 100), versionOf(index, 1, 6), versionOf(index, 2, 0), versionOf(other, 0, 0)];
  expect(versions.map((version) => isUpTo(version, latest))).toEqual([true, false, false, false]);
  expect(versions.map((version) => isAfter(version, latest))).toEqual([false, true, true, true]);
  expect([0, 1, 2].map((shard) => firstAfter(index, shard, latest))).toEqual([101, 6, 0]);
});
