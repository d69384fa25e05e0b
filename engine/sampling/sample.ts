import type { Registry } from '../../core/connector.ts';
import { EVERYTHING } from '../../core/expression.ts';
import { asFault, Fault } from '../../core/faults.ts';
import type { Batch } from '../../core/records.ts';
import { type Reading, Unpaged } from '../../core/source.ts';
import { openFile } from '../pipeline/open.ts';
import { addTo, type Column } from './columns.ts';
import { SAMPLE_PAGES } from './pages.ts';
import { type Answers, type Findings, type Layout, probingRegistry } from './probe.ts';

const SAMPLE_BYTES = 8 * 1024 * 1024;
const SAMPLE_FILES = 100;
const NOT_UTF8 = / is not UTF-8 (\(|text)/;
/** Errors that ask for a format's setting, and the flag that gives it. */
const FLAGS: [asks: RegExp, flag: string][] = [
  [/`encoding`|\b(its|format's) encoding\b/, '--encoding'],
  [/`records`|format\.json\.records/, '--records'],
  [/`sheet`/, '--sheet'],
];

export interface Request extends Answers {
  /** A pipeline's `source`. */
  source: Record<string, unknown>;
  directory: string;
  format?: string | undefined;
  signal?: AbortSignal | undefined;
}

export interface Sample {
  records: number;
  columns: Column[];
  layouts: Layout[];
  encoding: string | undefined;
  /** There is no more to read. */
  whole: boolean;
  notices: string[];
}

/** Reads the start of a source, and of each of its first files, as a run would. */
export async function takeSample(request: Request, registry: Registry): Promise<Sample> {
  const found: Findings = { layouts: [] };
  const { encoding, records, sheet } = request;
  try {
    return await read(request, probingRegistry(registry, { encoding, records, sheet }, found), found);
  } catch (error) {
    if (error instanceof Unpaged) throw error;
    const { kind, message } = asFault(error);
    // Servers name a default charset for UTF-8 too, so their word counts only once that is ruled out.
    const { charset = 'utf-8' } = found;
    if (encoding === undefined && NOT_UTF8.test(message) && !/^utf-?8$/i.test(charset)) {
      const sample = await takeSample({ ...request, encoding: charset }, registry);
      return { ...sample, notices: [`The encoding is ${charset}, as the server says.`, ...sample.notices] };
    }
    const flag = FLAGS.find(([asks]) => asks.test(message))?.[1];
    throw flag ? new Fault(kind, `${message} With init, give ${flag}.`) : asFault(error);
  }
}

async function read(
  { source, directory, format, encoding, signal }: Request,
  registry: Registry,
  found: Findings,
): Promise<Sample> {
  const { layouts } = found;
  const text = JSON.stringify({ source, format, sinks: { shown: { log: {} } } });
  const pipeline = await openFile({ name: 'init', text, directory }, {}, registry);
  const reading = pipeline.reading(EVERYTHING);
  const columns = new Map<string, Column>();
  const notices = new Set<string>();
  let [records, bytes, whole] = [0, 0, true];
  let problem: string | undefined;

  // Each file may take half of what is left, so that a large first file does not hide another layout behind it.
  async function* startOf(file: Parameters<Reading['file']>[0]): AsyncIterable<Batch> {
    const [limit, before] = [(bytes + SAMPLE_BYTES) / 2, records];
    for await (const batch of reading.file(file)) {
      yield batch;
      if (bytes < limit || records === before) continue;
      whole = false;
      return;
    }
  }

  const stop = new AbortController();
  const stopped = signal ? AbortSignal.any([signal, stop.signal]) : stop.signal;
  try {
    for await (const batch of pipeline.source.peek({ ...reading, file: startOf }, stopped)) {
      stopped.throwIfAborted();
      for (const notice of batch.notices ?? []) notices.add(notice);
      for (const row of batch.rows) {
        if (row.record) addTo(columns, row.record);
        if (row.record) records++;
        else problem ??= `${row.origin.file}, line ${row.line}: ${row.problem}.`;
      }
      bytes += batch.bytes ?? 0;
      if (bytes < SAMPLE_BYTES * 2 && layouts.length <= SAMPLE_FILES && (found.page ?? 0) < SAMPLE_PAGES) continue;
      whole = false;
      break;
    }
  } catch (error) {
    if (error instanceof Unpaged) throw error;
    throw new Fault(asFault(error).kind, pipeline.redact(asFault(error).message));
  } finally {
    stop.abort();
  }
  if (records === 0)
    throw new Fault('permanent', ['No records were found.', problem ?? [], ...notices].flat().join(' '));
  // A record path is about to be written out, which settles what these notices ask for.
  const open = [...notices].filter((notice) => !notice.includes('`records`'));
  if (problem) open.push(`Some rows will be rejected, such as ${problem}`);
  return { records, columns: [...columns.values()], layouts, encoding, whole, notices: open };
}
