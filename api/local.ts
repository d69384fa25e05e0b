import { type TemporalAddress, temporalAddress, temporalIsGiven } from '../control/address.ts';
import { services } from '../services/index.ts';
import type { Service } from '../services/service.ts';
import { start } from '../services/supervisor.ts';
import type { RunOptions } from './types.ts';

/** Starts these local services unless they run already. */
export async function startLocal(
  names: Iterable<string>,
  say: RunOptions['onMessage'],
): Promise<Record<string, string>> {
  const started = await Promise.all([...new Set(names)].map((name) => start(services[name] as Service, { say })));
  return Object.assign({}, ...started.map(({ addresses }) => addresses));
}

/** The Temporal that the caller or the environment names, or else the local one, started if need be. */
export async function readyTemporal({
  temporal,
  onMessage,
}: Pick<RunOptions, 'temporal' | 'onMessage'>): Promise<TemporalAddress> {
  if (temporal) {
    const { namespace = 'default', ...connection } = temporal;
    return { connection, namespace, ui: process.env.TEMPORAL_UI_URL || undefined };
  }
  if (!temporalIsGiven()) await startLocal(['temporal'], onMessage);
  return temporalAddress();
}
