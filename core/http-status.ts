import { Fault } from './faults.ts';

type Headers = Record<string, string | string[] | undefined>;

const LONGEST_WAIT_MS = 3_600_000;

/** The fault that an unwanted HTTP status stands for: transient for 408, 425, 429 and 5xx but 501 and 505. */
export function statusFault(status: number, headers: Headers, message: string): Fault {
  const transient = [408, 425, 429].includes(status) || (status >= 500 && status !== 501 && status !== 505);
  return transient ? new Fault('transient', message, retryAfterMs(headers)) : new Fault('permanent', message);
}

/** Retry-After holds seconds or a date. */
export function retryAfterMs(headers: Headers): number | undefined {
  const value = String(headers['retry-after'] ?? '').trim();
  const wait = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return wait > 0 ? Math.min(wait, LONGEST_WAIT_MS) : undefined;
}
