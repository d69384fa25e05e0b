// Makes records of a spool's rows.
import { Chunk } from '../../../core/chunk.ts';
import { EVERYTHING, type Need } from '../../../core/expression.ts';
import { toJson } from '../../../core/json.ts';
import { LazyRows } from '../../../core/lazy-rows.ts';
import { plainNumber } from '../../../core/number-text.ts';
import { compareNumbers, isNumeric, numberOf } from '../../../core/numbers.ts';
import { type Batch, type Fields, isNested, keySource, type Origin, put, type Row } from '../../../core/records.ts';
import type { Column, Driver } from './driver.ts';
import { keyReader } from './keys.ts';
import { Portions } from './portions.ts';
import type { Queries } from './queries.ts';
import { FIRST_CELL, rowEnd } from './rows.ts';
import type { Spool } from './spool.ts';

type Builder = (chunk: Chunk, row: number) => Fields;

const BATCH_BYTES = 96 * 1024;
const EMPTY = Buffer.alloc(0);

/** An object literal gives all records one hidden class. `skipped` cells come before the columns. */
function compileBuilder(driver: Driver, columns: Column[], { fields, rest }: Need, skipped = 0): Builder {
  const converters = columns.map((column) => driver.converter(column));
  const next = 'length = view.getInt32(at); start = at + 4; at = length < 0 ? start : start + length;';
  const members: string[] = [];
  const lines = columns.map(({ name, kind }, nth) => {
    if (!rest && !fields.has(name)) return next;
    const text = kind === 'text' || kind === 'other' ? 'chunk.slice(start, at)' : 'text.slice(start, at)';
    const quick = converters[nth] === numberOf ? 'plainNumber(text, start, at) ?? ' : '';
    members.push(`${keySource(name)}: v${nth}`);
    return `${next} const v${nth} = length < 0 ? null : ${quick}${converters[nth] ? `c${nth}(${text})` : text};`;
  });
  const body = `const { view, text } = chunk; let at = row + ${FIRST_CELL}, start = 0, length = 0;
${next.repeat(skipped)}\n${lines.join('\n')}\nreturn {${members}};`;
  const names = converters.map((_, nth) => `c${nth}`);
  return new Function('plainNumber', ...names, `return (chunk, row) => { ${body} };`)(plainNumber, ...converters);
}

/** A database gives children in any order unless it is told one, and a record must be the same from run to run. */
function byValues(a: Fields, b: Fields): number {
  for (const name in a) {
    const [x, y] = [a[name], b[name]];
    if (x === y) continue;
    const [left, right] = isNested(x) || isNested(y) ? [toJson(x), toJson(y)] : [String(x), String(y)];
    const order = isNumeric(x) && isNumeric(y) ? compareNumbers(x, y) : left < right ? -1 : Number(left > right);
    if (order !== 0) return x === null || y === null ? (x === null ? 1 : -1) : order;
  }
  return 0;
}

/** `starts` has, for each section, where each of a batch's rows begins in that section's chunk, and where the last ends. */
type Assemble = (chunks: Chunk[], starts: number[][], at: number) => Fields;

function assembler({ driver, layout }: Queries, need: Need): Assemble {
  const build = compileBuilder(driver, layout.parent.columns, need);
  const lists = layout.children
    .map(({ name, columns, order }, nth) => ({
      name,
      section: nth + 1,
      isOrdered: order.length > 0,
      build: compileBuilder(driver, columns, EVERYTHING, layout.key.length),
    }))
    .filter(({ name }) => need.rest || need.fields.has(name));
  return (chunks, starts, at) => {
    const record = build(chunks[0] as Chunk, starts[0]?.[at] as number);
    for (const { name, section, isOrdered, build } of lists) {
      const chunk = chunks[section] as Chunk;
      const own = starts[section] as number[];
      const list: Fields[] = [];
      for (let row = own[at] as number; row < (own[at + 1] as number); row = rowEnd(chunk.bytes, row))
        list.push(build(chunk, row));
      put(record, name, isOrdered ? list : list.sort(byValues));
    }
    return record;
  };
}

/** Reads spools, from the row `from` of each. A position is a number of rows, and `first` is the index of a spool's first. */
export function spoolReader(
  queries: Queries,
  need: Need,
  file: string,
): (spool: Spool, first: number, from: number) => AsyncIterable<Batch & { position: number }> {
  const { key, parent, children } = queries.layout;
  const assemble = assembler(queries, need);
  const whole = need.rest ? assemble : assembler(queries, EVERYTHING);
  const names = [...parent.columns, ...children].map(({ name }) => name);
  const places = key.map(({ name }) => names.indexOf(name));
  const keyOf = keyReader(queries, places);
  const fractional = [{ ...parent, name: undefined }, ...children].flatMap(({ name: list, columns }) =>
    columns.flatMap(({ name, fractional }) => (fractional ? (list ? `${list}.${name}` : name) : [])),
  );

  function rowsOf(chunks: Chunk[], starts: number[][], first: number): LazyRows {
    const original = ({ aside }: Row): Fields => whole(chunks, starts, aside as number);
    const origin: Origin = {
      file,
      key: 'sql',
      format: 'sql',
      fractional,
      original,
      text: (row) => toJson(original(row)),
    };
    const [parents, own] = [chunks[0] as Chunk, starts[0] as number[]];
    const count = own.length - 1;
    const weight = Math.ceil(chunks.reduce((sum, chunk) => sum + chunk.bytes.length, 0) / count);
    return new LazyRows((at) => {
      const index = first + at;
      const record = assemble(chunks, starts, at);
      const row = {
        origin,
        record,
        problem: undefined,
        bytes: EMPTY,
        start: 0,
        end: weight,
        line: index + 1,
        index,
        seq: index,
        aside: at,
        key: keyOf(parents, own[at] as number),
        id: undefined,
      };
      return row;
    }, count);
  }

  return async function* (spool, first, from) {
    let end = 0;
    const readers = spool.sections.map((length, section) => {
      let start = end;
      end += length;
      for (let row = 0; row < from; row++) start += spool.size(section, row);
      return new Portions(spool.read(start, end));
    });
    try {
      for (let row = from; row < spool.rows;) {
        const [starts, start] = [readers.map(() => [0]), row];
        let bytes = 0;
        for (; row < spool.rows && bytes < BATCH_BYTES; row++) {
          for (let section = 0; section < starts.length; section++) {
            const own = starts[section] as number[];
            const size = spool.size(section, row);
            own.push((own[row - start] as number) + size);
            bytes += size;
          }
        }
        const taken = await Promise.all(
          readers.map((reader, section) => reader.take(starts[section]?.at(-1) as number)),
        );
        const rows = rowsOf(
          taken.map((one) => new Chunk(one)),
          starts,
          first + start,
        );
        yield { rows, position: row, bytes, names };
      }
    } finally {
      await Promise.all(readers.map((reader) => reader.close()));
    }
  };
}
