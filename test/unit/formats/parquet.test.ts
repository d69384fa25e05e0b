import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { parquet } from '../../../connectors/formats/parquet/index.ts';
import { EVERYTHING } from '../../../core/expression.ts';
import { Fault } from '../../../core/faults.ts';
import { fromJson, toJson } from '../../../core/json.ts';
import { duckdb, parquetOf } from '../../support/duckdb.ts';
import { previewOf } from '../../support/preview.ts';
import { zipOf } from '../../support/zip.ts';

function blobOf(bytes) {
  const blob = { name: 'a.parquet', size: bytes.length, taken: 0 };
  return Object.assign(blob, {
    async *read(start, end) {
      blob.taken += end - start;
      yield bytes.subarray(start, end);
    },
  });
}

const format = parquet.create({});

async function batchesOf(blob, options = {}) {
  return Array.fromAsync(format.read(blob, { need: EVERYTHING, ...options }), ({ length, record, position }) => ({
    records: Array.from({ length }, (_, at) => record(at)),
    position,
  }));
}

const recordsOf = async (blob, options?) => (await batchesOf(blob, options)).flatMap(({ records }) => records);

const VALUES = [
  ['(-128)::tinyint', '-128'],
  ['4294967295::uinteger', '4294967295'],
  ['9007199254740993::bigint', '9007199254740993'],
  ['18446744073709551615::ubigint', '18446744073709551615'],
  ['12::bigint', '12'],
  ['0.1::float', '0.1'],
  ['16777216::float', '16777216'],
  ['0.30000000000000004::double', '0.30000000000000004'],
  ["'nan'::double", '"NaN"'],
  ["'-inf'::float", '"-Infinity"'],
  ['-0.30::decimal(4,2)', '-0.3'],
  ['1234567890123456.78::decimal(18,2)', '1234567890123456.78'],
  ['-12345678901234567890.123456789::decimal(38,9)', '-12345678901234567890.123456789'],
  ["'\uFEFFé\uFFFD😀'", '"\uFEFFé\uFFFD😀"'],
  ["'\\xFF\\x00'::blob", '"/wA="'],
  ["'0001-02-03'::date", '"0001-02-03"'],
  ["'infinity'::date", '"infinity"'],
  ["'1969-12-31 23:59:59.999999'::timestamp", '"1969-12-31T23:59:59.999999"'],
  ["'2024-02-06 10:00:00.123456789'::timestamp_ns", '"2024-02-06T10:00:00.123456789"'],
  ["'2024-02-06 10:00:00.5+02'::timestamptz", '"2024-02-06T08:00:00.500Z"'],
  ["'10:11:12.000123'::time", '"10:11:12.000123"'],
  ["interval '14 months 2 days 1.5 seconds'", '"P14M2DT1.5S"'],
  ["'0192d2f8-7c3a-7000-8000-0123456789ab'::uuid", '"0192d2f8-7c3a-7000-8000-0123456789ab"'],
  ['\'{"n":9007199254740993}\'::json', '{"n":9007199254740993}'],
  ['false', 'false'],
  ['[[1, null], [], null]', '[[1,null],[],null]'],
  ["[{'a.b': 1.50, '__proto__': ['x']}, null]", '[{"a.b":1.5,"__proto__":["x"]},null]'],
  ["[{'only': 1}]", '[{"only":1}]'],
  ["map {'__proto__': 1, 'b': null}", '{"__proto__":1,"b":null}'],
  ['map {[1]: 2}', '[{"key":[1],"value":2}]'],
];

test.each(['', ', parquet_version v2', ', dictionary_size_limit 0'])('each type keeps its value%s', async (options) => {
  const columns = VALUES.map(([sql], at) => `case when i <> 1 then ${sql} end c${at}`);
  const records = await recordsOf(blobOf(await parquetOf(`select ${columns} from range(50) t(i)`, options)));
  expect(Object.values(records[49]).map(toJson)).toEqual(VALUES.map(([, json]) => json));
  expect(Object.values(records[1])).toEqual(VALUES.map(() => null));
});

