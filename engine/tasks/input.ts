// What a workflow was started with, which may be anything.
import { Fault } from '../../core/faults.ts';
import { type IngestInput, OWN_QUEUE_PREFIX } from '../../core/protocol.ts';
import { isFields } from '../../core/records.ts';
import { NAME } from '../pipeline/schema.ts';

export function checkInput(input: IngestInput): void {
  const example = 'The input looks like {"pipeline":"movies","params":{"collection":"films"}}.';
  const refuse = (why: string): Fault => new Fault('pipeline', `${why} ${example}`);
  if (!isFields(input) || typeof input.pipeline !== 'string' || !NAME.test(input.pipeline)) {
    throw refuse('The input must name a pipeline that the worker has.');
  }
  const unknown = Object.keys(input).find((key) => !['pipeline', 'params', 'replay', 'force', 'fresh'].includes(key));
  if (unknown !== undefined) throw refuse(`The input has an unknown key "${unknown}".`);
  for (const flag of ['force', 'fresh'] as const)
    if (typeof (input[flag] ?? false) !== 'boolean') throw refuse(`${flag} must be true or false.`);
  const params = input.params ?? {};
  if (!isFields(params) || Object.values(params).some((value) => typeof value === 'object')) {
    throw refuse('Each of params must be a text, a number or a boolean.');
  }
}

export function paramsOf(input: Pick<IngestInput, 'params'> | undefined): Record<string, string> {
  const params = isFields(input?.params) ? input.params : {};
  return Object.fromEntries(Object.entries(params).map(([name, value]) => [name, String(value)]));
}

/** The task queue, if it is that of workers which serve pipelines by name. */
export function servedQueue(taskQueue: string | undefined): string | undefined {
  return taskQueue?.startsWith(OWN_QUEUE_PREFIX) ? undefined : taskQueue;
}
