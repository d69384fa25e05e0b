import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { mysql } from '../../connectors/sources/sql/mysql/driver.ts';
import { postgres } from '../../connectors/sources/sql/postgres/driver.ts';
import { parseQuery, selecting } from '../../connectors/sources/sql/query-text.ts';
import { render } from '../../connectors/sources/sql/statement.ts';
import { Fault } from '../../core/faults.ts';
import { inQuery } from '../../core/settings.ts';

describe.each(Object.entries({ postgres, mysql }))('%s', (_, driver) => {
  function parsed(written) {
    const { statement, order } = parseQuery(written, driver, 'query');
    const { text, values } = render(statement, () => '?');
    return { text: text.trim(), values, order: order.map(({ column, direction }) => `${column}${direction}`) };
  }

  test.each([
    ['select * from t; -- done\n', 'select * from t', []],
    ["select ';' as a /* order by x */ from t", "select ';' as a   from t", []],
    ['select * from t ORDER\nBY a desc, "B ""c" nulls last, 2;', 'select * from t', ['a desc', 'B "c nulls last', '2']],
    ['select * from t order by coalesce(a, b), c', 'select * from t', ['undefined', 'c']],
    ['select * from t order by a limit 5', 'select * from t order by a limit 5', ['a']],
    ['select distinct on (a) * from t order by a, b', 'select distinct on (a) * from t order by a, b', ['a', 'b']],
    ['select rank() over (order by a) r from t', 'select rank() over (order by a) r from t', []],
    ["select 'order by a' from t", "select 'order by a' from t", []],
  ])('%j keeps only an order by that picks rows', (written, text, order) => {
    expect(parsed(written)).toEqual({ text, values: [], order });
  });

  test('a term of the order can be selected too, with its values', () => {
    const [a, b, c] = ['a', 'b', 'c'].map(inQuery);
    const written = `select x is distinct from ${a}, extract(day from y) from t where z = ${b} order by x, t.w = ${c} desc`;
    expect(render(selecting(parseQuery(written, driver, 'query'), [1]), () => '?')).toEqual({
      text: 'select x is distinct from ?, extract(day from y) ,  t.w = ? as penstock_order_1 from t where z = ? ',
      values: ['a', 'c', 'b'],
    });
  });

  test('a second statement, or a placeholder inside a text, is a mistake', () => {
    expect(() => parsed('select 1; drop table t')).toThrow('must be one select');
    expect(() => parsed(`select * from t where a like '%${inQuery('x')}%'`)).toThrow('inside quotes');
  });

  test('whatever a value holds, it is bound and the SQL is the same', async () => {
    const value = fc.string({ unit: fc.constantFrom(...'\'"`\\\0;-#/*$?\n a') });
    const property = fc.property(value, value, value, (a, b, c) => {
      const written = `select ${inQuery(a)} /* ${inQuery(b)} */ from t where x = '${inQuery(c)}'`;
      expect(parsed(written)).toEqual({ text: 'select ?   from t where x = ?', values: [a, c], order: [] });
    });
    await fc.assert(property, { seed: 15, numRuns: 300 });
  });

  test('any text is parsed, or refused as a mistake', async () => {
    const pieces = [...'\'"`\\;#(),[]$ \n', '--', '/*', '*/', '$a$', 'order by', 'limit', 'x', '1', inQuery('v')];
    const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 30, size: 'max' }), (parts) => {
      try {
        expect(parsed(parts.join('')).text).not.toContain('\0');
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
      }
    });
    await fc.assert(property, { seed: 15, numRuns: 3000 });
  });
});
