// A run's rejects by reason. Each file is read once, and after that only the lines that are shown.
import { fromJson } from '../../core/json.ts';
import type { Reject } from '../../core/records.ts';
import { readAll, type Storage } from '../../core/storage.ts';
import { digest } from '../../engine/digest.ts';
import type { Redact } from '../../engine/pipeline/redact.ts';
import { isUnparsed } from '../../engine/replayable.ts';
import { REJECTS_PER_PAGE, type RejectGroup } from './api.ts';

/** Where each reject of a group lies: its file's number, and the start and end of its line. */
type Group = RejectGroup & { places: number[] };

export interface Index {
  files: string[];
  groups: Map<string, Group>;
  unparsed: number;
}

const MOST_GROUPS = 100;
const AFTER_STAGE = Buffer.from(',"file":');

/** Reasons that differ only in the value that they quote are one reason. */
function kindOf(reason: string): string {
  return reason
    .replace(/"(?:[^"\\]|\\.)*"/g, '"…"')
    .replace(/(?<![\w.-])-?\d[\d.,]*(?![\w])/g, 'N')
    .slice(0, 300);
}

/** The index of these files, which may be the earlier one, added to. */
export async function indexOf(
  store: Storage,
  keys: string[],
  earlier: Index | undefined,
  redact: Redact,
): Promise<Index> {
  // Units end in any order, so an open run's new files may belong before those already read.
  const hasGrown = earlier?.files.every((key, at) => key === keys[at]);
  const index: Index = hasGrown ? (earlier as Index) : { files: [], groups: new Map(), unparsed: 0 };
  for (const key of keys.slice(index.files.length)) {
    add(index, await readAll(store.read(key)), index.files.push(key) - 1, redact);
  }
  return index;
}

export function pageOf(store: Storage, { files }: Index, group: Group | undefined, page: number): Promise<Reject[]> {
  const places = group?.places.slice(page * REJECTS_PER_PAGE * 3, (page + 1) * REJECTS_PER_PAGE * 3) ?? [];
  const rejects = Array.from({ length: places.length / 3 }, async (_, at) => {
    const [file = 0, start, end] = places.slice(at * 3, at * 3 + 3);
    return fromJson((await readAll(store.read(files[file] as string, start, end))).toString()) as Reject;
  });
  return Promise.all(rejects);
}

function add(index: Index, bytes: Buffer, file: number, redact: Redact): void {
  const { groups } = index;
  for (let start = 0, end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start)) {
    // A line begins with the reason and the stage, and its record need not be parsed.
    const { reason: told, stage } = JSON.parse(
      `${bytes.toString('utf8', start, bytes.indexOf(AFTER_STAGE, start))}}`,
    ) as Reject;
    if (stage === 'read' && isUnparsed(JSON.parse(bytes.toString('utf8', start, end)))) index.unparsed++;
    // Before its numbers are taken out, after which a secret could not be found.
    const reason = redact(told);
    const kind = kindOf(reason);
    const isOther = groups.size >= MOST_GROUPS && !groups.has(`${stage} ${kind}`);
    const key = isOther ? '' : `${stage} ${kind}`;
    const group = groups.getOrInsertComputed(key, () => ({
      id: digest(key).slice(0, 8),
      stage: isOther ? 'various' : stage,
      reason: isOther ? 'Other reasons' : reason,
      count: 0,
      places: [],
    }));
    if (!isOther && group.reason !== reason) group.reason = kind;
    group.count++;
    group.places.push(file, start, end);
  }
}