const MIXED = `select i, case when i % 7 > 0 then md5(i::text) end as text, 'k' || i % 5 as kind, i / 8 as part,
  case when i % 11 > 0 then [{n: j, tags: range(j % 3)} for j in range(i % 4)] end as list from range(7000) t(i)`;

test.each(['uncompressed', 'snappy', 'gzip', 'zstd', 'brotli', 'lz4_raw'])(
  '%s gives what DuckDB reads',
  async (codec) => {
    const bytes = await parquetOf(MIXED, `, compression ${codec}, row_group_size 4096`);
    const rows = await duckdb(`select to_json(t)::text json from (${MIXED}) t`);
    expect(await recordsOf(blobOf(bytes))).toEqual(rows.map(({ json }) => fromJson(json)));
  },
);

test('rows are put together across pages', async () => {
  const list = (n) => (n % 5 === 0 ? null : Array.from({ length: n % 90 }, (_, at) => (at % 9 ? n + at : null)));
  const records = Array.from({ length: 3000 }, (_, n) => ({ text: n % 3 ? `t${n}` : null, list: list(n) }));
  const schema = [
    { name: 'root', num_children: 2 },
    { name: 'text', type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' },
    { name: 'list', converted_type: 'LIST', repetition_type: 'OPTIONAL', num_children: 1 },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    { name: 'element', type: 'INT32', repetition_type: 'OPTIONAL' },
  ];
  const columnData = ['text', 'list'].map((name) => ({ name, data: records.map((record) => record[name]) }));
  const bytes = Buffer.from(parquetWriteBuffer({ columnData, schema, pageSize: 700, rowGroupSize: 3000 }));
  expect(await recordsOf(blobOf(bytes))).toEqual(records);
});

test('reading goes on from any position, and cuts give each row once', async () => {
  const blob = blobOf(await parquetOf(MIXED, ', row_group_size 4096'));
  const batches = await batchesOf(blob);
  const all = batches.flatMap(({ records }) => records);
  expect(batches.length).toBeGreaterThan(2);
  expect(batches.at(-1).position.offset).toBe(blob.size);
  for (const { position } of batches)
    expect(await recordsOf(blob, { from: position })).toEqual(all.slice(position.index));
  const cut = await format.cut(blob, undefined, 100);
  expect(await format.cut(blob, cut, 100)).toBeUndefined();
  expect(await recordsOf(blob, { until: cut.offset })).toEqual(all.slice(0, 4096));
  expect(await recordsOf(blob, { from: cut })).toEqual(all.slice(4096));
});

test('only the wanted columns are fetched, but a reject has them all', async () => {
  const bytes = await parquetOf(MIXED);
  const blob = blobOf(bytes);
  expect((await recordsOf(blob, { need: { fields: new Set(['kind']), rest: false } }))[6]).toEqual({ kind: 'k1' });
  expect(blob.taken).toBeLessThan(bytes.length / 20);

  const steps = [{ map: { i: 'r.i' } }, { validate: { odd: 'r.i % 3000 !== 1' } }];
  const { rejects } = await previewOf({ steps }, { 'in/a.parquet': bytes });
  const all = await recordsOf(blob);
  expect(rejects.map(({ line, record }) => [line, record])).toEqual([1, 3001, 6001].map((at) => [at + 1, all[at]]));
});

test("a dataset's folders give its partition columns, and Spark's side files are left out", async () => {
  const bytes = await parquetOf('select 1 n');
  const { records } = await previewOf(
    {},
    {
      'in/day=a%2Fb/n=9/part-0.snappy.parquet': bytes,
      'in/day=__HIVE_DEFAULT_PARTITION__/part-0.parquet': bytes,
      'in/_common_metadata': bytes,
      'in/_SUCCESS': '',
    },
  );
  expect(records).toEqual(
    expect.arrayContaining([
      { n: 1, day: 'a/b' },
      { n: 1, day: null },
    ]),
  );
  expect(records).toHaveLength(2);
});

test('it is read in an archive, gzipped, and under any name', async () => {
  const bytes = await parquetOf('select 1 n');
  const files = {
    'in/a.zip': await zipOf({ 'a.parquet': bytes }),
    'in/b.parquet.gz': gzipSync(bytes),
    'in/c.csv': bytes,
  };
  expect((await previewOf({}, files)).records).toEqual([{ n: 1 }, { n: 1 }, { n: 1 }]);
  await expect(previewOf({}, { 'in/000000_0': bytes })).rejects.toThrow('holds records');
  expect((await previewOf({ format: 'parquet' }, { 'in/000000_0': bytes })).records).toEqual([{ n: 1 }]);
  expect((await previewOf({}, { 'in/a.csv': 'PAR1,PAR2\n1,2\n' })).records).toEqual([{ PAR1: '1', PAR2: '2' }]);
});

test('what cannot be read is refused by name', async () => {
  const read = (bytes, pipeline = {}) => previewOf(pipeline, { 'in/a.parquet': bytes });
  const bytes = await parquetOf('select 1 n, 2::variant v');
  await expect(read(bytes)).rejects.toThrow('the column "v" holds VARIANT');
  expect((await read(bytes, { steps: [{ map: { n: 'r.n' } }] })).records).toEqual([{ n: 1 }]);
  await expect(read(bytes.subarray(0, -9))).rejects.toThrow('a.parquet is cut off');
  await expect(read('')).rejects.toThrow('a.parquet is cut off');
  await expect(read('<html><body>Sign in')).rejects.toThrow('is an HTML page');
  expect((await read(await parquetOf('select 1 n limit 0'))).records).toEqual([]);

  const tail = Buffer.from('....PAR1');
  tail.writeUInt32LE(2 ** 29);
  const huge = {
    name: 'a.parquet',
    size: 2 ** 30,
    read: async function* () {
      yield tail;
    },
  };
  await expect(recordsOf(huge)).rejects.toThrow('a footer of more than 256 MB');
});

test('a damaged file gives records or a permanent fault', async () => {
  const bytes = await parquetOf(`${MIXED} limit 40`, ', compression uncompressed');
  const damage = fc.array(fc.tuple(fc.nat(bytes.length - 1), fc.nat(255)), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(damage, async (changes) => {
      const damaged = Buffer.from(bytes);
      for (const [at, byte] of changes) damaged[at] = byte;
      const outcome = await recordsOf(blobOf(damaged)).catch((error) => error);
      if (Array.isArray(outcome)) expect(outcome).toHaveLength(40);
      else expect([outcome instanceof Fault, outcome.kind], outcome.stack).toEqual([true, 'permanent']);
    }),
    { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 500) },
  );
});

