import { addAbortListener } from 'node:events';
import { connect as connectSocket, type Socket } from 'node:net';
import { Readable } from 'node:stream';
import mysql2, { type Connection, type FieldPacket, type PrepareStatementInfo, type SslOptions } from 'mysql2';
import { asFault, codeOf, Fault, messageOf } from '../../../../core/faults.ts';
import { LIMITS } from '../../../../core/limits.ts';
import { type Address, untrusted } from '../address.ts';
import type { Column, Session } from '../driver.ts';
import { allRows, tooLarge } from '../rows.ts';
import { bound, render, type Statement, sql } from '../statement.ts';
import { Chunks } from './chunks.ts';
import { cellText, columnOf } from './values.ts';

type Prepared = PrepareStatementInfo & { columns: FieldPacket[] };

const CONNECT_MS = 30_000;
const KEEP_ALIVE_MS = 30_000;
const OFFERS_TLS = 0x800;

const SETTINGS = [
  `time_zone = '+00:00'`,
  // The server would give up on a reader that waits a minute for its sinks.
  'net_write_timeout = 86400',
  // Each of these cuts a result short without an error.
  'sql_select_limit = 18446744073709551615',
  'group_concat_max_len = greatest(@@group_concat_max_len, 1 << 26)',
  // MySQL cannot sort a row that is larger, such as one with a JSON document.
  'sort_buffer_size = greatest(@@sort_buffer_size, 1 << 24)',
  // A table may hold a zero date, which these modes would not let a bound value name.
  `sql_mode = regexp_replace(@@sql_mode, '(NO_ZERO_DATE|NO_ZERO_IN_DATE|TRADITIONAL),?', '')`,
];

const BEGIN = [
  // With the server's own collation for it, as its own client has.
  'set names utf8mb4',
  `set session ${SETTINGS.join(', ')}`,
  'set session transaction isolation level repeatable read, read only',
  'start transaction with consistent snapshot, read only',
];

const TRANSIENT_ERRORS = new Set([
  ...[1040, 1041, 1135, 1203, 1226, 1461], // out of connections, memory or statements
  ...[1047, 1053, 3032], // not ready, shutting down, or offline
  ...[1158, 1159, 1160, 1161, 1317, 1927, 4031], // the connection broke, was killed, or lay idle
  ...[1205, 1213, 1412, 1615], // a lock, or a table that was altered meanwhile
]);

function faultOf(error: unknown, address: Address): Fault {
  const doing = `Cannot read from ${address.shown}`;
  const { errno = 0, syscall, sqlState } = error as { errno?: number; syscall?: string; sqlState?: string };
  const [code, message] = [codeOf(error), messageOf(error)];
  // The library gives every failure of the handshake one code.
  const isCut = code === 'HANDSHAKE_SSL_ERROR' && (syscall !== undefined || message.includes('socket disconnected'));
  // A last word from the server to an idle client has its number for a code.
  if (isCut || code === 'PROTOCOL_CONNECTION_LOST' || TRANSIENT_ERRORS.has(errno || Number(code)))
    return new Fault('transient', `${doing}: ${message}`);
  if (code === 'ER_NET_PACKET_TOO_LARGE' && sqlState === undefined) return tooLarge();
  if (code === 'HANDSHAKE_SSL_ERROR') return untrusted(address, message);
  return sqlState === undefined ? asFault(error, doing) : new Fault('permanent', `${doing}: ${message}`);
}

/** The library knows only TLS or none. Trying one and then the other would put a warning in the server's log each time. */
function preferTls(connection: Connection & { serverCapabilityFlags?: number }): void {
  const { ssl } = connection.config;
  Object.defineProperty(connection.config, 'ssl', {
    get: () => (Number(connection.serverCapabilityFlags) & OFFERS_TLS) !== 0 && ssl,
  });
}

export async function connect(address: Address, signal: AbortSignal): Promise<Session> {
  signal.throwIfAborted();
  const session = new MysqlSession(address, signal);
  try {
    await session.begin();
    return session;
  } catch (error) {
    session.close();
    throw error;
  }
}

class MysqlSession implements Session {
  readonly #address: Address;
  readonly #socket: Socket;
  readonly #connection: Connection;
  /** Fires when no call can succeed any more. The library tells a streamed query nothing of a lost connection. */
  readonly #ended = new AbortController();
  readonly #listening: Disposable;

