import { setTimeout as sleep } from 'node:timers/promises';
import { Runtime } from '@temporalio/worker';
import type { Accounts } from '../control/accounts.ts';
import { freshnessOf } from '../control/freshness.ts';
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

async function measure({ catalog, store, accounts }: Watched): Promise<void> {
  const executions = (await accounts.executions()).filter(({ isOpen }) => isOpen);
  for (const { pipeline, file } of await listPipelines(catalog)) {
    const runs = await accounts.ofFile(file, 1, executions);
    const { lastSuccess = 0, currentAt } = await freshnessOf(await historyOfPipeline(store, file), runs);
    const since = currentAt ?? (runs.length > 0 ? Date.parse(String(runs.at(-1)?.startedAt)) : undefined);
    const values: Record<keyof typeof GAUGES, number | undefined> = {
      last_success_timestamp_seconds: lastSuccess / 1000,
      lag_seconds: since && Math.max(Date.now() - since, 0) / 1000,
      stalled_runs: runs.filter(({ state }) => state === 'stalled').length,
      outstanding_rejects: runs.reduce((sum, run) => sum + run.outstandingRejects, 0),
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
  while (!signal.aborted) {
    await measure(watched).catch((error: unknown) => signal.aborted || onError(error));
    await sleep(EVERY_MS, undefined, { signal }).catch(() => {});
  }
}
