import * as z from 'zod';
import type { FormatConnector } from '../../../core/connector.ts';
import { Fault, messageOf } from '../../../core/faults.ts';
import type { Format, Output, Parser, ParserOptions } from '../../../core/format.ts';
import type { Fields } from '../../../core/records.ts';
import { afterLineEnd, firstLineStart, type LinePlace, leaveOff } from '../line-ends.ts';

const isInk = (byte: number): boolean => byte > 32 && byte < 128;

/** A line's record, if it holds one. A throw makes the line a reject. */
type ReadLine = (text: string) => Fields | undefined;

function parser({ skim, state }: ParserOptions, read?: ReadLine): Parser {
  const place: LinePlace = { line: 1, afterCr: false, ...(state as LinePlace | undefined) };
  let names = read ? [] : ['line'];

  function put(text: string, start: number, end: number, output: Output): void {
    let record: Fields | undefined;
    try {
      record = read?.(text);
    } catch (error) {
      if (error instanceof Fault) throw error;
      output.reject(messageOf(error), start, end, place.line);
    }
    if (!record) return;
    if (names.length === 0) names = Object.keys(record);
    output.record(skim ? undefined : record, start, end, place.line);
  }

  return {
    parse(chunk, last, output): number {
      const { bytes } = chunk;
      let start = firstLineStart(place, bytes);
      while (start < bytes.length) {
        const end = chunk.lineEnd(start);
        if (end === bytes.length && !last) break;
        const isBlank = end === start || (!isInk(bytes[start] as number) && chunk.slice(start, end).trim() === '');
        if (!isBlank && read) put(chunk.slice(start, end), start, end, output);
        else if (!isBlank) output.record(skim ? undefined : { line: chunk.slice(start, end) }, start, end, place.line);
        place.line++;
        start = afterLineEnd(bytes, end);
      }
      return leaveOff(place, bytes, start);
    },
    state: () => ({ ...place }),
    original(bytes, start, end) {
      const line = bytes.toString('utf8', start, end);
      return read?.(line) ?? { line };
    },
    names: () => names,
  };
}

export function lineFormat(read?: ReadLine): Format {
  return { parser: (options) => parser(options, read) };
}

export const lines: FormatConnector = {
  summary: 'Plain text. Each line that is not blank is a record with one field, `line`.',
  schema: z.strictObject({}),
  extensions: ['log'],
  contentTypes: /^text\/x-log\b/,
  insists: true,
  create: () => lineFormat(),
};
