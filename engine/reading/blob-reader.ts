import type { Blob, BlobFormat, BlobRows } from '../../core/blob.ts';
import type { Cursor } from '../../core/format.ts';
import { toJson } from '../../core/json.ts';
import { LazyRows } from '../../core/lazy-rows.ts';
import type { Batch, Origin, Row } from '../../core/records.ts';
import type { Label } from '../../core/source.ts';
import { type Bytes, CHUNK_BYTES } from './bytes.ts';
import { type Places, readFile } from './files.ts';
import type { Picked } from './formats.ts';
import type { Input } from './inputs.ts';
import type { RowOptions } from './row-reader.ts';
import { listZip, readEntry } from './zip.ts';

const EMPTY = Buffer.alloc(0);
/** A blob is compressed, so a row weighs about so many times its share of it. */
const UNPACKED = 6;

export function blobOf(places: Places, { name, file }: Input): Blob {
  return {
    name,
    size: file.size,
    read: (start, end) => readFile(places, file, start, Math.min(end, file.size)),
    async unzip() {
      const files = new Map<string, () => Bytes>();
      for await (const { path, locate } of listZip(places, file)) {
        const entry = await locate();
        const read = (): Bytes => readEntry(places, file, entry, name);
        files.set(path, () => (entry.deflated ? freedAfterUse(read()) : read()));
      }
      return files;
    },
  };
}

/** zlib makes a new buffer whenever it has filled one, and they would pile up until a full garbage collection. */
async function* freedAfterUse(inflated: Bytes): Bytes {
  for await (const chunk of inflated) {
    const buffer = chunk.buffer as ArrayBuffer;
    const isFull = buffer.byteLength >= CHUNK_BYTES && chunk.byteOffset + chunk.length === buffer.byteLength;
    yield chunk;
    if (isFull) buffer.transfer(0);
  }
}

/** Turns what a blob's format finds into rows. */
export async function* readBlob(
  label: Label,
  blob: Blob,
  { name, format }: Picked<BlobFormat>,
  { need, from, until }: RowOptions,
): AsyncIterable<Batch & { position: Cursor }> {
  let before = from?.offset ?? 0;
  for await (const found of format.read(blob, { need, from, until })) {
    const { length, position, names, notices, original } = found;
    const bytes = position.offset - before;
    before = position.offset;
    const origin: Origin = {
      file: label.name,
      key: label.origin ?? label.name,
      format: name,
      original: ({ aside }) => found.record(aside as number),
      text: ({ aside }) => toJson(found.record(aside as number)),
      fetchOriginal: original && (({ aside }) => original(aside as number)),
    };
    const weight = Math.ceil((bytes * UNPACKED) / length);
    yield { rows: new LazyRows((at) => rowAt(found, at, origin, weight), length), position, names, notices, bytes };
  }
}

/** It has no bytes: its `end` says what it weighs. */
function rowAt(found: BlobRows, at: number, origin: Origin, weight: number): Row {
  const index = found.position.index - found.length + at;
  const problem = found.problem?.(at);
  const record = problem === undefined ? found.record(at) : undefined;
  const line = found.line?.(at) ?? index + 1;
  return {
    origin,
    record,
    problem,
    bytes: EMPTY,
    start: 0,
    end: weight,
    line,
    index,
    seq: index,
    aside: at,
    id: undefined,
  };
}
