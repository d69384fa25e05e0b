import pMap from 'p-map';
import type { Attempt } from '../../core/attempt.ts';
import { findDocument } from '../../core/documents.ts';
import { NOTHING } from '../../core/expression.ts';
import { Fault } from '../../core/faults.ts';
import type { Json } from '../../core/json.ts';
import type { Manifest } from '../../core/protocol.ts';
import type { FetchedFiles, FileSource, SourceFile } from '../../core/source.ts';
import type { Stored } from '../../core/storage.ts';
import { historyOf, type Identity } from '../ownership/identity.ts';
import { readsChangesOnly } from '../pipeline/incremental.ts';
import { type Bytes, CHECKED_IN_MEMORY } from '../reading/bytes.ts';
import { expand, passedOverNotice, type Spool } from '../reading/expand.ts';
import { nameFiles } from '../reading/file-splitter.ts';
import type { Input } from '../reading/inputs.ts';
import { spoolInto } from '../reading/reading.ts';
import { replayable } from '../replayable.ts';
import { identityOfRun } from '../store-layout.ts';
import { planChanges } from './changes.ts';
import { doubtOf, noteDoubt } from './doubt.ts';
import { endInterruptedRuns } from './interrupted.ts';
import type { Job, Task } from './job.ts';
import { recall, rememberLater, remembers, type SourceMemory, toBeRemembered } from './memory.ts';

// zlib and the disk work on Node's own threads, of which there are four.
const EXTRACTED_AT_ONCE = 3;
// Each file on a server takes a few round trips.
const OPENED_AT_ONCE = 16;

type SavedPlan = { plan: Json; notices?: string[] };

const isInput = (found: Input | string): found is Input => typeof found !== 'string';

/** A file of JSON Lines that Penstock wrote. */
export function ownInput(name: string, { key, size }: Pick<Stored, 'key' | 'size'>, origin = name): Input {
  return { name, origin, size, decoded: 'json', file: { in: 'store', key, name, size } };
}

export async function saveManifest(job: Job, key: string, inputs: Input[], notices: string[] = []): Promise<Manifest> {
  await job.saveList(key, inputs);
  return { key, files: inputs.length, bytes: inputs.reduce((sum, { size }) => sum + size, 0), notices };
}

/** Asks the source what this run reads, given what the owner's last run left off at. */
async function ask<T>(
  job: Job,
  attempt: Attempt,
  question: (remembered: Json, memory: SourceMemory | undefined) => Promise<T & { remember?: Json }>,
): Promise<T> {
  if (remembers(job)) await endInterruptedRuns(job, attempt);
  const memory = await recall(job, attempt);
  const remembered = memory?.position;
  const answer = await question(remembered, memory);
  if (remembers(job)) await rememberLater(job, answer.remember ?? remembered, attempt);
  return answer;
}

export const fetch: Task<'fetch'> = async (job, _, attempt) => {
  const { replays } = job.run;
  const { source, redact } = job.pipeline;
  // Asked again, since another run may have completed while this one waited for its turn.
  if (replays) {
    const identity = await findDocument<Identity>(job.store, identityOfRun(job.run.id));
    await replayable(identity ? historyOf(job.store, identity) : job.history, replays);
  }
  const key = `${job.folder}/files-${attempt.token}.json`;
  if (source.kind === 'splits' && !replays) {
    const { plan, notices = [] } = await ask<SavedPlan>(job, attempt, (remembered, memory) =>
      source.changes && memory
        ? planChanges(job, source, memory, attempt)
        : source.plan(job.scope(), attempt, remembered),
    );
    await job.saveList(key, { plan, notices });
    return {
      key,
      label: 'no files',
      ...((await readsChangesOnly(job.pipeline, job.history, job.run.id)) && { changesOnly: true }),
    };
  }
  const reading = job.pipeline.reading({ ...NOTHING, closed: false });
  const { files, doubt }: FetchedFiles = replays
    ? { files: (await job.history.rejectFiles(replays)).map((stored) => ownInput('rejects', stored).file) }
    : await ask(job, attempt, (remembered) => (source as FileSource).fetch(job.scope(), attempt, remembered, reading));
  if (doubt) await noteDoubt(job, redact(doubt));
  await job.saveList(key, files);
  return { key, label: redact(nameFiles(files)) };
};

/** Lists the inputs in the fetched files. Large ones that cannot be read from an offset are extracted to the store. */
export const unzip: Task<'unzip'> = async (job, { key }, attempt) => {
  if (job.pipeline.source.kind === 'splits' && !job.run.replays)
    return { key, files: 0, bytes: 0, notices: (await job.list<SavedPlan>(key)).notices ?? [] };
  const files = await job.list<SourceFile[]>(key);
  const manifest = `${job.folder}/inputs-${attempt.token}.json`;
  if (job.run.replays)
    return saveManifest(
      job,
      manifest,
      files.map((file) => ownInput(file.name, file)),
    );

  const spool = spoolInto(job.store, 'store', `${job.folder}/extracted`);
  const large = Math.min(job.pipeline.definition.settings.units.size ?? CHECKED_IN_MEMORY, CHECKED_IN_MEMORY);
  let bytes = 0;
  async function* watched(chunks: Bytes): Bytes {
    for await (const chunk of chunks) {
      attempt.signal.throwIfAborted();
      bytes += chunk.length;
      attempt.report({ bytes });
      yield chunk;
    }
  }
  const extracting: Spool = (name, chunks) => spool(name, watched(chunks));
  const concurrency = files[0]?.in === 'remote' ? OPENED_AT_ONCE : 1;
  const contents = (file: SourceFile) => Array.fromAsync(expand(job.pipeline.inputs, file, extracting));
  const found = await pMap(files, contents, { concurrency, signal: attempt.signal });
  const inputs = found.flat().filter(isInput);
  const passedOver = found.flat().filter((one) => typeof one === 'string');
  const extract = async (at: number): Promise<void> => {
    inputs[at] = await seekable(job, inputs[at] as Input, extracting);
  };
  const largeOnes = [...inputs.keys()].filter((at) => (inputs[at] as Input).size > large);
  await pMap(largeOnes, extract, { concurrency: EXTRACTED_AT_ONCE });
  const notices = passedOver.length > 0 ? [job.pipeline.redact(passedOverNotice(passedOver))] : [];
  if (inputs.length === 0 && notices.length > 0 && !remembers(job))
    throw new Fault('permanent', `There is nothing to read. ${notices[0]}`);
  const source = job.pipeline.source as FileSource;
  if (source.withRead) {
    const read = files.filter((_, at) => found[at]?.some(isInput));
    await rememberLater(job, source.withRead(await toBeRemembered(job), read), attempt);
  }
  return saveManifest(job, manifest, inputs, notices.concat((await doubtOf(job)) ?? []));
};

async function seekable(job: Job, input: Input, spool: Spool): Promise<Input> {
  if (input.decoded) return input;
  const decoded = await job.pipeline.inputs.open(input);
  if (decoded.seekable) {
    await decoded.close();
    return input;
  }
  const file = await spool(input.name, decoded.bytes);
  return { name: input.name, origin: input.origin, file, size: file.size, decoded: decoded.picked.name };
}
