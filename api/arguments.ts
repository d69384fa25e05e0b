import { Fault } from '../core/faults.ts';
import type { IngestInput } from '../core/protocol.ts';

/** Parameters as text, as a command line would give them. */
export function paramsOf({ params = {} }: Pick<IngestInput, 'params'>): Record<string, string> {
  const given = Object.entries(params).filter(([, value]) => value !== undefined);
  const wrong = given.find(([, value]) => !['string', 'number', 'boolean'].includes(typeof value));
  if (wrong) throw new Fault('pipeline', `params.${wrong[0]} must be a text, a number or a boolean.`);
  return Object.fromEntries(given.map(([name, value]) => [name, String(value)]));
}

export function assertCounts(options: Record<string, number | undefined>): void {
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && !(Number.isInteger(value) && value > 0))
      throw new Fault('pipeline', `${name} must be a whole number, 1 or more.`);
  }
}

/** A port alone means loopback. */
export function listeningAddress(name: string, given: string | number | undefined): string | undefined {
  if (given === undefined) return undefined;
  const address = /^\d+$/.test(String(given)) ? `127.0.0.1:${given}` : String(given);
  if (!URL.parse(`tcp://${address}`)?.port) throw new Fault('pipeline', `${name} must be a port, or host:port.`);
  return address;
}
