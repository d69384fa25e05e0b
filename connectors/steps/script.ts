import { types } from 'node:util';
import * as z from 'zod';
import type { Connector } from '../../core/connector.ts';
import { Fault } from '../../core/faults.ts';
import { asset, count, duration } from '../../core/settings.ts';
import { type BatchStep, SCRIPT_TIMEOUT_MS, type Step } from '../../core/step.ts';
import { functionStep, type UserFunction } from './function-step.ts';

const moduleSchema = asset('module').describe('A TypeScript or JavaScript file whose default export is the function.');

const longForm = z.strictObject({
  module: moduleSchema,
  batch: count(1)
    .refine((size) => size <= 10_000, 'must be 10,000 at most')
    .optional()
    .describe('The function takes a list of up to so many records, and returns a list with a result for each.'),
  concurrency: count(1)
    .refine((calls) => calls <= 1000, 'must be 1,000 at most')
    .prefault(1)
    .describe('How many calls each unit may have under way. Records keep their order.'),
  timeout: duration()
    .refine((ms) => ms > 0, 'must be more than 0')
    .prefault(`${SCRIPT_TIMEOUT_MS / 60_000}m`)
    .describe('How long it may take over one call, or to load. Past that the run fails.'),
});

const schema = z.union([moduleSchema, longForm], 'expected the path of a file, or module with its settings');

export const script: Connector<Step, z.output<typeof schema>> = {
  summary:
    'Calls a function of yours, which may be async and returns a record, several or none. A path alone stands for `module`.',
  schema,
  async create(settings, context): Promise<BatchStep> {
    const all = typeof settings === 'string' ? longForm.parse({ module: settings }) : settings;
    const { module: path, batch, concurrency, timeout } = all;
    const run = (await context.module(path, timeout)).default as UserFunction;
    if (typeof run !== 'function') {
      throw new Fault('pipeline', `${path} exports no function. Write: export default (record) => { … }`);
    }
    const waits = batch !== undefined || types.isAsyncFunction(run);
    return functionStep(run, { name: path, waits, batch, concurrency, timeout }, context);
  },
};
