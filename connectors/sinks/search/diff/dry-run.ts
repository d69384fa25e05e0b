import type { DryRun, Sink } from '../../../../core/sink.ts';
import type { Engine } from '../driver.ts';
import type { SearchSettings } from '../settings.ts';
import { changesOf } from './changes.ts';
import { DryDriver } from './dry-driver.ts';

/** `sinkOn` makes the sink anew, for an engine that only reads. */
export function dryRunOf(
  engine: Engine,
  given: SearchSettings,
  name: string,
  sinkOn: (engine: Engine, settings: SearchSettings) => Sink,
): DryRun {
  let driver: DryDriver;
  const connect: Engine['connect'] = async (settings, context) => {
    const real = await engine.connect(settings, context);
    driver ??= new DryDriver(real, settings, engine.blank);
    return driver;
  };
  const unasked = `The queries of sinks.${name}.verify were not asked, since ${engine.title} was sent no documents.`;
  return {
    sink: sinkOn({ ...engine, connect }, { ...given, verify: [] }),
    notices: given.verify.length > 0 ? [unasked] : [],
    changes: (...args) => changesOf(driver, ...args),
  };
}
