// A table at a URL is read by the source that knows its scheme, so it has all that source's checks and retries.
import { randomUUID } from 'node:crypto';
import type { Attempt } from '../../core/attempt.ts';
import { NOTHING } from '../../core/expression.ts';
import { Fault } from '../../core/faults.ts';
import { LIMITS } from '../../core/limits.ts';
import type { FileSource, SourceFile } from '../../core/source.ts';
import type { Storage } from '../../core/storage.ts';
import { schemeOf } from '../../core/url.ts';
import { readFile } from '../reading/files.ts';
import { Formats } from '../reading/formats.ts';
import { Inputs } from '../reading/inputs.ts';
import { spoolInto } from '../reading/reading.ts';
import type { Asset } from './definition.ts';
import type { Pipeline } from './pipeline.ts';
import { redactedFault } from './redact.ts';
import { valueAt } from './yaml-file.ts';

type Access = { ssh?: unknown; headers?: unknown };

export const isRemote = ({ path }: Asset): boolean => schemeOf(path) !== undefined;

/** The `ssh` or `headers` that stand beside the table's setting go with it. */
export async function tableSource(
  pipeline: Pipeline,
  { path, at }: Asset,
): Promise<{ source: FileSource; inputs: Inputs }> {
  const { definition, registry, places } = pipeline;
  const kind = /^https?$/.test(schemeOf(path) ?? '') ? 'http' : 'file';
  const settingsIn = (tree: unknown): unknown => {
    const [address, { ssh, headers }] = [valueAt(tree, at), valueAt(tree, at.slice(0, -1)) as Access];
    return kind === 'http' ? { url: address, headers } : { path: address, ssh };
  };
  const connector = registry.sources[kind] as (typeof registry.sources)[string];
  const context = { ...pipeline.context(at), written: settingsIn(definition.file.value), outputs: () => NO_OUTPUTS };
  try {
    const source = await connector.create(connector.schema.parse(settingsIn(definition.settings)), context);
    return {
      source: source as FileSource,
      inputs: new Inputs({ ...places, remote: source.storage }, new Formats(registry)),
    };
  } catch (error) {
    throw definition.file.fault(at, redactedFault(error, pipeline.redact).message);
  }
}

const NO_OUTPUTS = { store: undefined, sinks: {}, needsWholeFeed: false };

/** Copies the table into a folder of the store, so that all units of a run see one version of it. */
export async function fetchTable(
  pipeline: Pipeline,
  asset: Asset,
  { store, folder }: { store: Storage; folder: string },
  attempt: Attempt,
): Promise<SourceFile[]> {
  const { source, inputs } = await tableSource(pipeline, asset);
  const scratch = `${folder}/${randomUUID()}`;
  const scope = { store, scratch, cache: `${scratch}/cache`, wrote: async () => false };
  const own: Attempt = {
    ...attempt,
    resume: undefined,
    checkpoint() {},
    report({ bytes = 0, totalBytes = bytes, retrying }) {
      refuseIfLarge(totalBytes);
      attempt.report({ retrying: retrying && pipeline.redact(retrying) });
    },
  };
  try {
    const { files } = await source.fetch(scope, own, undefined, pipeline.reading(NOTHING, inputs));
    refuseIfLarge(files.reduce((sum, { size }) => sum + size, 0));
    const [spool, copies] = [spoolInto(store, 'store', scratch), [] as SourceFile[]];
    for (const file of files) {
      const { name, named, alone = false, problem } = file;
      copies.push(
        file.in === 'store' ? file : { ...(await spool(name, readFile(inputs.places, file))), named, alone, problem },
      );
    }
    return copies;
  } catch (error) {
    throw tableFault(pipeline, asset, error);
  }
}

function refuseIfLarge(bytes: number): void {
  if (bytes > LIMITS.tableBytes)
    throw new Fault('permanent', 'It is too large for a lookup, which holds 4 GB at most.');
}

/** Names the setting that a source's fault is about. */
export function tableFault(pipeline: Pipeline, { at }: Asset, error: unknown): Fault {
  const { kind, message, retryAfterMs, trace } = redactedFault(error, pipeline.redact);
  return new Fault(
    kind,
    `${pipeline.definition.file.stageName(at)}: ${message.replace('source.file.path', 'its address')}`,
    retryAfterMs,
    trace,
  );
}
