// The local services, as commands start them: aloud.
import * as local from '../api/local.ts';
import type { TemporalAddress } from '../control/address.ts';
import { say } from './output.ts';

export function startLocal(names: Iterable<string>): Promise<Record<string, string>> {
  return local.startLocal(names, say);
}

export function readyTemporal(): Promise<TemporalAddress> {
  return local.readyTemporal({ onMessage: say });
}
