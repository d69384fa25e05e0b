import type { RunScope } from '../../../core/run.ts';
import type { Driver } from './driver.ts';
import { closeFence, fenceOf } from './fence/aliases.ts';
import type { Plan } from './plan.ts';
import { discard } from './rebuild.ts';
import { endSpan } from './replay/spans.ts';
import type { SearchSettings } from './settings.ts';

/** Shuts out whatever the run has left on its way, and deletes what it never published. */
export async function abandonRun(
  driver: Driver,
  settings: SearchSettings,
  scope: RunScope,
  plan: Plan | undefined,
): Promise<void> {
  const { run } = scope;
  const { mode, collection } = settings;
  if (plan?.deferred) await driver.clearUp?.(scope);
  // A run that failed while it was being prepared may have opened an alias, but has sent nothing through it.
  if (plan && !plan.deferred) await closeFence(driver.aliases, plan.fence);
  else await closeFence(driver.aliases, fenceOf(collection, scope)).catch(() => {});
  if (mode === 'rebuild' && !run.replays) return discard(driver, driver.generations.nameFor(run));
  if (plan) await endSpan(driver, scope, plan);
}
