import type { DryRun, Sink } from '../../../../core/sink.ts';
import type { Engine } from '../driver.ts';
import { changesOf } from './changes.ts';
import { DryDriver } from './dry-driver.ts';

/** `sinkOn` makes the sink anew, for an engine that only reads. */
export function dryRunOf(engine: Engine, sinkOn: (engine: Engine) => Sink): DryRun {
  let driver: DryDriver;
  const connect: Engine['connect'] = async (settings, context) => {
    const real = await engine.connect(settings, context);
    driver ??= new DryDriver(real, settings, engine.blank);
    return driver;
  };
  return { sink: sinkOn({ ...engine, connect }), changes: (samples, signal) => changesOf(driver, samples, signal) };
}