  constructor(address: Address, signal: AbortSignal) {
    const { host, port, tls } = address;
    this.#address = address;
    this.#socket = connectSocket({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
    // The library gives TLS no name for an IP address, and Node would then check the certificate against "localhost".
    Object.assign(this.#socket, { _host: host });
    this.#connection = mysql2.createConnection({
      stream: this.#socket,
      host,
      port,
      database: address.name,
      user: address.username ?? '',
      password: address.password ?? '',
      ...(tls && { ssl: { ...(tls.options as SslOptions), verifyIdentity: !tls.options.checkServerIdentity } }),
      // Only asked for without TLS, where the server's identity is taken on trust in any case.
      allowPublicKeyRetrieval: true,
      connectTimeout: CONNECT_MS,
      maxAllowedPacket: LIMITS.recordBytes,
      flags: ['-LOCAL_FILES'],
      rowsAsArray: true,
      dateStrings: true,
      jsonStrings: true,
      supportBigNumbers: true,
      bigNumberStrings: true,
      // The library's own reading of a geometry drops its kind and its reference system.
      typeCast: (field, next) => (field.type === 'GEOMETRY' ? field.buffer() : next()),
    });
    if (tls && !tls.required) preferTls(this.#connection);
    this.#connection.on('error', (error) => this.#ended.abort(this.#fault(error)));
    this.#listening = addAbortListener(signal, () => {
      this.#ended.abort(signal.reason);
      this.close();
    });
  }

  async begin(): Promise<void> {
    await this.#call((done) => this.#connection.connect(done));
    for (const text of BEGIN) await this.#call((done) => this.#connection.query(text, done));
  }

  async columns(query: Statement): Promise<Column[]> {
    // What a prepared statement says of its columns may change once it has its values.
    let fields: FieldPacket[] = [];
    await allRows(this.rows(sql`select * from (${query}\n) as q limit 0`, (given) => (fields = given)));
    return fields.map(columnOf);
  }

  async *rows(query: Statement, onFields?: (fields: FieldPacket[]) => void): AsyncIterable<Buffer> {
    const { text, values } = render(query, () => '?');
    const statement = await this.#prepare(text);
    const connection = this.#connection;
    const output = new Readable({ objectMode: true, highWaterMark: 1, read: () => connection.resume() });
    const chunks = new Chunks((chunk) => output.push(chunk) || connection.pause());
    const { signal } = this.#ended;
    using _ = addAbortListener(signal, () => output.destroy(signal.reason));
    let fields: FieldPacket[] = [];
    const execution = statement
      .execute(values)
      .on('fields', (given: FieldPacket[] = []) => {
        fields = given;
        onFields?.(given);
      })
      .on('result', (row: unknown) => {
        const cells = Array.isArray(row) ? row : [];
        chunks.add(cells.map((cell, at) => (cell === null ? null : cellText(cell, fields[at] as FieldPacket))));
      })
      .on('error', (error) => output.destroy(this.#fault(error)))
      .on('end', () => {
        chunks.flush();
        output.push(null);
      });
    try {
      yield* output;
    } finally {
      // Rows that were not asked for are passed over.
      execution.removeAllListeners('result').removeAllListeners('end');
      if (!signal.aborted) {
        connection.resume();
        statement.close();
      }
    }
  }

  async isIndexed(query: Statement, column: string): Promise<boolean | undefined> {
    const statement = await this.#prepare(render(query, () => '?').text);
    statement.close();
    const { schema, orgTable, orgName } = statement.columns.find(({ name }) => name === column) ?? {};
    if (!schema || !orgTable || !orgName) return undefined;
    const isTable = sql`table_schema = ${bound(schema)} and table_name = ${bound(orgTable)}`;
    const indexes = sql`select count(*) from information_schema.statistics where ${isTable}
      and column_name = ${bound(orgName)} and seq_in_index = 1 and index_type not in ('FULLTEXT', 'SPATIAL')`;
    const [found] = await allRows(
      this.rows(sql`select (${indexes}) from information_schema.tables where ${isTable} and table_type <> 'VIEW'`),
    );
    return found && found[0] !== '0';
  }

  close(): void {
    this.#listening[Symbol.dispose]();
    this.#ended.abort(new Fault('transient', `The connection to ${this.#address.shown} was closed.`));
    // An idle connection takes its leave at once, which keeps a warning out of the server's log.
    this.#connection.end(() => {});
    setImmediate(() => this.#socket.destroy());
  }

  #prepare(text: string): Promise<Prepared> {
    return this.#call((done) => this.#connection.prepare(text, done)) as Promise<Prepared>;
  }

  async #call(start: (done: (error: unknown, result?: unknown) => void) => void): Promise<unknown> {
    const { signal } = this.#ended;
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers();
    using _ = addAbortListener(signal, () => reject(signal.reason));
    start((error, result) => (error ? reject(this.#fault(error)) : resolve(result)));
    return await promise;
  }

  #fault(error: unknown): Fault {
    const fault = faultOf(error, this.#address);
    if ((error as { fatal?: boolean }).fatal) this.#ended.abort(fault);
    return fault;
  }
}
