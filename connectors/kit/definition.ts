import * as z from 'zod';
import { Fault } from '../../core/faults.ts';

export interface Described<Settings> {
  /** One sentence, for `check`, editors and the console. */
  summary?: string;
  /** Its settings in the pipeline file. Without it there are none. */
  schema?: z.ZodType<Settings>;
}

/** What every connector has, from a definition that must have the function `method`. */
export function described<Settings>(
  definition: Described<Settings>,
  helper: string,
  method: string,
): Required<Described<Settings>> {
  const own = definition as Record<string, unknown>;
  if (typeof own[method] !== 'function')
    throw new Fault('pipeline', `${helper} needs a function ${method}, or create.`);
  for (const name of ['batch', 'concurrency', 'timeout']) {
    const value = own[name] ?? 1;
    if (!Number.isInteger(value) || (value as number) < 1)
      throw new Fault('pipeline', `The ${name} of ${helper} must be a whole number, 1 or more.`);
  }
  const { summary = 'From a plug-in.', schema = z.strictObject({}) } = definition;
  return { summary, schema: schema as z.ZodType<Settings> };
}
