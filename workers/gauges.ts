import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from '@temporalio/worker';
import type { Accounts } from '../control/accounts.ts';
import { FreshnessWatch } from '../control/freshness.ts';
import { totalOf } from '../core/account.ts';
import type { Storage } from '../core/storage.ts';
import { historyOfPipeline } from '../engine/ownership/identity.ts';
import { type Catalog, listPipelines } from '../engine/pipeline/catalog.ts';

const EVERY_MS = 30_000;

const GAUGES = {
  last_success_timestamp_seconds: 'When a run last completed, or a stream last published; 0 if none has',
  lag_seconds: 'How far the destinations may be behind the source',
  stalled_runs: 'Open runs that are stalled',
  outstanding_rejects: 'Rejects that no replay or later run has taken care of',
};

interface Watched {
  catalog: Catalog;
  store: Storage;
  accounts: Accounts;
}

async function measure({ catalog, store, accounts }: Watched, watches: Map<string, FreshnessWatch>): Promise<void> {
  const executions = (await accounts.executions()).filter(({ isOpen }) => isOpen);
  for (const { pipeline, file } of await listPipelines(catalog)) {
    const { runs, outstanding } = await accounts.ofFile(file, 1, executions);
    const watch = watches.getOrInsertComputed(file.name, () => new FreshnessWatch());
    const { lastSuccess, currentAt } = await watch.measure(await historyOfPipeline(store, file), runs);
    const values: Record<keyof typeof GAUGES, number | undefined> = {
      last_success_timestamp_seconds: lastSuccess / 1000,
      lag_seconds: currentAt ? Math.max(Date.now() - currentAt, 0) / 1000 : undefined,
      stalled_runs: runs.filter(({ state }) => state === 'stalled').length,
      outstanding_rejects: totalOf(outstanding),
    };
    for (const [name, description] of Object.entries(GAUGES)) {
      const value = values[name as keyof typeof GAUGES];
      const gauge = Runtime.instance().metricMeter.createGauge(`penstock_${name}`, 'float', undefined, description);
      if (value !== undefined) gauge.set(value, { pipeline });
    }
  }
}

/** The gauges come from the store, so every worker gives the same, and a restart loses none. */
export async function keepGauges(
  watched: Watched,
  signal: AbortSignal,
  onError: (error: unknown) => void,
): Promise<void> {
  const watches = new Map<string, FreshnessWatch>();
  while (!signal.aborted) {
    await measure(watched, watches).catch((error: unknown) => signal.aborted || onError(error));
    await sleep(EVERY_MS, undefined, { signal }).catch(() => {});
  }
}
