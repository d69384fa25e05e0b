import type { PublishContext } from '../../../../core/sink.ts';
import type { Driver } from '../driver.ts';
import type { Channel } from '../fence/channel.ts';
import type { Baseline, Plan } from '../plan.ts';

/** How often a write or a delete is repeated before the engine is taken not to keep it. */
export const MOST_REPEATS = 4;

export interface Inquiry extends Pick<PublishContext, 'scope' | 'attempt'> {
  driver: Driver;
  channel: Channel;
  plan: Plan;
}

/** Commits first, or a document that an earlier run left uncommitted would pass for one written since. */
export async function takeBaseline(driver: Driver, plan: Plan): Promise<Baseline> {
  await driver.commit(plan);
  const [epoch, version] = await Promise.all([driver.epoch(plan), driver.latestVersion(plan.collection)]);
  return { epoch, version };
}
