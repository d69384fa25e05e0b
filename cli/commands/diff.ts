import { basename } from 'node:path';
import { registry } from '../../connectors/registry.ts';
import type { Status } from '../../core/attempt.ts';
import { toJson } from '../../core/json.ts';
import type { Changes } from '../../core/sink.ts';
import { type Diff, diff as dryRun, servicesToCompare } from '../../engine/diff/diff.ts';
import { storeLocation } from '../../engine/home.ts';
import { readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { localServicesOf } from '../../engine/pipeline/services.ts';
import { INTERRUPTED, interruption } from '../interruption.ts';
import { startLocal } from '../local.ts';
import { answer, counted, figure, type Options, say } from '../output.ts';
import { ledgerLine } from '../summary.ts';

interface DiffOptions extends Options {
  param?: Record<string, string>;
  limit: number;
  fresh?: boolean;
  force?: boolean;
}

export default async function diff(path: string, options: DiffOptions): Promise<number> {
  const { param: params = {}, limit, fresh, force } = options;
  const file = await readPipelineFile(path);
  const definition = await define(file, params, registry);
  await startLocal(servicesToCompare(localServicesOf(definition)));
  const signal = interruption();
  let waiting: Status['retrying'];
  const report = ({ retrying }: Status): void => {
    if (retrying && retrying !== waiting) say(`Waiting: ${retrying}`);
    waiting = retrying;
  };
  const host = { root: file.directory, only: basename(path), registry, store: await registry.storage(storeLocation()) };
  try {
    const input = { pipeline: definition.name, params, fresh, force };
    const found = await dryRun(host, { input, samples: limit, signal, report });
    await answer(options, found, () => linesOf(found));
    return 0;
  } catch (error) {
    if (signal.aborted) return INTERRUPTED;
    throw error;
  }
}

function linesOf(found: Diff): string[] {
  const { pipeline, sinks, rejected, rejects, notices, refusals } = found;
  const body = [
    ledgerLine(found),
    ...Object.entries(sinks).flatMap(([name, sink]) => sinkLines(name, sink)),
    ...(rejected > 0 ? [`${counted(rejected, 'record')} to reject`] : []),
    ...rejects.map(({ file, line, reason }) => `  ! ${file}, line ${line}: ${reason}`),
    ...notices.map((notice) => `Notice: ${notice}`),
    ...refusals.map((refusal) => `The run would fail. ${refusal}`),
  ];
  return [`What a run of ${pipeline} would do. Nothing was written.`, ...body.map((line) => `  ${line}`)];
}

function sinkLines(name: string, sink: Diff['sinks'][string]): string[] {
  const { added, changed, removed, written, unchanged, deleted, duplicates, samples } = sink;
  const shown = (value: unknown): string => (value === undefined ? '(none)' : toJson(value));
  const section = (kind: keyof Changes['samples'], sign: string): string[] => [
    ...samples[kind].flatMap(({ id, fields }) => [
      `  ${sign} ${id}`,
      ...(kind === 'changed' ? fields : []).map((one) => `      ${one.name}: ${shown(one.old)} → ${shown(one.new)}`),
    ]),
    ...(sink[kind] > samples[kind].length ? [`  ${sign} and ${figure(sink[kind] - samples[kind].length)} more`] : []),
  ];
  const figures = `${figure(written)} written, ${figure(unchanged)} unchanged, ${figure(deleted)} deleted, ${counted(duplicates, 'duplicate')}`;
  return [
    `${name}: ${figure(added)} to add, ${figure(changed)} to change, ${figure(removed)} to delete`,
    ...section('added', '+'),
    ...section('changed', '~'),
    ...section('removed', '-'),
    `  The run would report ${figures}`,
  ];
}
