import { types } from 'node:util';
import type { Connector } from '../../core/connector.ts';
import type { Fields } from '../../core/records.ts';
import type { ScriptContext, ScriptResult } from '../../core/script.ts';
import { SCRIPT_TIMEOUT_MS, type Step } from '../../core/step.ts';
import { functionStep, type UserFunction } from '../steps/function-step.ts';
import { type Described, described } from './definition.ts';

export interface StepDefinition<Settings> extends Described<Settings> {
  /** As a `script`'s function: it returns a record, several or none, and a throw that is no Fault rejects the record. */
  apply(record: Fields, settings: Settings, context: ScriptContext): ScriptResult | Promise<ScriptResult>;
  /** How many calls each unit may have under way. Records keep their order. The default is 1. */
  concurrency?: number;
  /** The milliseconds after which a call that has not ended fails the run. The default is five minutes. */
  timeout?: number;
}

/** A step from a function of one record; or, given `create`, any step. */
export function defineStep<Settings>(
  definition: StepDefinition<Settings> | Connector<Step, Settings>,
): Connector<Step, Settings> {
  if ('create' in definition) return definition;
  const { apply, concurrency, timeout = SCRIPT_TIMEOUT_MS } = definition;
  return {
    ...described(definition, 'defineStep', 'apply'),
    create(settings, context) {
      const run = (record: Fields, own: ScriptContext): unknown => apply.call(definition, record, settings, own);
      const options = {
        name: context.name,
        who: 'the step',
        concurrency,
        timeout,
        waits: types.isAsyncFunction(apply),
      };
      return functionStep(run as UserFunction, options, context);
    },
  };
}
