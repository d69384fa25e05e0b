// Finds the inputs in a source file, which may be an archive.
import { constants, gunzipSync } from 'node:zlib';
import { asFault, Fault } from '../../core/faults.ts';
import { isParquet, refuseTableLog, tableOf } from '../../core/lake-tables.ts';
import { LIMITS } from '../../core/limits.ts';
import type { Label, SourceFile } from '../../core/source.ts';
import { readAll } from '../../core/storage.ts';
import { type Bytes, gunzip, isGzip, isZip, peek } from './bytes.ts';
import { headOf, type Places, readFile } from './files.ts';
import { ARCHIVE, type Formats, isBlob } from './formats.ts';
import type { Input, Inputs } from './inputs.ts';
import { isTar, listTar } from './tar.ts';
import { listZip, type Member, readEntry } from './zip.ts';

/** Puts bytes where they can be read at any offset. */
export type Spool = (name: string, bytes: Bytes) => Promise<SourceFile>;

/** An input, or the name of a file that is passed over. */
type Found = AsyncIterable<Input | string>;

const HIDDEN = /(^|\/)(__MACOSX\/|\.[^./]|Thumbs\.db$)/;
/** What Spark, Hadoop and Excel keep beside their files. Neither a glob nor a format makes a feed of it. */
const BYPRODUCT =
  /(^|\/)((_SUCCESS|_(common_)?metadata|_(committed|started)_\d+|~\$[^/]*\.xls\w?)$|_(temporary|spark_metadata)\/)/;
const OFFICE = /\.(ods|xlsb|docx|numbers)$/i;
const GZIP_RATIO = 8;

/** Whether an input with these first bytes is text, gzipped or not, which can be read as it comes. */
export function isStreamed(formats: Formats, label: Label, head: Buffer): boolean {
  const plain = isGzip(head) ? gunzippedHead(head) : head;
  return !isZip(plain) && !isTar(plain) && !isBlob(formats.pick(label, plain));
}

function gunzippedHead(head: Buffer, layers = 1): Buffer {
  try {
    const inner = gunzipSync(head.subarray(0, 1024), { finishFlush: constants.Z_SYNC_FLUSH });
    return isGzip(inner) && layers < LIMITS.archiveDepth ? gunzippedHead(inner, layers + 1) : inner;
  } catch {
    // Whoever reads the rest says what is wrong with it.
    return head;
  }
}

/** The inputs of a file, in order. */
export async function* expand(inputs: Inputs, file: SourceFile, spool: Spool, depth = 0): Found {
  const { places, formats } = inputs;
  const { name, contentType, origin, alone = file.in === 'store' } = file;
  if (!alone && BYPRODUCT.test(name)) return;
  refuseTableLog(name);
  const head = await headOf(places, file);
  const input: Input = { name, contentType, origin, file, size: file.size, alone: alone || undefined };
  const isWanted = file.named || formats.isFeed(name);
  if (isWanted && file.problem) throw new Fault('permanent', `${name} cannot be read: ${file.problem}.`);

  if (isZip(head)) {
    const list = (): AsyncIterable<Member> => listZip(places, file);
    const paths = () => Array.fromAsync(list(), ({ path }) => path);
    const decoded = OFFICE.test(name) && !file.named ? undefined : await formats.ofDocument(file, paths);
    if (decoded && (isWanted || !HIDDEN.test(name))) yield isWanted ? { ...input, decoded } : name;
    else if (!decoded && !OFFICE.test(name)) yield* expandArchive(inputs, input, list, spool, depth);
    else if (file.named) throw new Fault('permanent', `${name} is an office document. Save its table as CSV or .xlsx.`);
    else yield name;
  } else if (!isWanted) {
    if (!HIDDEN.test(name)) yield file.problem ? name : await passOver(inputs, input);
  } else if (isStreamed(formats, file, head)) {
    yield isGzip(head) ? { ...input, size: await gunzippedSize(places, file) } : input;
  } else if (isGzip(head)) {
    const inner = await spool(name, gunzip(readFile(places, file), name));
    yield* expand(inputs, { ...inner, origin, alone }, spool, depth);
  } else if (isTar(head)) {
    const members = await listTar(places, file);
    yield* expandArchive(inputs, input, () => members, spool, depth);
  } else {
    const picked = formats.pick(file, head);
    // What is binary is for the format to name.
    if (!head.includes(0)) formats.refuseImpostor(file, head, picked);
    yield { ...input, decoded: picked.name };
  }
}

