import { afterAll, beforeAll, expect, test } from 'vitest';
import { fromJson } from '../../core/json.ts';
import { loadInto } from '../support/search-load.ts';
import { askSolr, dropCollection, search, uniqueName } from '../support/solr.ts';

const collection = uniqueName('values');
const load = (records, settings = {}, options = {}) => loadInto({ collection, ...settings }, [records], options);
const column = async (name) => (await search(collection, `${name}:*`)).map((document) => document[name]);

/** A record for each place in the columns. */
function recordsOf(prefix, columns) {
  const records = [];
  for (const [name, values] of Object.entries(columns)) {
    for (const [at, value] of values.entries()) records[at] = { id: `${prefix}${at}`, ...records[at], [name]: value };
  }
  return records;
}

const KEPT = {
  option_b: ['T', 'N', 'F'],
  answer_b: [1, 0],
  chapter_d: ['2.10', '2.1'],
  offset_i: ['+5', '5'],
  code_f: ['1e3'],
};
const first = {};

beforeAll(async () => {
  const converted = { live_b: ['true', 'FALSE'], size_i: ['12'], price_d: ['9.90', '12.25'] };
  const rate = fromJson('[0.5, 0.10000000000000001]');
  const long = { id: 'long', rate: fromJson('12345678901234567.89') };
  Object.assign(first, await load([...recordsOf('a', { ...KEPT, ...converted, rate }), long]));
});
afterAll(() => dropCollection(collection));

test('in a new collection, a dynamic field gives its type only to values that it would not change', async () => {
  for (const [name, values] of Object.entries(KEPT)) expect(await column(name)).toEqual(values);
  expect(await search(collection, 'id:a0')).toMatchObject([{ live_b: true, size_i: 12, price_d: 9.9 }]);
});

test('a double takes a number of 17 digits, and rejects a longer one', async () => {
  expect(await column('rate')).toEqual([0.5, 0.1]);
  expect(first.rejects).toEqual([{ id: 'long', reason: expect.stringContaining('fields: { rate: double }') }]);
});

test('a double that fields declares rounds a longer number, unless it is out of range', async () => {
  const records = recordsOf('d', { total: fromJson('[12345678901234567.89, 1e-400, 1e400]') });
  const { rejects } = await load(records, { fields: { total: 'double' } });
  expect(rejects.map(({ id }) => id)).toEqual(['d1', 'd2']);
  expect(await column('total')).toEqual([12345678901234568]);
});

test.each([false, true])('a column that first comes in a later run is kept too; on a stream: %s', async (stream) => {
  const [kind, part, note, hidden] = ['b', 'd', 'str', 'x'].map((suffix) => `later_${stream}_${suffix}`);
  const columns = { [kind]: KEPT.option_b, [part]: KEPT.chapter_d, [note]: ['a'], [`ignored_${hidden}`]: ['b'] };
  expect((await load(recordsOf(`l${stream}`, columns), {}, { stream })).rejects).toEqual([]);
  for (const [name, values] of Object.entries(columns)) expect(await column(name)).toEqual(values);
});

test('a field that is a boolean only by its name takes codes once fields declares it', async () => {
  await askSolr(`${collection}/update?commit=true`, [{ id: 'old', used_b: true, used_d: 1.5 }]);
  const records = [
    { id: 'b1', live_b: 'N' },
    { id: 'b2', used_b: 'N' },
    { id: 'b3', used_b: false, used_d: 2 },
  ];
  expect((await load(records)).rejects).toEqual([
    { id: 'b1', reason: expect.stringContaining('fields: { live_b: boolean }') },
    { id: 'b2', reason: expect.stringContaining('fields: { used_b: boolean }') },
  ]);
  expect(await column('used_d')).toEqual([2, 1.5]);
  expect((await load(records, { fields: { live_b: 'boolean', used_b: 'boolean' } })).rejects).toEqual([]);
  expect(await search(collection, 'id:(b1 b2)')).toMatchObject([{ live_b: false }, { used_b: false }]);
});

test('a record that is spelt as a command leaves the document of its id whole', async () => {
  await load([{ id: 'whole', size_i: 1, price_d: 2.5 }]);
  const { rejects } = await load([
    { id: 'whole', price_d: { set: 1.23 } },
    { id: 'whole', $deleteDocById: 'whole' },
  ]);
  expect(rejects).toHaveLength(2);
  expect(await search(collection, 'id:whole')).toEqual([{ id: 'whole', size_i: 1, price_d: 2.5 }]);
});
