import { asFault, codeOf, Fault, messageOf } from '../../../../core/faults.ts';
import { type Address, untrusted } from '../address.ts';
import type { Column, Driver, Session } from '../driver.ts';
import { allRows } from '../rows.ts';
import { bound, type Statement, sql } from '../statement.ts';
import { catalog } from './catalog.ts';
import { Connection } from './connection.ts';
import { converterFor, kindOf } from './values.ts';

/** By SQLSTATE: a lost connection, a conflict or deadlock, a lack of room or connections, a lock's timeout, a shutdown or start. */
const TRANSIENT_STATE = /^(08(?!P01)|40|53(?!400)|55P03|57P0[1235]|58030|25P0[34]|72000)/;
// Those of `pg` itself, and of a pooler whose server is away, have no code of their own.
const TRANSIENT_TEXT =
  /terminated|timeout expired|Premature close|establishing an SSL|due to user request|server conn crashed|query_wait_timeout|no more connections/i;

function faultOf(error: unknown, { shown }: Address, signal: AbortSignal): Fault {
  const [code, message] = [codeOf(error), messageOf(error)];
  const isServers = /^[\dA-Z]{5}$/.test(code) && 'severity' in Object(error);
  if (error instanceof Fault) return error;
  if (signal.aborted || TRANSIENT_TEXT.test(message) || (isServers && TRANSIENT_STATE.test(code)))
    return new Fault('transient', `Cannot read ${shown} for now: ${message}.`);
  if (/password must be a string/.test(message))
    return new Fault('permanent', `${shown} asks for a password. Give it in url or as password.`);
  if (/CERT|^UNABLE_TO_/.test(code)) return untrusted({ shown }, message);
  if (!isServers) return asFault(error, `Cannot reach ${shown}`);
  const advice = code === '57014' ? 'Give the key an index, or lower units.size.' : (error as { hint?: string }).hint;
  return new Fault('permanent', `${shown} says: ${message}.${advice ? ` ${advice}` : ''}`);
}

/** Each type's name, or its element's and `[]`, with domains resolved. */
const typeNames = (oids: number[]): Statement => sql`
  with recursive chain (wanted, type, suffix, depth) as (
    select oid, oid, '', 0 from pg_catalog.pg_type where oid = any(${bound(`{${oids}}`)}::oid[])
    union all
    select wanted, case typtype when 'd' then typbasetype else typelem end,
      suffix || case typtype when 'd' then '' else '[]' end, depth + 1
    from chain join pg_catalog.pg_type on oid = type
    where typtype = 'd' or (typoutput = 'pg_catalog.array_out'::regproc and typdelim = ','))
  select wanted, case typtype when 'e' then 'enum' else typname::text end || suffix
  from chain join pg_catalog.pg_type on oid = type order by depth`;

async function connect(address: Address, signal: AbortSignal): Promise<Session> {
  const fail = (error: unknown): never => {
    throw faultOf(error, address, signal);
  };
  const connection = await Connection.open(address, signal).catch(fail);
  async function* rows(query: Statement, execute?: boolean): AsyncIterable<Buffer> {
    try {
      yield* connection.run(query, execute);
    } catch (error) {
      fail(error);
    }
  }
  async function fieldsOf(query: Statement): Promise<Connection['fields']> {
    await allRows(rows(sql`select * from (${query}) as q`, false));
    return connection.fields;
  }
  return {
    rows,
    async columns(query) {
      const fields = await fieldsOf(query);
      const types = new Map(
        (await allRows(rows(typeNames(fields.map((one) => one.dataTypeID))))) as [string, string][],
      );
      return fields.map(({ name, dataTypeID, dataTypeModifier }): Column => {
        const type = types.get(String(dataTypeID)) as string;
        // A numeric's modifier is 4 more than its precision and its scale, of which that is the low 11 bits.
        const isWhole = type.startsWith('numeric') && dataTypeModifier >= 0 && ((dataTypeModifier - 4) & 2047) === 0;
        return { name, kind: kindOf(type), type, fractional: /^(numeric|float[48])\b/.test(type) && !isWhole };
      });
    },
    async isIndexed(query, column) {
      const { tableID = 0, columnID = 0 } = (await fieldsOf(query)).find(({ name }) => name === column) ?? {};
      const [found] = await allRows(
        rows(sql`select exists (select from pg_catalog.pg_index where indrelid = c.oid and indkey[0] = ${bound(`${columnID}`)} and indisvalid)
          from pg_catalog.pg_class c where oid = ${bound(`${tableID}`)} and relkind in ('r', 'p', 'm')`),
      );
      return found && found[0] === 't';
    },
    close: () => connection.close(),
  };
}

const name = (text: string): string => `"${text.replaceAll('"', '""')}"`;

export const postgres: Driver = {
  connect,
  catalog,
  quoted:
    /--[^\r\n]*|\/\*.*?\*\/|(?<![\w$])[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|(?<![\w$])(\$(?:[a-zA-Z_]\w*)?\$).*?\1/gs,
  name,
  value: (_, text) => bound(text),
  hash: (table, columns, seed) =>
    `pg_catalog.hashtextextended(row(${columns.map((one) => `${table}.${name(one.name)}`)})::text collate "C", ${seed})`,
  converter: ({ type }) => converterFor(type),
};
