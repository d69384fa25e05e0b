// `pg` connects and logs in. After that the socket is read here, since its parser would make a string of every cell.
import { addAbortListener, EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import pg from 'pg';
import { parse, serialize } from 'pg-protocol';
import type { BackendMessage, Field, RowDescriptionMessage } from 'pg-protocol/dist/messages.js';
import { LIMITS } from '../../../../core/limits.ts';
import type { Address } from '../address.ts';
import { ROW_TYPE, rowEnd, tooLarge } from '../rows.ts';
import { render, type Statement } from '../statement.ts';

const CONNECT_MS = 30_000;
const KEEP_ALIVE_MS = 30_000;
const HEADER = 5;

// These last only for the transaction, so that a pooler's other clients never see them.
const BEGIN = `begin isolation level repeatable read read only;
set local timezone = 'UTC'; set local datestyle = 'ISO'; set local intervalstyle = 'iso_8601';
set local extra_float_digits = 3; set local bytea_output = 'hex'; set local client_encoding = 'UTF8'; set local jit = off`;

export class Connection {
  /** Of the last query. */
  fields: Field[] = [];
  private readonly socket: Socket;
  private readonly chunks: AsyncIterator<Buffer>;
  private readonly others = new EventEmitter();
  private readonly listening: Disposable;
  private rest: Buffer = Buffer.alloc(0);
  private isReady = true;
  private error: unknown;

  private constructor(socket: Socket, listening: Disposable) {
    this.socket = socket;
    this.listening = listening;
    this.chunks = socket.removeAllListeners('data').pause()[Symbol.asyncIterator]();
    void parse(this.others as Socket, (message: BackendMessage) => {
      if (message.name === 'readyForQuery') this.isReady = true;
      else if (message.name === 'error') this.error ??= message;
      else if (message.name === 'rowDescription') this.fields = (message as RowDescriptionMessage).fields;
    });
  }

  static async open(address: Address, signal: AbortSignal, ssl = address.tls?.options): Promise<Connection> {
    const { host, port, name, username, password, tls } = address;
    const client = new pg.Client({
      ...{ host, port, database: name, user: username, password, ssl: ssl ?? false },
      ...{ connectionTimeoutMillis: CONNECT_MS, keepAlive: true, keepAliveInitialDelayMillis: KEEP_ALIVE_MS },
      fallback_application_name: 'penstock',
      enableChannelBinding: true,
    });
    client.on('error', () => {});
    const listening = addAbortListener(signal, () => client.connection.stream.destroy());
    try {
      signal.throwIfAborted();
      await client.connect();
      await client.query(BEGIN);
      return new Connection(client.connection.stream as Socket, listening);
    } catch (error) {
      listening[Symbol.dispose]();
      client.connection.stream.destroy();
      if (!ssl || tls?.required || !/does not support SSL/.test(String(error))) throw error;
      return Connection.open({ ...address, tls: undefined }, signal);
    }
  }

  /** Without `execute` it only sets `fields`. */
  async *run(statement: Statement, execute = true): AsyncIterable<Buffer> {
    const { text, values } = render(statement, (nth) => `$${nth}`);
    const last = execute ? serialize.execute() : serialize.describe({ type: 'P' });
    [this.isReady, this.fields] = [false, []];
    this.socket.write(Buffer.concat([serialize.parse({ text }), serialize.bind({ values }), last, serialize.sync()]));
    while (!this.isReady) {
      const bytes = await this.wholeMessages();
      let rows = 0;
      for (let at = 0; at < bytes.length; at = rowEnd(bytes, at)) {
        if (bytes[at] === ROW_TYPE) continue;
        if (rows < at) yield bytes.subarray(rows, at);
        rows = rowEnd(bytes, at);
        this.others.emit('data', bytes.subarray(at, rows));
      }
      if (rows < bytes.length) yield bytes.subarray(rows);
      if (this.error) throw this.error;
    }
  }

  close(): void {
    this.listening[Symbol.dispose]();
    if (this.isReady) this.socket.end(serialize.end(), () => this.socket.destroy());
    else this.socket.destroy();
  }

  /** At least one. Only a message that the network has cut in two is copied. */
  private async wholeMessages(): Promise<Buffer> {
    const wholeFrom = (at: number): boolean =>
      at + HEADER <= this.rest.length && rowEnd(this.rest, at) <= this.rest.length;
    if (this.rest.length === 0) this.rest = await this.next();
    let end = 0;
    while (wholeFrom(end)) end = rowEnd(this.rest, end);
    if (end > 0) return this.take(end);
    const header = await this.take(HEADER);
    if (rowEnd(header, 0) > LIMITS.recordBytes) throw tooLarge();
    return Buffer.concat([header, await this.take(rowEnd(header, 0) - HEADER)]);
  }

  private async take(length: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for (let lacking = length; ; this.rest = await this.next()) {
      const piece = this.rest.subarray(0, lacking);
      this.rest = this.rest.subarray(piece.length);
      if (piece.length === length) return piece;
      pieces.push(piece);
      lacking -= piece.length;
      if (lacking === 0) return Buffer.concat(pieces);
    }
  }

  private async next(): Promise<Buffer> {
    const { done, value } = await this.chunks.next();
    if (done) throw new Error('Connection terminated unexpectedly');
    return value;
  }
}