test.each([[undefined], ['parquet']])(
  'what Spark leaves beside its output is no input, with format %s',
  async (format) => {
    const part = await parquetOf('select 1 as id');
    const texts = { 'in/_SUCCESS': '', 'in/_started_7': '', 'in/_committed_7': '{"added":[]}' };
    const files = { ...texts, 'in/part-0.parquet': part, 'in/_temporary/0/part-1.parquet': part, 'in/_metadata': part };
    const source = { file: { path: 'in' } };
    expect((await previewOf({ source, format }, files)).records).toEqual([{ id: 1 }]);
    const zipped = await previewOf({ source, format }, { 'in/a.zip': await zipOf(files) });
    expect(zipped.records).toEqual([{ id: 1 }]);
  },
);

test.each([
  ['_delta_log/00000000000000000001.json', 'Delta Lake'],
  ['metadata/v2.metadata.json', 'Iceberg'],
])('a table with %s is refused, since its files have rows that were deleted', async (log, kind) => {
  const files = { [`in/${log}`]: '{"remove":{"path":"a.parquet"}}', 'in/a.parquet': await parquetOf('select 1 as id') };
  files['in/data/day=1/b.parquet'] = files['in/a.parquet'];
  for (const path of ['in', 'in/*.parquet', '**/*.parquet', 'in/data', 'in/data/day=1/*.parquet'])
    await expect(previewOf({ source: { file: { path } } }, files), path).rejects.toThrow(kind);
});