async function* expandArchive(
  inputs: Inputs,
  { file, name, origin = name, alone }: Input,
  list: () => AsyncIterable<Member> | Member[],
  spool: Spool,
  depth: number,
): Found {
  const { places, formats, entries } = inputs;
  if (depth === LIMITS.archiveDepth) {
    throw new Fault('permanent', `${name} lies more than ${LIMITS.archiveDepth} archives deep. Unpack it first.`);
  }
  const isLeftOut = (path: string): boolean =>
    HIDDEN.test(path) || BYPRODUCT.test(path) || (!!entries && !ARCHIVE.test(path) && !entries(path));
  const isWanted = (path: string): boolean => !!entries || formats.isFeed(path);
  let count = 0;
  for await (const { path } of alone ? list() : []) if (!isLeftOut(path) && isWanted(path) && ++count > 1) break;

  let logs: Map<string, string> | undefined;
  for await (const { path, locate } of list()) {
    const label = { name: `${name}/${path}`, origin: `${origin}/${path}`, alone: count === 1 };
    if (isLeftOut(path)) continue;
    refuseTableLog(label.name);
    // A table's log may come after its files, or be left out by `entries`.
    if (isParquet(path)) {
      logs ??= await tableLogsIn(list());
      for (const [table, log] of logs) if (path.startsWith(table)) refuseTableLog(`${name}/${log}`);
    }
    if (!isWanted(path)) {
      yield await passOver(inputs, { ...label, file, size: 0 }, locate);
      continue;
    }
    const entry = await locate();
    if (ARCHIVE.test(path) || formats.mayBeBlob(path)) {
      const inner = await spool(label.name, readEntry(places, file, entry, label.name));
      yield* expand(inputs, { ...inner, ...label }, spool, depth + 1);
    } else yield { ...label, file, entry, size: /\.gz$/i.test(path) ? entry.size * GZIP_RATIO : entry.size };
  }
}

/** A log of each table in an archive, by the table's folder. */
async function tableLogsIn(members: AsyncIterable<Member> | Member[]): Promise<Map<string, string>> {
  const logs = new Map<string, string>();
  for await (const { path } of members) {
    const table = tableOf(path);
    if (table !== undefined) logs.set(table, path);
  }
  return logs;
}

/** A file that plainly holds records may be a part of the feed or a stray, so only the user can say. */
async function passOver(inputs: Inputs, input: Input, locate?: Member['locate']): Promise<string> {
  const { places, formats } = inputs;
  if (formats.recognition.isPaperwork(input.name)) return input.name;
  async function holdsRecords(): Promise<boolean> {
    const entry = await locate?.();
    const raw = await peek(
      entry ? readEntry(places, input.file, entry, input.name) : readFile(places, input.file),
      1024,
    );
    const start = isStreamed(formats, input, raw.head)
      ? await peek((await inputs.decode(input, raw.bytes)).bytes, 16_384)
      : raw;
    await start.close();
    return formats.recognition.holdsRecords(input.name, start.head);
  }
  if (!(await holdsRecords().catch((error) => asFault(error).kind === 'transient' && Promise.reject(error))))
    return input.name;
  const advice = 'Set `format` to read it, or narrow `path` or `entries` to leave it out.';
  throw new Fault('permanent', `${input.name} holds records, but its extension names no format. ${advice}`);
}

/** A gzip file ends with the size of its last member, modulo 4 GB, which for a small file is most often all of it. */
async function gunzippedSize(places: Places, file: SourceFile): Promise<number> {
  const size = file.size < 4 ? 0 : (await readAll(readFile(places, file, file.size - 4))).readUInt32LE();
  return file.size < 2 ** 26 && size >= file.size ? size : file.size * GZIP_RATIO;
}

export function passedOverNotice(names: string[]): string {
  const more = names.length > 5 ? ` and ${names.length - 5} more` : '';
  const hasWorkbook = names.some((name) => /\.xls[xm]$/i.test(name));
  const advice = `To read such files, set format or entries.${hasWorkbook ? ' Workbooks take `format: xlsx`.' : ''}`;
  return `Passed over, as no known kind of feed: ${names.slice(0, 5).join(', ')}${more}. ${advice}`;
}
