import type { RunScope } from '../../../../core/run.ts';
import type { Outputs } from '../../../../core/sink.ts';
import { readAll } from '../../../../core/storage.ts';
import type { Progress } from '../plan.ts';
import type { Posted } from '../posted.ts';

// Streams and rejects cannot be read twice, so what the engine acknowledges is kept until it is published. A spool is a line of
// JSON that lists each document's id, place, size and kind, and then the documents.

export interface Spooled extends Posted {
  /** Its row's place in the round. */
  turn: number;
}

type Listed = [id: string, turn: number, size: number, kind?: Posted['kind']];

const spoolsFolder = ({ scratch }: RunScope): string => `${scratch}/spools`;

export function spoolFolder(scope: RunScope, unit: number): string {
  return `${spoolsFolder(scope)}/${unit}`;
}

export async function saveSpool({ store }: RunScope, key: string, documents: Spooled[]): Promise<void> {
  const list = documents.map(
    ({ id, turn, bytes, kind }): Listed => (kind ? [id, turn, bytes.length, kind] : [id, turn, bytes.length]),
  );
  await store.write(
    key,
    Buffer.concat([Buffer.from(`${JSON.stringify(list)}\n`), ...documents.map(({ bytes }) => bytes)]),
  );
}

export async function readSpool({ store }: RunScope, key: string): Promise<Spooled[]> {
  const bytes = await readAll(store.read(key));
  let end = bytes.indexOf('\n') + 1;
  return (JSON.parse(bytes.toString('utf8', 0, end)) as Listed[]).map(([id, turn, size, kind]) => {
    end += size;
    return { id, turn, kind, bytes: bytes.subarray(end - size, end) };
  });
}

/** The keys of a round's spools, in the order in which they were sent. */
export function spoolsOf(scope: RunScope, outputs: Outputs): string[] {
  return outputs.flatMap(({ unit, state }) =>
    ((state as Progress | undefined)?.spools ?? []).flatMap(([token, count]) =>
      Array.from({ length: count }, (_, at) => `${spoolFolder(scope, unit)}/${token}-${at}`),
    ),
  );
}

/** A round's own spools stay, since its `publish` may be repeated. */
export async function removeSpoolsBefore(scope: RunScope, unit: number): Promise<void> {
  for (const name of await scope.store.children(spoolsFolder(scope))) {
    if (Number(name) < unit) await scope.store.remove(spoolFolder(scope, Number(name)));
  }
}
